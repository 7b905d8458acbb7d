"""Exports that are readable row by row, and would silently give wrong trips."""

from datetime import datetime

import polars as pl
import pytest
import xlsxwriter

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.reading.inputs import open_inputs
from hailmap.reading.queries import read_queries
from hailmap.settings import Format, Reading

HEADER = "cab,time,lat,lon,status\n"


def rows(day, states=("0", "1")):
    return HEADER + "".join(
        f"a,{day} 10:0{n}:00,37.7712,-122.4123,{s}\n" for n, s in enumerate(states)
    )


def test_a_file_takes_its_siblings_date_order_only_if_it_then_lies_near_them(tmp_path):
    (tmp_path / "a.csv").write_text(rows("24/05/2008"))
    (tmp_path / "b.csv").write_text(rows("01/06/2008"))
    assert [file.layout.date_order for file in open_inputs(tmp_path, Reading()).files] == [
        "dmy"
    ] * 2
    (tmp_path / "b.csv").write_text(rows("06/01/2008"))
    with pytest.raises(hailmap.InputError, match=r"b\.csv.*--date-order"):
        open_inputs(tmp_path, Reading())


def test_a_sheet_with_half_its_dates_swapped_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "m/d/yy h:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER.strip().split(","))
        for row, time in enumerate(["31/05/2008 23:59", datetime(2008, 1, 6, 0, 1)], 1):
            sheet.write_row(row, 0, ["a", time, 37.7712, -122.4123, row - 1])
    with pytest.raises(hailmap.InputError, match="swapped their days and months"):
        open_inputs(tmp_path / "a.xlsx", Reading())


def test_unknown_statuses_get_no_guess_to_paste(tmp_path):
    (tmp_path / "a.csv").write_text(rows("2008-05-24", ("fri", "optaget")))
    with pytest.raises(hailmap.InputError, match="with --occupied, --vacant, --booked"):
        open_inputs(tmp_path, Reading())


def test_cabs_that_share_an_id_are_refused():
    fixes = generate(cabs=8, days=1).fixes
    with pytest.raises(hailmap.InputError, match="share an ID"):
        hailmap.extract_trips(fixes.with_columns(driver=pl.lit("all")))


def test_dropped_leading_zeros_are_refused_in_traces_and_forgiven_in_queries():
    trips = generate(cabs=2, days=2).trips.with_columns(pl.col("driver").str.replace("cab", "0"))
    with pytest.raises(hailmap.InputError, match="'001' and '1'"):
        hailmap.extract_trips(pl.concat([trips, trips.cast({"driver": int}).cast({"driver": str})]))
    model = hailmap.build(trips, method="history", point_method="Top-k")
    short, padded = (model.recommend(*CENTRE, "2024-05-28T09:00", name) for name in (2, "002"))
    assert short == padded
    assert "Unknown driver" not in " ".join(short.notes)


def test_a_totals_row_with_a_count_is_no_query(tmp_path):
    (tmp_path / "q.csv").write_text(
        "driver,time,lat,lon\na,2008-06-04T18:00,37.7,-122.4\nTotal,1,,"
    )
    assert read_queries(tmp_path / "q.csv", "UTC", Format()).height == 1
