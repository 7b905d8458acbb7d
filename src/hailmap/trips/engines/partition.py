"""Partitioning rows into buckets of drivers, as compact blobs that a disk or a cluster can hold."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import NamedTuple

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.parse.schemas import fix_evidence
from hailmap.trips.cleaning import drop_impossible
from hailmap.trips.extent import ExtentCounter
from hailmap.trips.tally import Tally

BUCKET_ROWS = 500_000
MANY_BUCKETS = 400
"""Beyond this many, buckets first grow to three times their size, so that blobs stay large."""
BLOB_ROWS = 10_000
HELD_ROWS = 4_000_000


class Part(NamedTuple):
    """Some rows of one bucket, serialised."""

    key: str
    """The kind of evidence, and the bucket."""
    rows: int
    blob: bytes

    @classmethod
    def of(cls, key: str, rows: pl.DataFrame, packed: bool) -> "Part":
        return cls(
            key,
            rows.height,
            rows.write_ipc_stream(None, compression="lz4" if packed else "uncompressed").getvalue(),
        )


def evidence_in(rows: pl.DataFrame) -> str:
    """What shows the pick-ups in these rows: records, flag, order or stay."""
    return "records" if "start_time" in rows.columns else fix_evidence(rows.columns)


def bucket_count(rows: int) -> int:
    """The number of buckets for an input of so many rows."""
    small = math.ceil(rows / BUCKET_ROWS)
    return max(1, min(small, MANY_BUCKETS), math.ceil(small / 3))


def screen(
    batches: Iterable[pl.DataFrame], tally: Tally, counter: ExtentCounter
) -> Iterator[pl.DataFrame]:
    """Count all rows, and pass on those that are possible."""
    for batch in batches:
        tally.rows += batch.height
        if "is_trip" in batch.columns:
            batch = tally.reject(batch, {"marked as no trip": ~pl.col("is_trip")}).drop("is_trip")
        prefix = "" if "time" in batch.columns else "start_"
        batch = drop_impossible(batch, prefix, tally)
        counter.add(batch, prefix)
        if batch.height:
            tally.evidence.add(evidence_in(batch))
        yield batch


def partition(batches: Iterable[pl.DataFrame], count: int) -> Iterator[Part]:
    """Split rows into `count` buckets of each kind of evidence, a driver's all into one."""
    held: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def parts(evidence: str) -> Iterator[Part]:
        buckets = pl.concat(held.pop(evidence), how="diagonal").partition_by(
            "bucket", as_dict=True, include_key=False
        )
        for (bucket,), rows in buckets.items():
            yield Part.of(f"{evidence}-{bucket}", rows, packed=count >= MANY_BUCKETS)

    for batch in batches:
        driver, evidence = pl.col("driver"), evidence_in(batch)
        bucket = (driver.cast(pl.String).hash() % count).cast(pl.UInt32)
        held[evidence].append(batch.with_columns(driver.cast(pl.Categorical), bucket=bucket))
        if sum(map(len, held[evidence])) >= min(count * BLOB_ROWS, HELD_ROWS):
            yield from parts(evidence)
    for evidence in list(held):
        yield from parts(evidence)


class BucketStore:
    """Parts on disk, a file for each key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows = Counter[str]()
        self.bucket_rows = BUCKET_ROWS
        self._sizes: dict[str, list[int]] = defaultdict(list)

    def add(self, parts: Iterable[Part]) -> None:
        for key, rows, blob in parts:
            with _explained(self.folder.parent), (self.folder / key).open("ab") as file:
                self._sizes[key].append(file.write(blob))
            self.rows[key] += rows

    def frames(self, key: str) -> Iterator[pl.DataFrame]:
        with (self.folder / key).open("rb") as file:
            for size in self._sizes[key]:
                yield pl.read_ipc_stream(file.read(size))


@contextmanager
def temporary_store(folder: str | Path | None) -> Iterator[BucketStore]:
    """A store whose files are private to the user, and are removed after a failure too."""
    with _explained(folder or gettempdir()):
        temporary = TemporaryDirectory(prefix="hailmap-", dir=folder)
    with temporary as name:
        yield BucketStore(Path(name))


@contextmanager
def _explained(folder: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{folder}: cannot hold temporary files ({error.strerror}). Free some space, or name "
            "another folder with --temp-dir."
        ) from error
