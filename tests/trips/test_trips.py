import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.reading.formats.write import write_table
from hailmap.trips.engines import partition

START = 1_715_000_000


def trace(flags, step_s=30, step_m=200, driver="A"):
    """A cab heading north with a fix for each flag. A '.' is a fix that was never sent."""
    rows = [
        (driver, START + n * step_s, 41.1 + n * step_m / DEGREE_M, -8.6, int(flag))
        for n, flag in enumerate(flags)
        if flag != "."
    ]
    return pl.DataFrame(rows, ["driver", "time", "lat", "lon", "occupied"], orient="row")


def spans(table, step_s=30):
    times = table.select((pl.col("start_time", "end_time").dt.epoch("s") - START) // step_s)
    return times.rows()


def changed(fixes, row, **values):
    fixes = fixes.clone()
    for name, value in values.items():
        fixes[row, name] = value
    return fixes


def test_trips_and_the_search_between_them():
    found = hailmap.extract_trips(trace("0011110000111100"))
    assert spans(found.trips) == [(2, 6), (10, 14)]
    assert spans(found.searches) == [(6, 10)]
    assert found.trips["distance_m"].to_list() == [800, 800]
    assert found.trips["start_time"].dtype.time_zone == "Europe/Lisbon"


def test_flicker_is_judged_by_duration_not_by_fixes():
    assert spans(hailmap.extract_trips(trace("001110111000100")).trips) == [(2, 9)]
    slow = hailmap.extract_trips(trace("0010100", step_s=120))
    assert spans(slow.trips, 120) == [(2, 3), (4, 5)]
    fast = hailmap.extract_trips(trace("0" + "1" * 30 + "0" * 10 + "1" * 30 + "0", 3, 20))
    assert spans(fast.trips, 3) == [(1, 71)]


def test_nobody_changes_cab_on_a_motorway():
    found = hailmap.extract_trips(trace("011011100", step_s=60, step_m=1600))
    assert spans(found.trips, 60) == [(1, 7)]


def test_a_meter_run_while_parked_is_no_trip():
    fixes = pl.concat([trace("001111100", step_m=1, driver="parked"), trace("0011100")])
    found = hailmap.extract_trips(fixes)
    assert found.trips["driver"].to_list() == ["A"]
    assert found.tally.stretches["meter on while parked"] == 1


def test_silences_cut_trips_and_make_breaks():
    silence = "." * 25
    found = hailmap.extract_trips(trace(f"110011{silence}1100111000{silence}001110"))
    assert spans(found.trips) == [(35, 38), (68, 71)]
    assert spans(found.searches) == [(2, 4), (33, 35)]
    assert found.tally.stretches["break"] == found.tally.stretches["trip cut by a silence"] == 1


def test_a_cab_that_wakes_occupied_where_it_stood_has_queued():
    fixes = trace("011100111100").with_columns(
        time=pl.col("time") + 1800 * (pl.int_range(pl.len()) >= 6)
    )
    found = hailmap.extract_trips(fixes)
    assert found.trips.height == 2
    assert found.searches["queue_s"].to_list() == [1830]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"lat": 0.0, "lon": 0.0}, "impossible position"),
        ({"lat": 91.0}, "impossible position"),
        ({"lat": None}, "unreadable position"),
        ({"lat": -33.9}, "far from the city"),
        ({"lon": -8.5}, "impossible speed"),
        ({"time": START - 400 * 86_400}, "stray date"),
        ({"time": START + 9000 * 86_400}, "impossible date"),
        ({"time": START + 3 * 30}, "duplicate"),
    ],
)
def test_a_bad_row_is_counted_and_does_no_harm(fault, reason):
    found = hailmap.extract_trips(changed(trace("0011111100" + "0" * 30), 4, **fault))
    assert found.tally.rejected == {reason: 1}
    assert (found.tally.rows, found.tally.kept) == (40, 39)
    assert spans(found.trips) == [(2, 8)]
    assert found.trips["distance_m"][0] == 1200


def test_input_without_a_trip_is_refused():
    with pytest.raises(hailmap.InputError, match="no trips found"):
        hailmap.extract_trips(trace("000111"))


@pytest.mark.parametrize("seed", range(3))
def test_trips_do_not_depend_on_order_split_duplicates_or_buckets(seed, tmp_path, monkeypatch):
    fixes = generate(seed, cabs=6, days=1).fixes
    expected = hailmap.extract_trips(fixes)
    mixed = pl.concat([fixes, fixes.sample(500, seed=seed)]).sample(
        fraction=1, shuffle=True, seed=seed
    )
    write_table(mixed[:3000], tmp_path / "a.csv")
    write_table(mixed[3000:], tmp_path / "b.parquet")
    monkeypatch.setattr(partition, "BUCKET_ROWS", 2000)
    found = hailmap.extract_trips(tmp_path)
    assert_frame_equal(found.trips, expected.trips)
    assert_frame_equal(found.searches, expected.searches)
    assert found.tally.rows == mixed.height


@pytest.mark.parametrize("name", ["trips.csv", "trips.parquet"])
def test_written_trips_are_valid_input(name, tmp_path):
    drivers = ["=1+1", "'=x", "007"]
    trips = hailmap.extract_trips(
        pl.concat(trace("00111000111100", driver=d) for d in drivers)
    ).trips
    write_table(trips, tmp_path / name)
    assert b"\n=" not in (tmp_path / name).read_bytes()
    assert_frame_equal(hailmap.extract_trips(tmp_path / name).trips, trips)


def test_a_pandas_frame_gives_the_same_trips():
    fixes = trace("0011110000111100")
    assert_frame_equal(
        hailmap.extract_trips(fixes.to_pandas()).trips, hailmap.extract_trips(fixes).trips
    )


def test_the_generated_fleets_true_trips_are_recovered(generated):
    found, true = hailmap.extract_trips(generated.fixes).trips, generated.trips
    pairs = true.join_asof(
        found.with_columns(pl.col("start_time").cast(true["start_time"].dtype)),
        on="start_time",
        by="driver",
        strategy="nearest",
        tolerance="40s",
        check_sortedness=False,
    )
    off_m = pairs.select(
        distance_m(*map(pl.col, ["start_lat", "start_lon", "start_lat_right", "start_lon_right"]))
    )
    assert np.mean(off_m.to_series().fill_null(1e9).to_numpy() < 50) > 0.93
    assert found.height <= true.height * 1.01
