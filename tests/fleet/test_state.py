import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import MEMORY_S, FleetState, Status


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
    fleet.observe(["a", "b"], 0, 0, 1100, [Status.OCCUPIED, Status.VACANT])
    assert fleet.vacant(1100)["row"].tolist() == fleet.rows_of(["b"]).tolist()
    fleet.observe(["a"], 0, 0, 1500, Status.VACANT)
    assert np.isnan(fleet.vacant(1500)["target_lat"]).tolist() == [True, False]


def test_a_silent_cab_drops_out():
    fleet = FleetState()
    fleet.observe(["a"], 0, 0, 1000, Status.VACANT)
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
        fleet.observe([f"cab{n % 3}" for n in fixes], fixes, 0, 100 + fixes, fixes == 10)
    assert sorted(fleet.vacant(110)["lat"]) == [9, 11]
