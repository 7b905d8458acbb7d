from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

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
