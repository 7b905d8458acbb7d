import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hailmap.demo.city import AIRPORT, CENTRE, DEPOT, HOTSPOTS, TIMEZONE
from hailmap.demo.generate import generate
from hailmap.errors import InputError
from hailmap.geo.distance import distance_m
from hailmap.geo.timezones import timezone_at
from hailmap.reading.poi_classes import CLASSES, classify

FIX_MIN = 0.5


@pytest.fixture(scope="module")
def week():
    return generate(days=7)


def near(lat, lon, prefix=""):
    return distance_m(pl.col(f"{prefix}lat"), pl.col(f"{prefix}lon"), lat, lon) < 250


def at_peak(spot, prefix=""):
    time = pl.col(f"{prefix}time").dt
    days = {"workday": time.weekday() <= 5, "weekend": time.weekday() > 5, "any": True}
    return time.hour().is_in(spot.hours) & days[spot.day_type]


def test_the_seed_decides_everything():
    first, again, other = (generate(seed, cabs=3, days=1) for seed in (1, 1, 2))
    for table in ("fixes", "pois", "trips"):
        assert_frame_equal(getattr(first, table), getattr(again, table), check_exact=True)
    assert not first.trips.equals(other.trips)


@pytest.mark.parametrize("arguments", [{"seed": -1}, {"cabs": 0}, {"days": 0}])
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        generate(**arguments)


def test_fixes_run_in_local_time_from_monday_to_sunday(week):
    time = week.fixes["time"]
    assert time.dtype.time_zone == TIMEZONE == timezone_at(*CENTRE)
    assert time.is_sorted()
    assert (time[0].isoweekday(), time[-1].isoweekday()) == (1, 7)


@pytest.mark.parametrize(("side", "occupied"), [("start", 1), ("end", 0)])
def test_each_meter_change_has_a_fix(week, side, occupied):
    fixes = week.fixes.filter(occupied=occupied).unique(["driver", "time"])
    found = week.trips.join(fixes, left_on=["driver", f"{side}_time"], right_on=["driver", "time"])
    error_m = distance_m(found["lat"], found["lon"], found[f"{side}_lat"], found[f"{side}_lon"])
    assert found.height == week.trips.height
    assert error_m.quantile(0.99) < 30


def test_fixes_are_slightly_dirty(week):
    flag = pl.col("occupied")
    faults = week.fixes.select(
        duplicate=pl.struct(pl.all()).is_duplicated(),
        zero=pl.col("lat") == 0,
        jump=distance_m(pl.col("lat"), pl.col("lon"), *CENTRE).is_between(10_000, 100_000),
        flicker=((flag != flag.shift()) & (flag != flag.shift(-1))).over("driver"),
    )
    assert all(0 < share < 0.01 for share in faults.mean().row(0))


def test_the_gap_between_fares_is_realistic_with_breaks_included(week):
    gap = pl.col("start_time") - pl.col("end_time").shift().over("driver")
    gap_min = week.trips.select(gap.dt.total_seconds() / 60).to_series()
    assert gap_min.min() > 0
    assert 8 < gap_min.filter(gap_min < 120).mean() < 14


@pytest.mark.parametrize("spot", HOTSPOTS, ids=lambda spot: spot.name)
def test_hotspots_stand_out_at_their_peak(week, spot):
    here, peak = near(spot.lat, spot.lon, "start_"), at_peak(spot, "start_")
    share = dict(week.trips.group_by(peak).agg(here.mean()).rows())
    assert share[True] > 1.5 * share[False]


def test_busy_is_not_quick(week):
    pickups, wait_min = {}, {}
    for spot in HOTSPOTS:
        trips = week.trips.filter(near(spot.lat, spot.lon, "start_"), at_peak(spot, "start_"))
        vacant = week.fixes.filter(near(spot.lat, spot.lon), at_peak(spot), occupied=0)
        pickups[spot], wait_min[spot] = trips.height, FIX_MIN * vacant.height / trips.height
    busiest = max(pickups, key=pickups.get)
    (overlooked,) = (spot for spot in HOTSPOTS if spot.supply == "undersupplied")
    assert busiest.supply == "oversupplied"
    assert wait_min[busiest] > 4 * wait_min[overlooked]


def test_cabs_stand_at_the_depot_without_fares(week):
    assert week.fixes.filter(near(*DEPOT), occupied=0).height > 10_000
    assert week.trips.filter(near(*DEPOT, "start_")).height < 20


def test_airport_fares_are_long(week):
    airport = week.trips.filter(near(*AIRPORT, "start_"))
    assert airport["distance_m"].mean() > 2 * week.trips["distance_m"].mean()


def test_pois_cover_every_class(week):
    assert set(classify(week.pois["category"])) == set(range(len(CLASSES)))
