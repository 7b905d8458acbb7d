"""The `Table` that every file format is opened as, and finding its header."""

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Protocol

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.parse.names import role_of

SAMPLE_ROWS = 1000
TOP_ROWS = 60
BATCH_ROWS = 1_000_000
HEADER_ONLY = "header only"
NO_POSITIONS = "not a table of positions"
NUMERIC = re.compile(r"[-+]?\d")


class NoTableError(Exception):
    """A file holds nothing to read. The message is the reason to skip it."""


def check_width(name: str, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(
            f"{name}: has over {limits.COLUMNS:,} columns. Check that each record is on a line of "
            "its own, and export only the columns that are needed."
        )


def no_rows(header: Sequence[str] | None) -> NoTableError:
    if not header:
        return NoTableError("empty")
    return NoTableError(HEADER_ONLY if _known_names(header) >= 2 else NO_POSITIONS)


def _known_names(row: Sequence[str]) -> int:
    return len({role_of(cell) for cell in row} - {None})


class Table(Protocol):
    """Columns are named by their position: "1", "2" and so on."""

    name: str
    header: tuple[str, ...] | None
    rows_estimate: int
    likeness: Hashable
    """Equal for tables so alike that the roles of their columns need finding only once."""

    @property
    def encoding(self) -> str | None: ...

    @property
    def separator(self) -> str | None: ...

    @property
    def sample(self) -> pl.DataFrame:
        """The first rows that are not empty."""

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        """`columns` and `line` of every row. Those in `numeric` may come already parsed."""


def column_numbers(width: int) -> list[str]:
    return [str(position + 1) for position in range(width)]


def label(table: Table, column: str) -> str:
    """A column as a message names it."""
    name = title(table, column)
    return f"column {column} ({name!r})" if name else f"column {column}"


def title(table: Table, column: str) -> str:
    return table.header[int(column) - 1] if table.header else ""


def find_header(rows: Sequence[Sequence[str]]) -> tuple[tuple[str, ...] | None, int]:
    """The header among the top rows, if any, and the index of the first row of data."""
    filled = [sum(map(bool, row)) for row in rows]
    numbers = [sum(bool(NUMERIC.match(cell)) for cell in row) for row in rows]
    usual = sorted(count for count in filled if count)[sum(map(bool, filled)) // 2]
    full = [at for at, count in enumerate(filled) if count > max(usual / 2, 1)]
    first = next((at for at in full if numbers[at] >= 2), len(rows))
    without_numbers = [at for at in full if not numbers[at]]
    known = {at: _known_names(rows[at]) for at in without_numbers}
    candidates = [at for at in without_numbers if at < first or known[at] >= 3]
    if not candidates:
        return None, first if first < len(rows) else 0
    best = max(candidates, key=lambda at: (known[at], filled[at]))
    return tuple(rows[best]), best + 1


def tidy(cells: pl.DataFrame, header: Sequence[str] | None) -> pl.DataFrame:
    """Strip the padding from text, and empty the rows that repeat the header."""
    names = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    if not names:
        return cells
    cells = cells.with_columns(pl.col(names).str.strip_chars())
    cells = cells.with_columns(pl.when(pl.col(name) != "").then(name) for name in names)
    if header is None or len(names) < len(set(cells.columns) - {"line"}):
        return cells
    same = (pl.col(name).eq_missing(header[int(name) - 1] or None) for name in names)
    repeats = cells.select(pl.all_horizontal(same)).to_series()
    return (
        cells.with_columns(cells[name].set(repeats, None) for name in names)
        if repeats.any()
        else cells
    )


def not_empty(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
