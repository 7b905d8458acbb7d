from datetime import datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hailmap.errors import InputError
from hailmap.reading.queries import QUERY, read_queries
from hailmap.settings import Reading

ZONE = "America/Los_Angeles"


def read(tmp_path, *lines):
    (tmp_path / "queries.csv").write_text("\n".join(lines))
    return read_queries(tmp_path / "queries.csv", ZONE, Reading())


def test_one_row_for_each_that_is_not_empty(tmp_path):
    queries = read(
        tmp_path,
        "lon,lat,time,driver",
        "-122.41,37.78,2024-01-13T07:04:00,007",
        "",
        "37.78,-122.41,2024-01-13T15:04Z,",
        "west,37.78,soon,B",
    )
    assert queries.schema == QUERY
    assert queries.rows() == [
        (37.78, -122.41, 1705158240, "007"),
        (-122.41, 37.78, 1705158240, None),
        (37.78, None, None, "B"),
    ]


@pytest.mark.parametrize("time", ["2024-03-10T02:30:00", "2024-11-03T01:30:00"])
def test_a_skipped_or_repeated_time_still_has_an_answer(tmp_path, time):
    expected = datetime.fromisoformat(time).replace(tzinfo=ZoneInfo(ZONE)).timestamp()
    assert read(tmp_path, "lat,lon,time", f"37.78,-122.41,{time}")["time"].to_list() == [expected]


@st.composite
def iso_times(draw):
    moment = draw(st.datetimes(datetime(1991, 1, 1), datetime(2099, 1, 1)))
    parts = [
        ["%Y-%m-%d", "%Y%m%d", "%G-W%V-%u", "%GW%V%u"],
        ["T", "t", " "],
        ["%H", "%H:%M", "%H%M", "%H:%M:%S", "%H%M%S", "%H:%M:%S.%f", "%H:%M:%S,5", "%H%M%S.25"],
        ["", "", "Z", "+01", "-0800", "+05:30", "-03:30:15"],
    ]
    return moment.strftime("".join(draw(st.sampled_from(choices)) for choices in parts))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(iso_times(), min_size=1, max_size=30))
def test_iso_times_are_read_as_python_reads_them(times):
    moments = (datetime.fromisoformat(time).replace(microsecond=0) for time in times)
    expected = [one.replace(tzinfo=one.tzinfo or ZoneInfo(ZONE)).timestamp() for one in moments]
    queries = pl.DataFrame({"time": times}).with_columns(lat=37.78, lon=-122.41)
    assert read_queries(queries, ZONE, Reading())["time"].to_list() == expected


@pytest.mark.parametrize("day", ["2024-05-14", "20240514", "2024-W20-2", "2024-05-14+02:00"])
def test_a_date_without_a_time_of_day_is_unreadable(tmp_path, day):
    assert read(tmp_path, "lat,lon,time", f"37.78,-122.41,{day}")["time"].to_list() == [None]


def test_absurd_times_stay_absurd(tmp_path):
    times = ["0001-01-01T00:00", "-9e18", "1e300"]
    year_one, *others = read(tmp_path, "lat,lon,time", *(f"37.7,-122.4,{t}" for t in times))["time"]
    assert year_one < 0
    assert others == [None, None]


def test_header_only(tmp_path):
    assert read(tmp_path, "lat,lon,time").equals(QUERY.to_frame())


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(InputError, match=r"queries\.csv: found no column for time"):
        read(tmp_path, "lat,lon", "37.78,-122.41")


@pytest.mark.parametrize(("first", "count"), [(",,-,-", 1), (",,deg,deg", 1), ("B,-,-,-", 2)])
def test_a_row_of_units_or_dashes_is_no_query(tmp_path, first, count):
    queries = read(tmp_path, "driver,time,lat,lon", first, "A,2024-01-13 07:04,37.78,-122.41")
    assert queries.height == count
