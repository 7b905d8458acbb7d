"""Open each source as a table, by its content and not its extension."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import PurePath

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.derived import DerivedTable
from hailmap.reading.formats.dialect import find_encoding
from hailmap.reading.formats.excel import open_sheets
from hailmap.reading.formats.frame import FrameTable, reporting_damage
from hailmap.reading.formats.geometry import (
    Geometries,
    parquet_geometries,
    with_plain_geometries,
    without_extension_types,
)
from hailmap.reading.formats.gpx import open_gpx
from hailmap.reading.formats.json_records import RecordTable, is_json, open_json
from hailmap.reading.formats.nested import flattened
from hailmap.reading.formats.partitions import with_partitions
from hailmap.reading.formats.sources import ZIP, Input, Source, find_sources
from hailmap.reading.formats.table import (
    NoTableError,
    Table,
)
from hailmap.reading.formats.text import BOM, UNDECODED, Starts, TextTable, whole_lines
from hailmap.reading.parse.names import role_of
from hailmap.settings import Format

PARQUET = b"PAR1"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
GPX = re.compile(r"\s*(?>(<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)\s*)*<(\w+:)?gpx\b", re.DOTALL)
XML = re.compile(r"\s*(<[?!]|<([\w:]+)[^<>]*>\s*<)")
TIME = r"\d:\d\d|^\d{10}"
DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".gz", ".zip", ".7z", ".rar", ".zst"}


def open_tables(inputs: Input, settings: Format) -> tuple[list[Table], dict[str, str]]:
    """The tables of fixes, trips or queries in `inputs`, and why each other file holds none."""
    tables, skipped = tables_of(find_sources(inputs), settings)
    timeless = {table for table in tables if _is_timeless_records(table)}
    skipped |= {table.name: "no record has a time" for table in tables if table in timeless}
    return [table for table in tables if table not in timeless], skipped


def tables_of(
    sources: Iterable[Source | pl.LazyFrame], settings: Format
) -> tuple[list[Table], dict[str, str]]:
    """The tables in `sources`, and the reason why each other source holds none."""
    tables: list[Table] = []
    skipped: dict[str, str] = {}
    starts = Starts()
    frames = 0
    for source in sources:
        try:
            if isinstance(source, Source):
                name = source.name
                tables += _tables(source, settings.for_file(name), starts)
            else:
                frames += 1
                name = f"frame {frames}"
                tables.append(_frame_table(name, source, {}))
        except NoTableError as reason:
            skipped[name] = str(reason)
    return with_partitions(tables, settings), skipped


def _tables(source: Source, settings: Format, starts: Starts) -> list[Table]:
    if source.head.startswith(PARQUET):
        return [_parquet_table(source)]
    if source.head.startswith(WORKBOOKS):
        return [flattened(sheet) for sheet in open_sheets(source)]
    encoding = _encoding(source, settings)
    text = source.head.decode(encoding, UNDECODED).removeprefix(BOM)
    if GPX.match(text):
        return [open_gpx(source)]
    if XML.match(text):
        raise NoTableError("XML that is not GPX")
    if "{" not in text and not text.lstrip().startswith("["):
        return [TextTable(source, encoding, settings, starts)]
    if is_json(whole_lines(source.head, encoding)):
        return open_json(source, encoding)
    return [flattened(TextTable(source, encoding, settings, starts))]


def _encoding(source: Source, settings: Format) -> str:
    try:
        return find_encoding(source.head, settings.encoding)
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

    from hailmap.reading.formats.parquet_times import scan_parquet, utc_columns

    with reporting_damage(source.name, ArrowException):
        frame, metadata = scan_parquet(source.path or source.read())
    with reporting_damage(source.name, json.JSONDecodeError):
        geometries = parquet_geometries(metadata)
    return _frame_table(source.name, frame, geometries, utc_columns(metadata))


def _frame_table(
    name: str, frame: pl.LazyFrame, geometries: Geometries, utc_columns: Collection[str] = ()
) -> Table:
    with reporting_damage(name):
        frame, typed = without_extension_types(frame)
        table = FrameTable(name, frame, tuple(frame.collect_schema().names()))
    table.utc_columns = utc_columns
    return flattened(with_plain_geometries(table, typed | geometries))


def _is_timeless_records(table: Table) -> bool:
    """Whether JSON or GPX has no times, like the settings or places that lie beside traces."""
    if isinstance(table, DerivedTable) and isinstance(table.inner, RecordTable):
        table = table.inner
    if not isinstance(table, RecordTable):
        return False
    if any((role_of(name) or "").endswith("time") for name in table.header or ()):
        return False
    texts = (cells for cells in table.sample if cells.dtype == pl.String)
    return not any(cells.str.contains(TIME).any() for cells in texts)


def nothing_usable(skipped: dict[str, str], wanted: str) -> InputError:
    reasons = [f"{name}: {reason}" for name, reason in list(skipped.items())[:5]]
    return InputError(
        f"{'; '.join(reasons) or 'The input has no files'}. Found no {wanted}: "
        "give a table with a latitude and a longitude in each row."
    )
