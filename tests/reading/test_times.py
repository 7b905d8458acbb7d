import polars as pl
import pytest

from hailmap.reading.parse.times import read_times

SECONDS = 1705158240  # 13 January 2024, 15:04
LOCAL = [
    "2024-01-13 15:04:00",
    "2024-01-13T15:04:00.25",
    "2024-01-13 15:04",
    "2024/1/13 15:04:00",
    "13/01/2024 15:04",
    "13-01-24 15:04:00",
    "13.01.2024, 15.04.00",
    "13-Jan-2024 3:04 PM",
    "Saturday, January 13, 2024 at 3:04:00 p.m.",
    "2024年1月13日 下午3:04:00",
    "20240113150400",
    "20240113T150400",
    "45304.62777778",
]
ABSOLUTE = [
    "2024-01-13T15:04:00Z",
    "2024-01-13 16:04:00.7+01",
    "2024-01-13T07:04-08:00",
    "2024-01-13 20:34:00 +0530",
    "2024-01-13 15:04:00 UTC",
    "1705158240",
    "1705158240.5",
    "1705158240000",
    "1705158240000000000",
]


@pytest.mark.parametrize("text", LOCAL + ABSOLUTE)
def test_spellings(text):
    assert read_times(pl.Series([text]), "dmy").rows() == [(SECONDS, text in LOCAL)]


def test_spellings_mixed_in_one_column():
    times = read_times(pl.Series(LOCAL + ABSOLUTE), "dmy")
    assert times.rows() == [(SECONDS, text in LOCAL) for text in LOCAL + ABSOLUTE]


@pytest.mark.parametrize(
    "text", [None, "soon", "2024-01-13", "2024-02-30 10:00", "2024-01-13 25:00"]
)
def test_unreadable_times_are_null(text):
    assert read_times(pl.Series([text], dtype=pl.String))["seconds"].to_list() == [None]


def test_midnight_and_noon_month_first():
    times = read_times(pl.Series(["1/2/1971 12:00 AM", "1/2/1971 12:00 PM"]), "mdy")
    assert (times["seconds"] / 86_400).to_list() == [366, 366.5]


def test_a_pattern():
    times = read_times(pl.Series(["15:04 13|01|2024"]), time_format="%H:%M %d|%m|%Y")
    assert times.rows() == [(SECONDS, True)]
