"""Folders named `key=value`, as Hive and Spark partition a table, as columns."""

import re
from functools import partial
from pathlib import PurePath
from urllib.parse import unquote

import polars as pl

from hailmap.reading.formats.derived import Column, DerivedTable, columns_of
from hailmap.reading.formats.table import Table
from hailmap.reading.parse.names import role_of, words_of
from hailmap.reading.parse.vocabulary import plain
from hailmap.settings import Format

MISSING = "__HIVE_DEFAULT_PARTITION__"
CALENDAR = {"year", "month", "week", "day", "hour", "minute", "date", "dt", "ds"}
DATE = r"(19|20)\d\d(-\d\d|\d{4}$)"


def with_partitions(tables: list[Table], settings: Format) -> list[Table]:
    """The tables, each with a column for the `key=value` folders above it.

    A key that says nothing new is left out, so that it is not taken for a driver or a status: one
    of the calendar, or one with a single value and an unknown name. `--columns` reaches even those.
    """
    folders = [_folders(table.name) for table in tables]
    values: dict[str, set[str]] = {}
    for found in folders:
        for key, value in found.items():
            values.setdefault(key, set()).add(value)
    telling = {key for key in values if _tells_rows_apart(key, values[key])}
    return [
        _with_columns(table, found, telling, settings) if found else table
        for table, found in zip(tables, folders, strict=True)
    ]


def _folders(name: str) -> dict[str, str]:
    if "=" not in name:
        return {}
    parts = (folder.partition("=") for folder in PurePath(name).parent.parts)
    return {unquote(key): unquote(value) for key, equals, value in parts if key and equals}


def _tells_rows_apart(key: str, values: set[str]) -> bool:
    role = role_of(key)
    if CALENDAR & set(words_of(key)) or (role and role.endswith(("time", "date"))):
        return False
    if role:
        return True
    return len(values) > 1 and not all(re.match(DATE, value) for value in values)


def _with_columns(
    table: Table, folders: dict[str, str], telling: set[str], settings: Format
) -> Table:
    option = settings.for_file(table.name).columns or ""
    asked = {plain(pair.partition("=")[2]) for pair in option.split(",")}
    present = set(map(plain, table.header or ()))
    if not table.header:  # its columns are told by their values, and any text would be the driver
        telling = {key for key in telling if role_of(key) == "driver"}
    added = [
        Column(key, "1", (partial(_constant, value=None if value == MISSING else value),))
        for key, value in folders.items()
        if (key in telling or plain(key) in asked) and plain(key) not in present
    ]
    if not added:
        return table
    return DerivedTable(table, columns_of(table) + added, named=bool(table.header))


def _constant(cells: pl.Series, value: str | None) -> pl.Series:
    return pl.repeat(value, len(cells), dtype=pl.String, eager=True)
