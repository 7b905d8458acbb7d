"""Faults that show only in a device's rows as a whole, planted in the generated city."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars import col
from typer.testing import CliRunner

import hailmap
from hailmap.cli.app import app
from hailmap.demo.generate import generate
from hailmap.geo.datums import DATUMS, to_wgs84
from hailmap.trips.rounding import coarse_decimals
from hailmap.trips.tally import account

QUICK = {"method": "history", "point_method": "Top-k"}
FLIPPED = 1 - col("occupied")
DAY = col("time").dt.date().rank("dense")


@pytest.fixture(scope="module")
def fixes():
    return generate(cabs=16, days=3).fixes


@pytest.fixture(scope="module")
def clean(fixes):
    return hailmap.extract_trips(fixes)


def changed(rows, where, **values):
    return rows.with_columns(
        pl.when(where).then(value).otherwise(name).alias(name) for name, value in values.items()
    )


def cabs(*numbers):
    return col("driver").is_in([f"cab{number:02}" for number in numbers])


def test_a_sound_fleet_has_no_faulty_device(clean):
    assert clean.tally.devices == {}
    assert clean.tally.faster["occupied"] > 5 * clean.tally.faster["vacant"] > 0


def test_an_inverted_status_is_refused_and_both_ways_out_work(fixes, clean, tmp_path):
    inverted = fixes.with_columns(occupied=FLIPPED)
    for run in (hailmap.extract_trips, hailmap.build, lambda x: hailmap.prepare(x, tmp_path)):
        with pytest.raises(hailmap.InputError, match=r"inverted.*--occupied 0.*--trust-status"):
            run(inverted)
    assert not list(tmp_path.glob("*.json"))
    assert "inverted" in hailmap.inspect(inverted).refusal
    assert hailmap.extract_trips(inverted, occupied=0, vacant=1).trips.equals(clean.trips)
    assert hailmap.extract_trips(inverted, trust_status=True).trips.height > 500


def test_an_inverted_day_is_not_added_to_sound_ones(fixes, tmp_path):
    hailmap.prepare(fixes.filter(DAY <= 2), tmp_path)
    with pytest.raises(hailmap.InputError, match="inverted"):
        hailmap.prepare(fixes.filter(DAY > 2).with_columns(occupied=FLIPPED), tmp_path)
    assert hailmap.prepare(fixes.filter(DAY > 2), tmp_path).devices == {}


@pytest.mark.parametrize("seed", range(5))
def test_slices_of_a_sound_fleet_have_no_faulty_device(fixes, seed):
    rng = np.random.default_rng(seed)
    start = fixes["time"].min() + timedelta(days=int(rng.integers(3)), hours=3)
    stop = start + timedelta(hours=int(rng.integers(3, 12)))
    some = fixes.filter(col("time").is_between(start, stop), cabs(*rng.integers(1, 17, 6)))
    found = hailmap.inspect(some)
    assert (found.tally.devices, found.refusal) == ({}, None)


@pytest.mark.parametrize(
    ("reason", "values"),
    [
        ("inverted status", {"occupied": FLIPPED}),
        ("rounded positions", {"lat": col("lat").round(2), "lon": col("lon").round(2)}),
        ("status never changes", {"occupied": 0}),
        ("status never changes", {"occupied": 1}),
        (
            "frozen position and status",
            {"occupied": 0, "lat": col("lat").median(), "lon": col("lon").median()},
        ),
    ],
)
def test_one_faulty_device_is_set_aside(fixes, clean, reason, values):
    found = hailmap.extract_trips(changed(fixes, cabs(2), **values))
    assert found.tally.devices == {reason: {"cab02"}}
    assert found.tally.rejected[reason] == pytest.approx(fixes.filter(cabs(2)).height, rel=0.02)
    assert found.trips.equals(clean.trips.filter(~cabs(2)))


def test_a_day_without_fares_or_a_few_fixes_are_no_fault(fixes):
    idle = changed(fixes, cabs(2) & (DAY == 2) | cabs(3), occupied=0)
    idle = idle.filter(~cabs(3) | (pl.int_range(pl.len()).over("driver") < 100))
    assert hailmap.extract_trips(idle).tally.devices == {}


def test_a_placeholder_id_gives_no_trips_and_is_named_but_not_stored(
    fixes, clean, tmp_path, caplog
):
    eight = cabs(*range(1, 9))
    shared = changed(fixes, eight, driver=pl.lit("placeholder"))
    assert hailmap.extract_trips(shared).trips.equals(clean.trips.filter(~eight))
    assert caplog.messages == ["Faulty devices, shared ID: 'placeholder'"]

    model = hailmap.build(shared, **QUICK)
    model.save(tmp_path / "city.hailmap")
    assert "Faulty devices: 1 shared ID" in model.described()
    assert b"placeholder" not in (tmp_path / "city.hailmap").read_bytes()

    shared.write_parquet(tmp_path / "fixes.parquet")
    printed = CliRunner().invoke(app, ["inspect", str(tmp_path / "fixes.parquet")]).output
    assert "Faulty devices, shared ID: 'placeholder'" in printed


def test_overlapping_trip_records_stay_as_trips_but_give_no_searches(clean):
    three = cabs(1, 2, 3)
    found = hailmap.extract_trips(changed(clean.trips, three, driver=pl.lit("0")))
    assert found.trips.height == clean.trips.height
    assert found.searches.equals(hailmap.extract_trips(clean.trips).searches.filter(~three))
    assert found.tally.devices == {"overlapping trips": {"0"}}


def test_a_gap_inside_a_longer_trip_is_no_search():
    minutes = pl.DataFrame({"start": [0, 5, 30, 70], "end": [50, 10, 60, 80]})
    time = (1_716_000_000 + 60 * col(name) for name in ("start", "end"))
    trips = minutes.select(
        **dict(zip(["start_time", "end_time"], time, strict=True)),
        driver=pl.lit("a"),
        start_lat=37.7712,
        start_lon=-122.4123,
        end_lat=37.7812,
        end_lon=-122.4223,
    )
    searches = hailmap.extract_trips(trips).searches
    assert (searches["end_time"] - searches["start_time"]).to_list() == [timedelta(minutes=10)]


@pytest.mark.parametrize("share", [0.5, 0.2])
def test_a_sample_of_trips_gives_no_searches(clean, share):
    sample = clean.trips.sample(fraction=share, seed=0)
    found = hailmap.extract_trips(sample)
    assert (found.trips.height, found.searches.height) == (sample.height, 0)
    assert "look like a sample" in account(found.tally.summary())[-1]
    trusted = hailmap.extract_trips(sample, trust_gaps=True)
    assert found.tally.stretches["gap in sampled trips"] == trusted.searches.height > 50


def test_cabs_that_drive_back_to_their_stand_are_no_sample():
    start = 1_716_000_000 + 2401 * pl.int_range(50, eager=True)
    ends = {"start_lat": 37.7712, "start_lon": -122.4123, "end_lat": 37.8012, "end_lon": -122.4223}
    trips = pl.DataFrame({"driver": "a", "start_time": start, "end_time": start + 600, **ends})
    assert hailmap.extract_trips(trips).searches.height == 49


@pytest.mark.parametrize("datum", DATUMS)
@pytest.mark.parametrize(("decimals", "found"), [(2, 2), (3, 3), (4, None), (5, None)])
def test_rounding_is_found_in_any_datum(datum, decimals, found):
    degrees = np.random.default_rng(0).normal([30.66, 104.06], 0.03, (2000, 2)).round(decimals)
    lat, lon = to_wgs84(*degrees.T, datum)
    assert coarse_decimals(pl.DataFrame({"start_lat": lat, "start_lon": lon})) == found


def test_rounded_positions_are_refused_or_give_no_points(fixes, clean):
    with pytest.raises(hailmap.InputError, match="rounded to 2 decimals"):
        hailmap.extract_trips(fixes.with_columns(col("lat", "lon").round(2)))
    records = clean.trips.with_columns(col("^.*_l(at|on)$").round(2))
    with pytest.raises(hailmap.InputError, match=r"wrong areas.*--cell-m 2224"):
        hailmap.build(records, **QUICK)
    assert hailmap.build(records, cell_m=2224, **QUICK).summary()["points"] == 0
    model = hailmap.build(fixes.with_columns(col("lat", "lon").round(3)), **QUICK)
    assert model.summary()["points"] == 0
