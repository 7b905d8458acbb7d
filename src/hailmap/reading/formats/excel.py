"""The sheets of a workbook as tables."""

import fnmatch
import re
import zipfile
from functools import reduce

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.frame import FrameTable, reporting_damage
from hailmap.reading.formats.sources import HEAD_BYTES, ZIP, Source
from hailmap.reading.formats.table import (
    TOP_ROWS,
    Table,
    find_header,
    no_rows,
)
from hailmap.reading.parse.times import numeric_dates


def open_sheets(source: Source) -> list[Table]:
    import fastexcel

    with reporting_damage(source.name, fastexcel.FastExcelError):
        _check_sheet_sizes(source)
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
                _check_swapped_dates(name, cells[first:])
                tables.append(FrameTable(name, cells[first:].lazy(), header, first))
    if not tables:
        raise no_rows(header)
    return tables


def _check_swapped_dates(name: str, cells: pl.DataFrame) -> None:
    """Refuse dates that a spreadsheet converted in the wrong order, as far as it could."""
    for column in cells:
        if column.head(TOP_ROWS).str.contains(r"^\d+[-/.]\d+[-/.]\d").any():
            days = column.str.extract(r"^\d{4}-\d\d-(\d\d)").drop_nulls().cast(pl.Int8)
            left = numeric_dates(column).select(pl.max_horizontal("a", "b") > 12).to_series()
            if len(days) and len(left) and (days <= 12).all() and left.all():
                raise InputError(
                    f"{name}: dates up to the 12th are date cells and later ones are text, so the "
                    "spreadsheet has swapped their days and months. Give the original file."
                )


def _check_sheet_sizes(source: Source) -> None:
    """Refuse a huge sheet. The reader fills in all cells up to the last, even a stray one."""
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
