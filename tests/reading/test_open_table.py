import random
from datetime import date, time

import polars as pl
import pytest

from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading

COLUMNS = {
    "cab": [17, 18],
    "date": [date(2024, 1, 2)] * 2,
    "time": [time(3, 4, 5), time(13, 4, 6)],
    "lat": [37.7712345, 37.772],
    "lon": [-122.4112345, -122.412],
    "occupied": [False, True],
}
ROWS = [
    ("17", 1704193445, 37.7712345, -122.4112345, False),
    ("18", 1704229446, 37.772, -122.412, True),
]


def test_parquet_under_any_name_beside_a_picture(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "day[1].csv")
    (tmp_path / "map.png").write_bytes(b"\x89PNG\r\n" + random.Random(0).randbytes(5000))
    opened = open_inputs(tmp_path, Reading())
    assert pl.concat(opened.batches()).drop("file", "line").rows() == ROWS
    assert list(opened.skipped) == [str(tmp_path / "map.png")]


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook(tmp_path / "day.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "Exported on Tuesday")
        sheet = book.add_worksheet("fixes")
        sheet.write(1, 0, "Fleet export")
        pl.DataFrame(COLUMNS).write_excel(book, sheet, position="A4")
    fixes = pl.concat(open_inputs(tmp_path, Reading()).batches())
    assert fixes.drop("file", "line").rows() == ROWS
    assert fixes["line"].to_list() == [5, 6]
