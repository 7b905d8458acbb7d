"""From what the user names to streams of bytes: folders, globs and archives."""

import glob
import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, timezone
from functools import partial
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

import polars as pl
from xopen import xopen

from hailmap import limits
from hailmap.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Item: TypeAlias = Union[str, os.PathLike[str], pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]
Input: TypeAlias = Item | Sequence[Item]
Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]

URL = re.compile(r"[A-Za-z][\w+.:-]+:/")
"""The start of a URL, even after `Path` has dropped a slash. One letter would be a drive."""
HEAD_BYTES = 1 << 16
PACKING_RATIO = 5
"""A guess at how many times smaller compression makes a file, for the progress bar."""
HIDDEN = (".", "~$", "__MACOSX")
ZIP = b"PK\x03\x04"
PREPARED_INDEX = "hailmap-days.json"
"""The file that marks a folder of prepared days."""
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@dataclass(frozen=True)
class Source:
    """The unpacked bytes of one file. `size` is an estimate where they are compressed."""

    name: str
    head: bytes
    size: int
    opener: Opener
    path: Path | None
    most_bytes: int
    """What it may unpack to."""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return _opened(self.name, self.opener)

    def read(self) -> bytes:
        with self.open() as stream:
            known = self.size if self.path else 0
            content = stream.read(
                0 if known > limits.WHOLE_BYTES else min(self.most_bytes, limits.WHOLE_BYTES) + 1
            )
        check_unpacked(self.name, len(content), self.most_bytes)
        if max(known, len(content)) > limits.WHOLE_BYTES:
            raise InputError(
                f"{self.name}: over {limits.WHOLE_BYTES:,} bytes, in a format that must be read "
                "whole. Split it, or save it as CSV or unpacked Parquet."
            )
        return content


def check_unpacked(name: str, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise InputError(
            f"{name}: unpacks to over {limits.PACKING} times its size, which real data does not. "
            "If it is sound, unpack it yourself and give the result."
        )


def find_sources(inputs: Input) -> Iterator[Source | pl.LazyFrame]:
    """Each file, archive member and frame in `inputs`."""
    files = list(find_files(inputs))
    for one in files:
        if isinstance(one, Path) and one.name == PREPARED_INDEX:
            raise InputError(
                f"{one.parent}: holds prepared days. Only build, check and evaluate use those, and "
                "as their only input. Give the traces that they were prepared from."
            )
    for one in files:
        if isinstance(one, Path):
            whole = one.absolute()  # a Spark executor works in another folder
            size = one.stat().st_size
            most_bytes = max(limits.PACKING * size, limits.FREELY_UNPACKED_BYTES)
            yield from _unpack(str(one), partial(_file, whole), size, most_bytes, whole)
        else:
            yield one


def find_files(inputs: Input) -> Iterator[Path | pl.LazyFrame]:
    """Each file and frame in `inputs`. A file named twice comes once."""
    seen: set[str] = set()
    for item in (
        inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str) else [inputs]
    ):
        if not isinstance(item, str | os.PathLike):
            yield _frame(item)
            continue
        _refuse_url(os.fspath(item))
        for path in _files(Path(item).expanduser()):
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                yield path


def _refuse_url(name: str) -> None:
    """Refuse a URL by its scheme alone, since the rest may hold a password or a token."""
    if (url := URL.match(name)) and not Path(url[0]).exists():
        raise InputError(
            f"{url[0]}/...: hailmap opens only local paths, and for fixes or trips a postgresql:// "
            "URL. Copy or mount the files. In Python, you can also pass a frame that reads them: "
            "polars.scan_parquet(URL), or spark.read.parquet(URL) for Spark."
        )


def _frame(item: Any) -> pl.LazyFrame:
    if isinstance(item, pl.DataFrame | pl.LazyFrame):
        return item.lazy()
    if not hasattr(item, "reset_index"):
        raise InputError(
            f"Cannot read a {type(item).__name__}. Give a path, or a Polars or pandas frame."
        )
    if any(name is not None and name not in item.columns for name in item.index.names):
        item = item.reset_index()
    item = _without_objects(item)
    # Polars knows no zone such as '+05:30'.
    zoned = {
        name: f"datetime64[{dtype.unit}, Etc/UTC]"
        for name, dtype in item.dtypes.items()
        if isinstance(zone := getattr(dtype, "tz", None), timezone) and zone != UTC
    }
    return pl.from_pandas(item.astype(zoned)).lazy()


def _without_objects(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A pandas frame with geometries as WKB, and other objects as text, as they may be mixed."""
    import pandas as pd

    plain = pd.DataFrame(frame, copy=True)
    for name, dtype in frame.dtypes.items():
        if dtype.name == "geometry":
            shapes = frame[name].to_crs(4326) if frame[name].crs else frame[name]
            plain[name] = shapes.to_wkb().astype("binary[pyarrow]")
        elif dtype == "object":
            plain[name] = frame[name].map(_as_text, na_action="ignore").astype("string")
    return plain


def _as_text(cell: Any) -> str:
    return json.dumps(cell, default=str) if isinstance(cell, dict | list | tuple) else str(cell)


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return list(_files_below(path))
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (may be absolute)
    if not matches:
        raise InputError(f"{path}: no such file or folder. Check the path.")
    return [file for match in matches if Path(match).exists() for file in _files(Path(match))]


def _files_below(folder: Path) -> Iterator[Path]:
    """The files at any depth that are not hidden, by name. Links to folders are not followed."""
    with suppress(PermissionError):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(HIDDEN):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _files_below(folder / entry.name)
            elif entry.is_file():
                yield folder / entry.name


def _hidden(path: PurePath) -> bool:
    return any(part.startswith(HIDDEN) for part in path.parts)


def _unpack(
    name: str, opener: Opener, size: int, most_bytes: int, path: Path | None, depth: int = 0
) -> Iterator[Source]:
    if depth > limits.NESTING:
        raise InputError(f"{name}: packed over {limits.NESTING} times. Unpack it first.")
    with _opened(name, opener) as stream:
        compressed = xopen(stream, "rb", threads=0) is not stream
        head = stream.read(HEAD_BYTES)
        members = zipfile.ZipFile(stream).infolist() if head.startswith(ZIP) else []
    check_unpacked(name, total := sum(member.file_size for member in members), most_bytes)
    if compressed:
        inner = partial(_decompressed, opener)
        yield from _unpack(name, inner, size * PACKING_RATIO, most_bytes, None, depth + 1)
    elif members and not any(member.filename in WORKBOOK_PARTS for member in members):
        for member in sorted(members, key=lambda member: member.filename):
            if not member.is_dir() and not _hidden(PurePath(member.filename)):
                inner, size = partial(_member, opener, member), member.file_size
                share = most_bytes * size // max(total, 1)
                yield from _unpack(f"{name}/{member.filename}", inner, size, share, None, depth + 1)
    elif head[257:262] == b"ustar":
        raise InputError(f"{name}: a tar archive. Unpack it and give the folder.")
    else:
        size = size if len(head) == HEAD_BYTES else len(head)
        yield Source(name, head, size, opener, path, most_bytes)


@contextmanager
def _opened(name: str, opener: Opener) -> Iterator[IO[bytes]]:
    try:
        with opener() as stream:
            yield stream
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own, with no common base
        raise InputError(f"{name}: cannot be read ({error}). Copy or export it again.") from error


# xopen goes by the extension of a stream that has a name, and otherwise by its content. So the
# streams below have none.


def _file(path: Path) -> IO[bytes]:
    raw = io.FileIO(path)
    raw.name = ""
    return io.BufferedReader(raw)


@contextmanager
def _decompressed(opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as packed, xopen(packed, "rb", threads=0) as stream:
        yield stream


@contextmanager
def _member(opener: Opener, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with opener() as packed, zipfile.ZipFile(packed) as archive, archive.open(member) as stream:
        stream.name = ""  # type: ignore[misc]
        yield stream
