"""A file with its layout, and the cells of many such files in batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath

import polars as pl

from hailmap.reading.formats.table import Table
from hailmap.reading.formats.text import TextTable, joint_chunks
from hailmap.reading.layout.layout import Layout

BATCH_ROWS, POLYLINE_ROWS = 200_000, 20_000
"""Chunks are joined up to this many rows. Larger batches are slower, as they miss the cache."""
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class InputFile:
    """One table of fixes or trips, with the decisions on how to read it."""

    name: str
    layout: Layout
    table: Table = field(repr=False, compare=False)

    @property
    def driver(self) -> str:
        """The driver of rows that name none."""
        if self.layout.kind == "trips":
            return ""
        path = PurePath(self.name)
        stem = PurePath(path.stem).stem if path.suffix in COMPRESSED else path.stem
        return stem.removeprefix(self.layout.driver_prefix)

    @property
    def columns(self) -> list[str]:
        """The columns that have a role."""
        return list(dict.fromkeys(self.layout.roles.values()))

    def chunks(self) -> Iterator[pl.DataFrame]:
        return self.table.chunks(self.columns, self.layout.numeric)


def cell_batches(
    files: Sequence[InputFile], numbers: Iterable[int]
) -> Iterator[tuple[Layout, pl.DataFrame]]:
    """The cells of the files with these `numbers`, in order, with each row's `file` and `line`.

    A batch spans files of one layout, since small frames are slow to convert.
    """
    for layout, group in groupby(numbers, lambda number: files[number].layout):
        batch_rows = POLYLINE_ROWS if "polyline" in layout.roles else BATCH_ROWS
        pending: list[pl.DataFrame] = []
        rows = 0
        for chunk in filter(len, _chunks(files, group)):
            if pending and (rows >= batch_rows or chunk.schema != pending[0].schema):
                yield layout, pl.concat(pending)
                pending, rows = [], 0
            pending.append(chunk)
            rows += chunk.height
        if pending:
            yield layout, pl.concat(pending)


def _chunks(files: Sequence[InputFile], numbers: Iterable[int]) -> Iterator[pl.DataFrame]:
    """The chunks of files with one layout. Text files of one width are parsed together."""

    def kind(number: int) -> object:
        table = files[number].table
        return (table.header, table.width) if isinstance(table, TextTable) else table

    for _, group in groupby(numbers, kind):
        run = {number: files[number] for number in group}
        first = next(iter(run.values()))
        facts = _facts(run, first.layout)
        if texts := [file.table for file in run.values() if isinstance(file.table, TextTable)]:
            for chunk in joint_chunks(texts, first.columns, first.layout.numeric):
                yield chunk.drop("table").hstack(facts[chunk["table"]])
        else:
            yield from (
                chunk.hstack(facts[pl.zeros(chunk.height, pl.UInt32, eager=True)])
                for chunk in first.chunks()
            )


def _facts(files: dict[int, InputFile], layout: Layout) -> pl.DataFrame:
    """A row for each file: its number, and its `stem` and `path` where the layout needs them."""
    facts = {"file": pl.Series(list(files), dtype=pl.UInt32)}
    if "driver" not in layout.roles:
        facts["stem"] = pl.Series([file.driver for file in files.values()])
    if layout.file_per_trip:
        facts["path"] = pl.Series([file.name for file in files.values()])
    return pl.DataFrame(facts)
