"""A table whose columns are computed from those of another."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.formats.table import Table, column_numbers, not_empty, tidy, title

Step = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class Column:
    """A column's name, the column that it comes from, and the steps that make it from that."""

    name: str
    source: str
    steps: tuple[Step, ...] = ()

    def then(self, step: Step, *keys: str) -> "Column":
        """This column after one more step, with `keys` added to its name."""
        return Column(".".join(filter(None, [self.name, *keys])), self.source, (*self.steps, step))

    def read(self, rows: pl.DataFrame) -> pl.Series:
        cells = rows[self.source]
        for step in self.steps:
            cells = step(cells)
        return cells


def columns_of(table: Table) -> list[Column]:
    return [Column(title(table, column), column) for column in table.sample.columns]


class DerivedTable:
    """The rows of `inner`, as `columns`. With `named` false it has no header."""

    def __init__(self, inner: Table, columns: Sequence[Column], named: bool = True) -> None:
        self.inner = inner
        self.columns = dict(zip(column_numbers(len(columns)), columns, strict=True))
        self.name, self.rows_estimate = inner.name, inner.rows_estimate
        self.encoding, self.separator = inner.encoding, inner.separator
        self.utc_columns = getattr(inner, "utc_columns", ())
        names = tuple(column.name for column in columns)
        self.header = names if named else None
        self.likeness: Hashable = (inner.likeness, names)

    @cached_property
    def sample(self) -> pl.DataFrame:
        return not_empty(self._derive(self.inner.sample, self.columns))

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        sources = {self.columns[column].source for column in columns}
        unchanged = {self.columns[c].source for c in numeric if not self.columns[c].steps}
        for rows in self.inner.chunks(sorted(sources), unchanged):
            yield self._derive(rows, columns).with_columns(rows["line"])

    def _derive(self, rows: pl.DataFrame, columns: Collection[str]) -> pl.DataFrame:
        cells = {column: self.columns[column].read(rows) for column in columns}
        return tidy(pl.DataFrame(cells), header=None)


def with_rows(table: Table, rows: pl.LazyFrame) -> Table:
    """A table that was opened from a frame, over other rows of that frame."""
    if isinstance(table, DerivedTable):
        return DerivedTable(with_rows(table.inner, rows), list(table.columns.values()))
    return FrameTable(table.name, rows, table.header)
