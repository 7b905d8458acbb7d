"""The log of answers: a folder of JSON Lines files, which several processes append to.

A file is named for the day on which it was written, not for its queries' times, so no query can
make a file. Every change to a file is made under the folder's lock.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from hailmap.errors import InputError
from hailmap.trial.design import Design

if TYPE_CHECKING:
    import polars as pl

Arm = Literal["advice", "control"]
PRIVATE_FOLDER, PRIVATE_FILE = 0o700, 0o600
LOCK_NAME, DESIGN_NAME = ".append.lock", "design.toml"
LOCK_POLL_S, LOCK_TIMEOUT_S = 0.001, 5


class Entry(NamedTuple):
    """One answer. Positions are WGS-84. The target and waits are those of its first area."""

    advice_id: str
    time: int
    """The query's, in Unix seconds."""
    driver: str | None
    arm: Arm | None
    """None outside a trial."""
    model: str
    lat: float
    lon: float
    target_lat: float | None = None
    target_lon: float | None = None
    wait_min: float | None = None
    wait_low_min: float | None = None
    wait_high_min: float | None = None


ENTRY = TypeAdapter(Entry)


class LogWriter:
    """Appends to a log, which it creates if need be.

    Raises:
        InputError: The folder cannot be written, or holds the log of another trial.
    """

    def __init__(self, folder: str | os.PathLike[str], design: Design | None = None) -> None:
        self._folder = Path(folder)
        try:
            self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
            with append_lock(self._folder):
                self._keep_to(design)
        except OSError as error:
            raise InputError(
                f"{folder}: a log cannot be written here ({error.strerror or error}). "
                "Give --log another folder."
            ) from error

    def append(self, entries: Sequence[Entry]) -> None:
        """Hand entries to the operating system, so that they outlast this process.

        Raises:
            OSError: They could not all be written.
        """
        lines = b"".join(to_json(entry._asdict()) + b"\n" for entry in entries)
        path = self._folder / f"advice-{datetime.now(UTC).date()}.jsonl"
        # The file is opened each time, as pruning and erasing replace it.
        with append_lock(self._folder), open(path, "a+b", opener=_open_private) as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # A killed process or a full disk cut the last line.
                    file.write(b"\n")
            file.write(lines)

    def _keep_to(self, design: Design | None) -> None:
        """Record the trial's design, or refuse one that differs from the recorded one."""
        path, recorded = self._folder / DESIGN_NAME, logged_design(self._folder)
        if recorded and recorded != design:
            raise InputError(
                f"{self._folder} is the log of the trial in {path}. "
                "Give that file as --trial, or give --log a new folder."
            )
        if design and not recorded:
            design.save(path)
            path.chmod(PRIVATE_FILE)


@contextmanager
def append_lock(folder: Path) -> Iterator[None]:
    """Hold the lock under which a file of the log is appended to or replaced."""
    with FileLock(folder / LOCK_NAME, mode=PRIVATE_FILE).acquire(LOCK_TIMEOUT_S, LOCK_POLL_S):
        yield


def logged_design(folder: str | os.PathLike[str]) -> Design | None:
    """The design that a log was written under, or None if there was no trial."""
    path = Path(folder, DESIGN_NAME)
    return Design.load(path) if path.exists() else None


def log_files(folder: str | os.PathLike[str]) -> list[Path]:
    """A log's files, oldest first. A folder that is no log is refused."""
    try:
        names = sorted(Path(folder).iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Give the folder of serve --log.") from error
    files = [path for path in names if path.match("advice-????-??-??.jsonl")]
    if not files and not any(path.name in (LOCK_NAME, DESIGN_NAME) for path in names):
        raise InputError(f"{folder} holds no log of advice. Give the folder of serve --log.")
    return files


def parse_entry(line: bytes) -> Entry | None:
    """The entry in a line, or None if the line is damaged."""
    try:
        return ENTRY.validate_json(line)
    except ValidationError:
        return None


def read_log(folder: str | os.PathLike[str]) -> "pl.DataFrame":
    """A row for each answer, in order of time, with the fields of `Entry` as columns."""
    return read_log_counting(folder)[0]


def read_log_counting(folder: str | os.PathLike[str]) -> tuple["pl.DataFrame", int]:
    """The table of `read_log`, and the number of damaged lines that it leaves out."""
    import polars as pl  # Serving does not need it.

    schema = pl.Schema(
        dict.fromkeys(Entry._fields, pl.Float64())
        | dict.fromkeys(("advice_id", "driver", "arm", "model"), pl.String())
        | {"time": pl.Int64()}
    )
    tables, damaged = [pl.DataFrame(schema=schema)], 0
    for path in log_files(folder):
        with path.open("rb") as file:
            entries = [parse_entry(line) for line in file]
        whole = [tuple(entry) for entry in entries if entry]
        damaged += len(entries) - len(whole)
        tables.append(pl.DataFrame(whole, schema, orient="row"))
    return pl.concat(tables).sort("time", maintain_order=True), damaged


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE)
