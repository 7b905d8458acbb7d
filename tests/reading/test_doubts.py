"""Guessed layouts are checked against the data, and one refusal names all that is open."""

import re

import numpy as np
import pytest

import hailmap
from hailmap.errors import InputError

T0 = 1_700_000_000
TRIP = "start_time,start_lat,start_lon,end_time,end_lat,end_lon"


@pytest.fixture
def refusal(read):
    def refusal(**options):
        with pytest.raises(InputError) as raised:
            read(**options)
        return str(raised.value)

    return refusal


def offered(message):
    """The options that a refusal offers, as keywords."""
    options = re.search(r"Give (--.*?) if that is right", message)[1]
    pairs = re.findall(r"--([a-z-]+) ?([^ ]*)", options)
    return {name.replace("-", "_"): value or True for name, value in pairs}


def track(count, start_s=T0, lat=37.771):
    """The time, latitude and longitude of a cab that drives north."""
    return [f"{start_s + 30 * n},{lat + n / 500:.5f},-122.411" for n in range(count)]


def trip(number, minutes=10):
    start_s = T0 + 420 * number
    return f"{start_s},37.771,-122.411,{start_s + 60 * minutes},37.791,-122.421"


def test_one_refusal_names_every_option(write, read, refusal):
    rows = (
        f"W{n % 2},01/02/2024 10:{n:02},{n * 7},41.38{n:02},2.17{n:02},{n // 5}" for n in range(15)
    )
    write("qa,time,qb,qc,qd,qe", *rows)
    message = refusal()
    assert "--date-order" in message
    options = offered(message)
    assert options == {
        "columns": "lat=4,lon=5,occupied=6,driver=1",
        "vacant": "0",
        "occupied": "1",
        "off": "2",
    }
    assert read(**options, date_order="dmy").row(14)[:5] == ("W0", 1706778840, 41.3814, 2.1714, 3)


def test_the_offer_repeats_the_columns_that_were_given(write, refusal):
    write("qa,qb,lat,lon,status", *(f"A,{fix},1" for fix in track(3)))
    assert offered(refusal(columns="time=qb")) == {"columns": "time=qb,driver=1"}


def test_missing_roles_are_offered_by_name_and_value(write, refusal):
    write("driver,time,qa,qb,qc,status", f"A,{T0},17,-122411000,37771000,1")
    assert offered(refusal())["columns"] == "lat=5,lon=4"


@pytest.mark.parametrize("seed", range(3))
def test_the_status_is_offered_wherever_it_lies(write, refusal, seed):
    rng = np.random.default_rng(seed)
    spare = [rng.integers(0, 60, 90), rng.integers(0, 8, 90) * 45, np.repeat([4, 7, 4], 30)]
    order = rng.permutation(3)
    cells = (",".join(map(str, row)) for row in np.array(spare)[order].T)
    write(*(f"A,{fix},{more}" for fix, more in zip(track(90), cells, strict=True)))
    assert offered(refusal())["columns"] == f"occupied={5 + list(order).index(2)}"


def test_cabs_that_never_change_their_status_do_not_mislead(write, read, refusal):
    cabs = {"7": ("01" * 10, "3" * 20), "80": (range(20), "2" * 20), "900": (range(20), "0011" * 5)}
    for cab, columns in cabs.items():
        rows = zip(track(20), *columns, strict=True)
        write(*(f"{cab},{fix},{speed},{status}" for fix, speed, status in rows), name=cab)
    options = offered(refusal())
    assert options == {"columns": "occupied=6", "vacant": "0", "occupied": "1", "off": "2,3"}
    assert read(**options)["status"].to_list() == [3] * 40 + [0, 0, 1, 1] * 5


def test_one_of_a_devices_signals_may_mean_vacant(write, read, refusal):
    write(*(f"A,1,{fix},{n % 2},1" for n, fix in enumerate(track(4))))
    assert "give vacant=6" in refusal()
    assert read(columns="vacant=6")["status"].to_list() == [1, 0, 1, 0]


def test_a_lamp_is_offered_as_vacant(write, refusal):
    write("driver,time,lat,lon,qq_lamp", *(f"A,{fix},{n % 2}" for n, fix in enumerate(track(4))))
    assert offered(refusal()) == {"columns": "vacant=5"}


@pytest.mark.parametrize(
    ("names", "scale", "options"),
    [
        ("latE7,lonE7", 1e7, {"columns": "lat=3,lon=4"}),
        ("lat,lon", 1e6, {}),
        ("lat,lon", 3.6e6, {"degree_scale": 3.6e6}),
    ],
)
def test_multiples_of_degrees(write, read, names, scale, options):
    write(f"driver,time,{names},status", f"A,{T0},{37.771 * scale:.0f},{-122.411 * scale:.0f},1")
    assert read(**options).row(0)[2:4] == pytest.approx((37.771, -122.411))


def test_a_scale_that_fits_two_places_is_refused(write, read, refusal):
    write("driver,time,lat,lon,status", f"A,{T0},39910000,116400000,1")
    assert read(**offered(refusal())).row(0)[2:4] == pytest.approx((39.91, 116.4))


@pytest.mark.parametrize(
    ("names", "time", "cells", "options", "position"),
    [
        ("lat,lon", T0, "-73.985,40.758", {}, (40.758, -73.985)),
        ("lat,lon", T0, "-0.128,51.507", {}, (51.507, -0.128)),
        ("position", T0, "POINT(38.722 -9.139)", {"timezone": "Europe/Madrid"}, (38.722, -9.139)),
        ("position", "2024-01-13 10:00+01:00", "POINT(52.520 13.405)", {}, (52.52, 13.405)),
    ],
)
def test_swapped_axes_are_refused(write, read, refusal, names, time, cells, options, position):
    write(f"driver,time,{names},status", f"A,{time},{cells},1")
    assert read(**options, **offered(refusal(**options))).row(0)[2:4] == position


def test_axes_that_the_user_confirms_are_kept(write, read):
    write("driver,time,lat,lon,status", f"A,{T0},-0.128,51.507,1")
    assert read(columns="lat=3,lon=4")["lat"][0] == -0.128


@pytest.mark.parametrize(
    ("name", "states", "options"),
    [
        ("outcome", ["COMPLETED", "rider_canceled", "Completed"], {}),
        ("qa", ["on trip", "en route", "on trip"], {}),
        ("is_cancelled", ["false", "true", "false"], {}),
        ("qa", ["5", "9", "5"], {"columns": "occupied=qa", "occupied": 5}),
    ],
)
def test_rows_that_are_no_trip_are_counted(write, tmp_path, name, states, options):
    write(f"{TRIP},{name}", *(f"{trip(n)},{state}" for n, state in enumerate(states)))
    found = hailmap.inspect(tmp_path, **options)
    assert (found.trips, found.tally.rejected) == (2, {"marked as no trip": 1})


@pytest.mark.parametrize("states", [["completed", "p2"], ["5", "9"]])
def test_unknown_states_of_trips_are_refused(write, read, refusal, states):
    write(f"{TRIP},status", *(f"{trip(n)},{state}" for n, state in enumerate(states)))
    assert re.search(r"'status'.*--occupied.*occupied=none", refusal())
    assert "is_trip" not in read(columns="occupied=none")


def test_a_spare_column_whose_trips_never_overlap_may_be_the_driver(write, read, refusal):
    write(f"{TRIP},qa,qb", *(f"{trip(n)},{n // 20},K{n % 2}" for n in range(40)))
    assert offered(refusal()) == {"columns": "driver=8"}
    assert set(read(columns="driver=none")["driver"]) == {""}


def test_orders_without_a_driver_are_not_one_cab(write, tmp_path):
    starts = {"a": T0, "b": T0 + 600, "c": T0 + 610, "d": T0 + 620}
    rows = (
        f"{order},{fix}"
        for number, (order, start_s) in enumerate(starts.items())
        for fix in track(11, start_s, 37.7 + number / 50)
    )
    write("order_id,time,lat,lon", *rows)
    trips = hailmap.extract_trips(tmp_path).trips
    assert trips["driver"].to_list() == [""] * 3
    assert trips["distance_m"].to_list() == pytest.approx([2224] * 3, abs=10)


def test_one_cabs_orders_keep_the_files_name_as_their_driver(write, read):
    write("order_id,time,lat,lon", *(f"o{n // 5},{fix}" for n, fix in enumerate(track(20))))
    assert set(read()["driver"]) == {"day"}


def test_each_file_may_be_one_trip(write, refusal, tmp_path):
    for number in range(4):
        write("time,lat,lon", *track(11, T0 + 200 * number), name=f"{number}.csv")
    trips = hailmap.extract_trips(tmp_path, **offered(refusal())).trips
    assert trips["start_time"].dt.epoch("s").sort().to_list() == list(range(T0, T0 + 800, 200))
    assert (trips["end_time"] - trips["start_time"]).dt.total_seconds().unique().item() == 300


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("pickup_time,pickup_lat,pickup_lon", "", (None, None, None)),
        ("pickup_time,lat,lon", "", (None, None, None)),
        ("time,start_lat,start_lon,end_time", f",{T0 + 60}", (T0 + 60, None, None)),
        ("time,start_lat,start_lon,end_lat,end_lon", ",37.8,-122.5", (None, 37.8, -122.5)),
    ],
)
def test_trips_need_no_end(write, read, header, row, end):
    write(header, f"{T0},37.771,-122.411{row}")
    assert read().row(0)[1:7] == (T0, 37.771, -122.411, *end)


def test_columns_that_could_be_the_end_are_not_overlooked(write, read, refusal):
    write("start_time,start_lat,start_lon,qa,qb,qc", trip(0))
    assert offered(refusal()) == {"columns": "end_time=4,end_lat=5,end_lon=6"}
    assert read(columns="end_time=none,end_lat=none").row(0)[4:7] == (None, None, None)


def test_rows_that_cannot_be_a_track_are_offered_as_pickups(write, read, refusal):
    write("time,lat,lon", *(f"{T0 + 20 * n},37.7{n % 3 * 4}1,-122.411" for n in range(12)))
    message = refusal()
    assert "drop-off" in message
    assert read(**offered(message))["start_time"].count() == 12
