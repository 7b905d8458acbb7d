"""Removing old answers, or one driver's, from a log that a service may be writing to."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from filelock import FileLock

from hailmap.atomic_write import replacing
from hailmap.errors import InputError
from hailmap.ids import unpadded
from hailmap.trial.log import (
    PRIVATE_FILE,
    Entry,
    append_lock,
    log_files,
    logged_design,
    parse_entry,
)

Unwanted = Callable[[Entry], bool]


class Removal(NamedTuple):
    """What became of a log's lines."""

    removed: int = 0
    kept: int = 0
    damaged: int = 0
    """These are removed too, as their driver and time cannot be told."""

    def described(self) -> str:
        """The counts in words."""
        damaged = f" Damaged lines removed: {self.damaged:,}." if self.damaged else ""
        return f"Answers removed: {self.removed:,}. Kept: {self.kept:,}.{damaged}"


def prune_log(folder: str | os.PathLike[str], before: date) -> Removal:
    """Remove the answers to queries from before a day, in the trial's time zone or else UTC."""
    design = logged_design(folder)
    zone = ZoneInfo(design.timezone if design else "UTC")
    first_kept_s = datetime.combine(before, time(), zone).timestamp()
    return _remove(Path(folder), lambda entry: entry.time < first_kept_s)


def erase_driver(folder: str | os.PathLike[str], driver: str) -> Removal:
    """Remove every answer to one driver. '007' and '7' are the same driver."""
    erased = unpadded(driver)
    return _remove(
        Path(folder), lambda entry: entry.driver is not None and unpadded(entry.driver) == erased
    )


def _remove(folder: Path, is_unwanted: Unwanted) -> Removal:
    log_files(folder)  # Refuse a folder that is no log, before a lock is made in it.
    counts = Counter[str]()
    try:
        with FileLock(folder / ".removal.lock", mode=PRIVATE_FILE):
            # A removal that was killed leaves its copy, which may hold what must go now.
            for draft in folder.glob(".advice-*.part"):
                draft.unlink()
            for path in log_files(folder):
                _rewrite(path, is_unwanted, counts)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be changed ({error.strerror or error}). "
            "Run this as the service's user."
        ) from error
    return Removal(**counts)


def _rewrite(path: Path, is_unwanted: Unwanted, counts: Counter[str]) -> None:
    """Replace one file. The service waits only while the lines that came meanwhile are copied."""

    def wanted(lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            entry = parse_entry(line)
            outcome = "damaged" if entry is None else "removed" if is_unwanted(entry) else "kept"
            counts[outcome] += 1
            if outcome == "kept":
                yield line

    with ExitStack() as until_replaced:
        with replacing(path) as new, path.open("rb") as old:
            unfinished = b""
            for line in old:
                if not line.endswith(b"\n"):
                    unfinished = line
                    break
                new.writelines(wanted([line]))
            new.flush()
            os.fsync(new.fileno())
            until_replaced.enter_context(append_lock(path.parent))
            old.seek(-len(unfinished), os.SEEK_CUR)
            new.writelines(wanted(old))
        if not path.stat().st_size:
            path.unlink()
