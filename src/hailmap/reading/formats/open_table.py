"""Open each source as a table, by its content and not its extension."""

import fnmatch
import re
import zipfile
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from pathlib import PurePath

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.sources import HEAD_BYTES, ZIP, Input, Source, find_sources
from hailmap.reading.formats.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    TOP_ROWS,
    NoTableError,
    Table,
    check_width,
    column_numbers,
    find_header,
    no_rows,
    not_empty,
    tidy,
)
from hailmap.reading.formats.text import TextTable
from hailmap.reading.parse.times import numeric_dates
from hailmap.settings import Format

PARQUET = b"PAR1"
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx", ".gz", ".zip", ".7z", ".rar", ".zst"}


class Framed:
    """A table that is already in columns: a frame, a Parquet file or a sheet."""

    encoding: str | None = None
    separator: str | None = None

    def __init__(
        self, name: str, frame: pl.LazyFrame, header: tuple[str, ...] | None, skip: int = 0
    ) -> None:
        self.name, self.header, self.skip = name, header, skip
        with _explained(name):
            check_width(name, width := frame.collect_schema().len())
            names = column_numbers(width)
            self.frame = frame.select(pl.nth(at).alias(name) for at, name in enumerate(names))
            self.rows_estimate: int = frame.select(pl.len()).collect().item()
            if not self.rows_estimate:
                raise no_rows(header)
        if self.rows_estimate > limits.FILE_ROWS:
            raise InputError(f"{name}: has over {limits.FILE_ROWS:,} rows. Split it.")
        self.likeness: Hashable = self

    @cached_property
    def sample(self) -> pl.DataFrame:
        with _explained(self.name):
            return not_empty(tidy(self.frame.head(SAMPLE_ROWS).collect(), self.header))

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        rows = self.frame.select(*columns).with_row_index("line", self.skip + 1)
        with _explained(self.name):
            for chunk in rows.collect_batches(chunk_size=BATCH_ROWS):
                yield tidy(chunk, self.header)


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
                tables.append(_named(name, source))
        except NoTableError as reason:
            skipped[name] = str(reason)
    return tables, skipped


def _tables(source: Source, settings: Format, separators: dict[str, str]) -> list[Table]:
    if source.head.startswith(PARQUET):
        return [_named(source.name, pl.scan_parquet(source.path or source.read(), glob=False))]
    if source.head.startswith(WORKBOOKS):
        return _sheets(source)
    try:
        return [TextTable(source, settings, separators)]
    except UnicodeError:
        if PurePath(source.name).suffix.lower() not in DATA_SUFFIXES:
            raise NoTableError("not text, Parquet or Excel") from None
        raise InputError(
            f"{source.name}: not Parquet, Excel or text in a known encoding. "
            "Export it again, or give --encoding."
        ) from None


def _named(name: str, frame: pl.LazyFrame) -> Table:
    with _explained(name):
        return Framed(name, frame, tuple(frame.collect_schema().names()))


def _sheets(source: Source) -> list[Table]:
    import fastexcel

    with _explained(source.name, fastexcel.FastExcelError):
        _check_extent(source)
        book = fastexcel.read_excel(source.read())
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    tables: list[Table] = []
    header = None
    for sheet, cells in sheets.items():
        rows = [[(cell or "").strip() for cell in row] for row in cells.head(TOP_ROWS).rows()]
        if any(map(any, rows)):
            header, first = find_header(rows)
            name = source.name if len(sheets) == 1 else f"{source.name}/{sheet}"
            if first < cells.height:
                _check_conversion(name, cells[first:])
                tables.append(Framed(name, cells[first:].lazy(), header, first))
    if not tables:
        raise no_rows(header)
    return tables


def _check_conversion(name: str, cells: pl.DataFrame) -> None:
    """A spreadsheet of the other date order swaps the dates that it can, and leaves the rest."""
    for column in cells:
        if column.head(TOP_ROWS).str.contains(r"^\d+[-/.]\d+[-/.]\d").any():
            days = column.str.extract(r"^\d{4}-\d\d-(\d\d)").drop_nulls().cast(pl.Int8)
            left = numeric_dates(column).select(pl.max_horizontal("a", "b") > 12).to_series()
            if len(days) and len(left) and (days <= 12).all() and left.all():
                raise InputError(
                    f"{name}: dates up to the 12th are date cells and later ones are text, so the "
                    "spreadsheet has swapped their days and months. Give the original file."
                )


def _check_extent(source: Source) -> None:
    """The reader fills in every cell up to the last, so one stray cell could take all memory."""
    if not source.head.startswith(ZIP):
        return
    with source.open() as stream, zipfile.ZipFile(stream) as book:
        for name in fnmatch.filter(book.namelist(), "xl/worksheets/*.xml"):
            with book.open(name) as sheet:
                last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(HEAD_BYTES))
            columns = reduce(lambda n, letter: 26 * n + letter - 64, last[1], 0) if last else 0
            if last and columns * int(last[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"{source.name}: a sheet reaches to {(last[1] + last[2]).decode()}, over "
                    f"{limits.SHEET_CELLS:,} cells. Delete all but the table, or save as CSV."
                )


@contextmanager
def _explained(name: str, damage: type[Exception] = pl.exceptions.PolarsError) -> Iterator[None]:
    try:
        yield
    except (damage, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot be read ({cause}). Copy or export it again.") from error


def nothing_usable(skipped: dict[str, str], wanted: str) -> InputError:
    reasons = [f"{name}: {reason}" for name, reason in list(skipped.items())[:5]]
    return InputError(
        f"{'; '.join(reasons) or 'The input has no files'}. Found no {wanted}: "
        "give a table with a latitude and a longitude in each row."
    )
