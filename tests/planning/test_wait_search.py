"""The planner's formulas on a line of areas, two minutes apart, that share no passengers."""

import numpy as np
import pytest

from hailmap.planning import heap, wait_search
from hailmap.planning.search_tables import Asks, Cabs, Network, Outlook, Plans
from hailmap.planning.wait_search import crowd, fares_won

LONE_SHARE = 1 / 1.02


def line(chance, cabs=1, top=3, apart_min=0.0, function=wait_search.plan_all.function, **outlook):
    """Plans from area 0. `chance` is that of a lone cab."""
    size = len(chance)
    area, zeros = np.arange(size), np.zeros(size)
    to = np.array([n for a in area for n in (a - 1, a + 1) if 0 <= n < size])
    first = np.minimum(np.maximum(2 * np.arange(size + 1) - 1, 0), len(to)).astype(np.int32)
    own = np.arange(size + 1, dtype=np.int32)
    in_queue = np.outer(outlook.get("queue_min", zeros) > 0, [0.5, 1.5])
    network = Network(
        600.0 * area + 0j, 300.0, first, to, np.full(len(to), 2.0), 2.0,
        own, own[:-1].copy(), np.ones(size), np.ones(size, bool), in_queue,
    )  # fmt: skip
    usual = Outlook(
        np.array(chance) / LONE_SHARE, zeros, zeros, 0.0, zeros, zeros, zeros, zeros, 1.0, 0.0, 10.0
    )
    state = Cabs(np.full(cabs, -1), np.full(cabs, -1), *np.zeros((3, cabs)))
    nothing = np.zeros((cabs, 0), int)
    asks = Asks(
        np.arange(cabs),
        apart_min * np.arange(cabs),
        np.zeros(cabs, complex),
        np.zeros(cabs, int),
        np.zeros(cabs),
        np.inf,
        nothing,
    )
    figures = [np.full((cabs, top), np.inf) for _ in range(5)]
    plans = Plans(np.full((cabs, top), -1), *figures, np.full((cabs, top, 4), -1, np.int32))
    function(network, usual._replace(**outlook), state, asks, plans)
    return plans


def test_the_manuals_example_of_a_share():
    assert fares_won(0.6, 1, crowd(2)) == pytest.approx(0.217, abs=0.001)


def test_with_no_fares_on_the_way_the_wait_is_the_drive_and_the_stay():
    plans = line([1e-6, 1e-6, 0.2], top=1)
    # Only the last road meets any: 0.1 a minute for 2 minutes.
    vacant = np.exp(-0.2)
    assert plans.area.item() == 2
    assert plans.drive_min.item() == 4
    assert plans.wait_min.item() == pytest.approx(2 + (1 - vacant) / 0.1 + vacant * 5, rel=1e-4)
    assert plans.low_min.item() == pytest.approx(2 + 2 * 0.1 / (1 - vacant), rel=1e-3)
    assert plans.high_min.item() == pytest.approx(4 + 5 * np.log(vacant / 0.1), rel=1e-4)


def test_where_all_is_alike_the_cab_stays():
    plans = line([0.1, 0.1, 0.1])
    assert plans.area.tolist() == [[0, 1, 2]]
    assert plans.wait_min[0] == pytest.approx([10] * 3)
    assert plans.high_min[0] == pytest.approx([10 * np.log(10)] * 3)


@pytest.mark.parametrize(("there", "first"), [(0.103, 0), (0.11, 1)])
def test_a_cab_moves_only_if_that_clearly_pays(there, first):
    assert line([0.1, there], top=1).area.item() == first


def test_it_looks_as_far_as_pays():
    plans = line([1e-4] * 400 + [0.5], top=1, onward_min=2.0 * np.arange(401)[::-1] + 2)
    assert (plans.area.item(), plans.drive_min.item()) == (400, 800)


def test_each_advice_counts_against_the_next_cab():
    plans = line([0.1], cabs=2, top=1)
    rivals = wait_search.AT_TARGET + wait_search.AT_POSITION
    assert plans.wait_min[:, 0] == pytest.approx([10, 1 / fares_won(0.102, 1, crowd(rivals))])


def test_a_toll_sends_a_cab_to_passengers_that_nobody_serves():
    assert line([0.5, 0.1], cabs=2, top=1).area[:, 0].tolist() == [0, 0]
    assert line([0.5, 0.1], cabs=2, top=1, toll_min=50.0).area[:, 0].tolist() == [0, 1]


def test_in_a_queue_each_cab_ahead_adds_a_departure():
    plans = line([1e-6], cabs=3, top=1, queue_min=np.array([40.0]), min_a_cab=np.array([2.0]))
    assert plans.wait_min[:, 0].tolist() == [40, 42, 44]
    assert (plans.low_min[0, 0], plans.high_min[0, 0]) == (20, 60)


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_search_gives_the_interpreted_plans(seed):
    chance = np.random.default_rng(seed).gamma(1, 0.1, 30)
    plain, compiled = (
        line(chance, cabs=20, function=function, toll_min=3.0)
        for function in (wait_search.plan_all.function, wait_search.plan_all.compiled)
    )
    for expected, found in zip(plain, compiled, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(("apart_min", "weight"), [(2, np.exp(-0.2)), (5, np.exp(-2)), (9, 0)])
def test_advice_fades_between_the_cabs_of_one_round(apart_min, weight):
    # The first cab is promised 10 minutes, and is to ask again after 3.
    plans = line([0.1], cabs=2, top=1, apart_min=float(apart_min))
    rivals = weight * (wait_search.AT_TARGET + wait_search.AT_POSITION)
    assert plans.wait_min[1, 0] == pytest.approx(1 / fares_won(0.102, 1, crowd(rivals)))


def test_the_heap_gives_its_entries_in_order():
    rng, entries, size, held = np.random.default_rng(0), np.zeros(200, heap.ENTRY), 0, []
    for priority in rng.integers(20, size=200).tolist():
        size, held = heap.push(entries, size, priority, priority), sorted([*held, priority])
        if rng.random() < 0.4:
            assert entries[0].tolist() == (held[0], held.pop(0))
            size = heap.pop(entries, size)
    assert size == len(held)
