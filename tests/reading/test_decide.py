from datetime import UTC, datetime

import pytest

from hailmap.errors import InputError

HEADER = "driver,time,lat,lon,status"
TRIPS = "start_time,start_lat,start_lon,end_time,end_lat,end_lon"


def with_statuses(statuses):
    return [f"A,1700000000,37.771,-122.411,{status}" for status in statuses]


def on_dates(dates):
    return [f"A,{date} 10:00,37.771,-122.411,1" for date in dates]


def days(fixes):
    return [f"{datetime.fromtimestamp(time, UTC):%d %b}" for time in fixes["time"].unique().sort()]


def test_roles_from_values(write, read):
    write("28249,1700000000000,113.7966,22.6826,0,30", "28249,1700000001000,113.7967,22.6827,1,0")
    assert read().row(1) == ("28249", 1700000001, 22.6827, 113.7967, True, 0, 2)


def test_trips_from_values(write, read):
    write("c1,2024-01-13 10:00,2024-01-13 10:10,-73.9565,40.7169,-73.9624,40.7150", "c1,,,,,,")
    assert read().row(0)[:7] == ("c1", 1705158000, 40.7169, -73.9565, 1705158600, 40.715, -73.9624)


def test_a_position_that_fits_either_way_is_refused(write, read):
    write("A,1700000000,41.8836,12.4877,1", "A,1700000060,41.8837,12.4878,0")
    with pytest.raises(InputError, match=r"day\.csv.*--columns lat=3,lon=4"):
        read()
    assert read(columns="lat=3,lon=4")["lat"][0] == 41.8836


def test_swapped_names_are_refused(write, read):
    write(HEADER, "A,1700000000,-122.411,37.771,1")
    with pytest.raises(InputError, match="--columns lat=4,lon=3"):
        read()
    assert read(columns="lat=lon,lon=lat")["lat"][0] == 37.771


def test_a_column_that_may_be_the_driver_is_not_overlooked(write, read):
    write("wagen,time,lat,lon,status", *with_statuses("01"))
    with pytest.raises(InputError, match=r"'wagen'.*--columns driver=1"):
        read()
    assert read(columns="driver=Wagen")["driver"][0] == "A"
    assert read(columns="driver=none")["driver"][0] == "day"


def test_data_that_lacks_a_role_is_refused_and_not_skipped(write, read):
    write(HEADER, *with_statuses("01"))
    write("A,37.771,-122.411,1", name="other.csv")
    with pytest.raises(InputError, match=r"other\.csv: found no column for time"):
        read()


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("status", ["0.0", "1.0"]),
        ("Is Occupied", ["FALSE", "TRUE"]),
        ("状态", ["空车", "重车"]),
        ("vacant", ["yes", "no"]),
        ("state", ["For hire", "Hired"]),
    ],
)
def test_statuses(write, read, name, statuses):
    write(f"driver,time,lat,lon,{name}", *with_statuses(statuses))
    assert read()["status"].to_list() == [False, True]


def test_codes_that_show_only_after_the_first_rows_need_the_option(write, read):
    write(HEADER, *with_statuses("1" * 3000 + "2" * 100))
    with pytest.raises(InputError, match=r"day\.csv: column 5 \('status'\).*--occupied"):
        read()
    assert read(occupied="2")["status"].sum() == 100
    with pytest.raises(InputError, match="never holds '7'"):
        read(occupied="7", vacant="1,2")


def test_a_rare_odd_status_is_unreadable(write, read):
    write(HEADER, *with_statuses("0101?x0"))
    assert read()["status"].to_list() == [False, True, False, True, None, None, False]


def test_an_open_date_order_is_refused(write, read):
    write(HEADER, *on_dates(["01/02/2024"]))
    with pytest.raises(InputError, match=r"day\.csv.*'time'.*01/02/2024.*--date-order"):
        read()
    assert days(read(date_order="mdy")) == ["02 Jan"]


def test_date_order_from_late_rows(write, read):
    write(HEADER, *on_dates(["01/02/2024"] * 3000 + ["13/02/2024"]))
    assert days(read()) == ["01 Feb", "13 Feb"]


def test_date_order_from_a_sibling(write, read):
    write(HEADER, *on_dates(["1/2/2024"]))
    write(HEADER, *on_dates(["1/13/2024"]), name="later.csv")
    assert days(read()) == ["02 Jan", "13 Jan"]


def test_a_short_year_that_may_come_first_is_refused(write, read):
    write(HEADER, *on_dates(["24/01/13", "24/01/14"]))
    with pytest.raises(InputError, match="--date-order"):
        read()
    assert days(read(date_order="ymd")) == ["13 Jan", "14 Jan"]


def test_a_column_named_utc_is_not_local(write, read):
    write("driver,time_utc,lat,lon,status", *on_dates(["2024-01-13"]))
    assert read()["time"][0] == 1705140000


def test_unreadable_times_are_refused(write, read):
    write(HEADER, "A,10h00 on 13|01|2024,37.771,-122.411,1")
    with pytest.raises(InputError, match="--time-format"):
        read()
    assert days(read(time_format="%Hh%M on %d|%m|%Y")) == ["13 Jan"]


@pytest.mark.parametrize(
    ("name", "value", "metres"),
    [
        ("trip_miles", "2", 3218.688),
        ("Distance (km)", "2", 2000),
        ("distance", "1.8", 2896.8192),
        ("distance", "2.9", 2900),
        ("distance", '"2,900"', 2900),
        ("distance", "2.9 km", 2900),
    ],
)
def test_distances_become_metres(write, read, name, value, metres):
    write(f"{TRIPS},{name}", f"1700000000,37.771,-122.411,1700000600,37.791,-122.411,{value}")
    assert read()["distance_m"][0] == pytest.approx(metres)
