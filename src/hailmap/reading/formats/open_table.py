"""Open each source as a table, by its content and not its extension."""

from collections.abc import Iterable
from pathlib import PurePath

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.excel import open_sheets
from hailmap.reading.formats.frame import FrameTable, reporting_damage
from hailmap.reading.formats.sources import ZIP, Input, Source, find_sources
from hailmap.reading.formats.table import (
    NoTableError,
    Table,
)
from hailmap.reading.formats.text import TextTable
from hailmap.settings import Format

PARQUET = b"PAR1"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".gz", ".zip", ".7z", ".rar", ".zst"}


def open_tables(inputs: Input, settings: Format) -> tuple[list[Table], dict[str, str]]:
    """The tables in `inputs`, and the reason why each other file holds none."""
    return tables_of(find_sources(inputs), settings)


def tables_of(
    sources: Iterable[Source | pl.LazyFrame], settings: Format
) -> tuple[list[Table], dict[str, str]]:
    tables: list[Table] = []
    skipped: dict[str, str] = {}
    separators: dict[str, str] = {}
    frames = 0
    for source in sources:
        try:
            if isinstance(source, Source):
                name = source.name
                tables += _tables(source, settings.for_file(name), separators)
            else:
                frames += 1
                name = f"frame {frames}"
                tables.append(_frame_table(name, source))
        except NoTableError as reason:
            skipped[name] = str(reason)
    return tables, skipped


def _tables(source: Source, settings: Format, separators: dict[str, str]) -> list[Table]:
    if source.head.startswith(PARQUET):
        return [_parquet_table(source)]
    if source.head.startswith(WORKBOOKS):
        return open_sheets(source)
    try:
        return [TextTable(source, settings, separators)]
    except UnicodeError:
        if PurePath(source.name).suffix.lower() not in DATA_SUFFIXES:
            raise NoTableError("not text, Parquet or Excel") from None
        raise InputError(
            f"{source.name}: not Parquet, Excel or text in a known encoding. "
            "Export it again, or give --encoding."
        ) from None


def _parquet_table(source: Source) -> Table:
    # Only here, as Arrow is slow to load.
    from pyarrow import ArrowException

    from hailmap.reading.formats.parquet_times import scan_parquet

    with reporting_damage(source.name, ArrowException):
        frame, utc_columns = scan_parquet(source.path or source.read())
    table = _frame_table(source.name, frame)
    table.utc_columns = utc_columns
    return table


def _frame_table(name: str, frame: pl.LazyFrame) -> FrameTable:
    with reporting_damage(name):
        return FrameTable(name, frame, tuple(frame.collect_schema().names()))


def nothing_usable(skipped: dict[str, str], wanted: str) -> InputError:
    reasons = [f"{name}: {reason}" for name, reason in list(skipped.items())[:5]]
    return InputError(
        f"{'; '.join(reasons) or 'The input has no files'}. Found no {wanted}: "
        "give a table with a latitude and a longitude in each row."
    )
