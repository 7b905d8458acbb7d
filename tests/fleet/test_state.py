import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hailmap
from hailmap.advice.fixes import parse_fixes
from hailmap.demo.generate import generate
from hailmap.features.situation import RECENT_S
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import MEMORY_S, FleetState, Status
from hailmap.geo.holidays import city_clock


def ask(fleet, drivers, time, target=1.0):
    zeros = np.zeros(len(drivers))
    cabs = Queries(zeros, zeros, np.full(len(drivers), time), np.array(drivers, object))
    fleet.record(cabs, Destinations(zeros + target, zeros))


def test_a_cab_that_asks_twice_counts_once():
    fleet = FleetState()
    ask(fleet, ["007", "b", "b"], 1000)
    ask(fleet, ["7"], 1060, target=2.0)
    assert sorted(fleet.vacant(1060)["target_lat"]) == [1.0, 2.0]


def test_cabs_without_an_id_each_count():
    fleet = FleetState()
    ask(fleet, [None, None, ""], 1000)
    assert len(fleet.vacant(1000)) == 3


def test_a_fare_uses_the_advice_up():
    fleet = FleetState()
    ask(fleet, ["a", "b"], 1000)
    fleet.observe(["a", "b"], 1, 0, 1100, [Status.OCCUPIED, Status.VACANT])
    assert fleet.vacant(1100)["row"].tolist() == fleet.rows_of(["b"]).tolist()
    fleet.observe(["a"], 1, 0, 1500, Status.VACANT)
    assert np.isnan(fleet.vacant(1500)["target_lat"]).tolist() == [True, False]


def test_a_silent_cab_drops_out():
    fleet = FleetState()
    fleet.observe(["a"], 1, 0, 1000, Status.VACANT)
    assert len(fleet.vacant(1000 + MEMORY_S + 1)) == 0


def test_memory_follows_the_present_fleet_and_no_wrong_clock_empties_it():
    fleet = FleetState()
    for minute in range(3000):
        ask(fleet, ["wrong clock"], 10**10)
        ask(fleet, [None] * 5, 60 * minute)
    assert len(fleet.vacant(60 * minute)) == 5 * (MEMORY_S // 60 + 1)
    assert len(fleet._cabs) < 1000


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.permutations(range(12)), st.integers(1, 12))
def test_the_order_of_fixes_does_not_matter(order, batch):
    fleet, order = FleetState(), np.array(order)
    for first in range(0, 12, batch):
        fixes = order[first : first + batch]
        fleet.observe([f"cab{n % 3}" for n in fixes], fixes, 1, 100 + fixes, fixes == 10)
    assert sorted(fleet.vacant(110)["lat"]) == [9, 11]


def test_a_bad_fix_is_counted_and_the_rest_are_kept(model):
    good = {"driver": 7, "lat": 1, "lon": 2, "time": "2024-05-28T12:00", "occupied": False}
    faults = [
        {"driver": None},
        {"driver": ["x"]},
        {"lat": "north"},
        {"lat": 0, "lon": 0},
        {"lat": 91},
    ]
    faults += [{"time": "noon"}, {"time": 1716861600_000}, {"occupied": 2}, {"status": "busy"}]
    others = [
        {"driver": "b", "status": "Booked"},
        {"driver": "c", "time": 1716861600, "occupied": "1"},
    ]
    outcomes = model.observe([good, good, "no fix", *(good | change for change in faults + others)])
    assert outcomes == {
        "kept": 3,
        "late or repeated": 1,
        "no driver": 3,
        "impossible position": 3,
        "unreadable time": 2,
        "unreadable status": 2,
    }
    listed = {cab["driver"]: cab["status"] for cab in model.fleet.listing()}
    assert listed == {"7": "vacant", "b": "booked", "c": "occupied"}


@pytest.mark.parametrize("off_s", [-(10**6), 3600, 10**6])
def test_one_wrong_clock_never_moves_the_fleets(off_s):
    fleet, now_s = FleetState(), 10**9
    fleet.observe(["a", "b", "c"], 1, 1, now_s, Status.VACANT)
    fleet.observe(["c"] * 200, 1, 1, now_s + off_s + np.arange(200), Status.VACANT)
    assert fleet.now_s == now_s
    assert fleet.observe(["c"], 2, 2, now_s + 10, Status.VACANT) == {"kept": 1}
    assert len(fleet.listing()) == 3


def test_an_earlier_day_can_be_played_in_after_a_later_one():
    fleet, names = FleetState(), ["a", "b", "c"]
    for now_s in 10**9, 10**9 - 86_400:
        assert fleet.observe(names, 1, 1, now_s, Status.VACANT) == {"kept": 3}
        assert fleet.now_s == fleet.feed_start_s == now_s


def test_old_positions_are_forgotten():
    fleet = FleetState()
    fleet.observe(["gone"], 55, 1, [1000], Status.VACANT)
    fleet.observe(["gone"], 55, 1, [1060], Status.OCCUPIED)
    assert fleet.pickups().tolist() == [[55, 1, 1060]]
    fleet.observe(["a", "b"], 1, 1, 1400, Status.VACANT)
    assert [cab["driver"] for cab in fleet.listing()] == ["a", "b"]
    fleet.observe(["a", "b"], 1, 1, 1061 + MEMORY_S, Status.VACANT)
    assert 55 not in fleet._cabs["lat"]
    fleet.observe(["a", "b"], 1, 1, 1061 + RECENT_S, Status.VACANT)
    assert not len(fleet.pickups())


def test_the_first_promise_of_a_search_is_set_against_its_wait():
    fleet, one = FleetState(), np.ones(1)
    for time, wait_min in (1000, 8), (1180, 3):
        cab = Queries(one, one, np.array([time]), np.array(["a"], object))
        fleet.record(cab, Destinations(one, one, wait_min=wait_min))
    fleet.observe(["a"], 1, 1, 1300, Status.OCCUPIED)
    assert fleet.promises == (1, 8, 5)


@pytest.mark.parametrize("seed", range(3))
def test_the_tracker_finds_the_batchs_pickups(seed):
    fixes = generate(seed, cabs=6, days=1).fixes
    batch = hailmap.extract_trips(fixes).trips["start_time"].dt.epoch("s")
    fleet, found = FleetState(), set()
    for part in fixes.iter_slices(40):
        fleet.observe(*parse_fixes(part.iter_rows(named=True), city_clock("UTC")))
        found |= set(fleet.pickups()[:, 2].astype(int).tolist())
    assert len(found & set(batch)) > 0.97 * max(batch.n_unique(), 0.92 * len(found))
