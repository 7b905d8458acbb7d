"""Rank the columns that could have a role, by their names and values."""

import re
from collections.abc import Iterable

import polars as pl

from hailmap.reading.formats.table import Table, title
from hailmap.reading.parse.names import looks_like, words_of
from hailmap.reading.parse.values import as_number, most

STATUS_CODES = 12
"""A status column has at most this many values."""
HINTS = {
    "driver": r"driv|\b(cab|taxi|veh|car|plate|device|unit|imei)|id$",
    "occupied": r"stat|occup|hire|meter|flag|passeng|busy|load",
    "vacant": r"vacan|empty|free|for ?hire|light|lamp|avail",
    "order": r"order|trip|ride|job|booking",
    "time": r"time|date|stamp",
    "duration": r"dur|elapsed|time|\b(sec|min)",
    "lat": r"lat",
    "lon": r"lon|lng",
}
"""Parts of a name that make a role likelier. They are too weak to decide it."""


def hints_at(table: Table, column: str, role: str) -> bool:
    """Whether a column's name suggests a role, such as `lat` or `start_lat`."""
    name, pattern = title(table, column), HINTS.get(role.rpartition("_")[2])
    return looks_like(name, role) or bool(pattern and re.search(pattern, " ".join(words_of(name))))


def has_repeats(cells: pl.Series) -> bool:
    return cells.is_duplicated().any()


def numbers_the_rows(cells: pl.Series) -> bool:
    return most(as_number(cells).diff() == 1) and not has_repeats(cells)


def holds_codes(cells: pl.Series) -> bool:
    """Whether a column has several values, but as few as a status has."""
    return 1 < cells.drop_nulls().n_unique() <= STATUS_CODES


def by_likelihood(table: Table, rows: pl.DataFrame, role: str, columns: Iterable[str]) -> list[str]:
    """`columns`, with the likeliest to have `role` first.

    A status has few values, and keeps each for a while. An ID repeats, and is often the first
    column. Speeds and headings have many values, which change from row to row.
    """

    def unlikeness(column: str) -> tuple[float, ...]:
        cells = rows[column]
        hinted = hints_at(table, column, role)
        if role == "occupied":
            hinted = hinted or hints_at(table, column, "vacant")
            changes = int(cells.ne_missing(cells.shift()).sum())
            return not holds_codes(cells), not hinted, changes * cells.n_unique()
        if role == "driver":
            return not hinted, not has_repeats(cells)
        return (not hinted,)

    return sorted(columns, key=unlikeness)
