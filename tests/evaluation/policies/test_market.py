from dataclasses import replace

import numpy as np
import pytest
from hand_tracks import CLOCK, NOON_S, PLANE, even_pace, tracks, wandering

import hailmap
from hailmap.evaluation.policies.baselines import Stay
from hailmap.evaluation.policies.driving import Following, Habit
from hailmap.evaluation.policies.market import NO_FARE, Market
from hailmap.evaluation.policies.pace import Pace
from hailmap.evaluation.policies.weights import Weights, fit_weights

PACE = even_pace(250)
WEIGHTS = Weights(np.array([0, 1000.0]), np.log([1, 0.25]), nobody=0.25)
"""1 at the passenger, 0.5 at 500 m, 0.25 at 1,000 m, and 0 beyond."""


class GoTo:
    def __init__(self, at, via=None):
        self.at, self.via = at, via

    def advise(self, cabs, fleet):
        routes = self.via and [np.column_stack(PLANE.degrees([self.via]))] * len(cabs.time)
        return hailmap.Destinations(*PLANE.degrees(self.at), 60, wait_min=7, routes=routes)


def following(policy):
    return Following(policy, PLANE, PACE)


def three_cabs(lots):
    """Passengers come at minute 4 at 0 m, minute 6 at 1,000 m, and minute 8 at 500 m.

    A is replaced. B stands at 1,000 m, and C at 500 m from minute 5.
    """
    real = tracks(("A", 0, [0] * 5), ("B", 0, [1000] * 7), ("C", 5, [500] * 4))
    market = Market.of(real, PLANE, WEIGHTS, real.driver == "A", seed=0)
    return replace(market, lots=np.array(lots))


def test_the_real_cabs_weigh_by_their_distance():
    # Nobody 0.25, and: B at 1,000 m; B at 0 m and C at 500 m; C at 0 m.
    assert three_cabs([0] * 3).rival_weight == pytest.approx([0.5, 1.75, 1.25])


@pytest.mark.parametrize(
    ("lots", "passenger", "search_min", "empty_km"),
    [
        # A drives to 750 m at 250 m a minute. Two minutes before the first passenger it is at
        # 500 m: weight 0.5 against 0.5, so lots under 1/2 win. It then drives those 500 m back.
        ([0.49, 0, 0], 0, 4, 1.0),
        # For the other two it is 250 m off: weight 0.707, against 1.75 and then 1.25.
        ([0.51, 0.28, 0], 1, 6, 1.0),
        ([0.51, 0.29, 0.36], 2, 8, 1.0),
        ([0.51, 0.29, 0.37], NO_FARE, 60, 0.75),
    ],
)
def test_a_market_of_three_cabs_gives_the_hand_worked_result(lots, passenger, search_min, empty_km):
    (row,) = three_cabs(lots).run(following(GoTo(750))).rows(named=True)
    assert (row["passenger"], row["search_min"], row["promised_min"]) == (passenger, search_min, 7)
    assert row["empty_km"] == pytest.approx(empty_km, abs=1e-3)


def test_the_pace_is_that_of_real_cabs_in_the_same_place():
    town = [("town", n, 200 * np.arange(6)) for n in range(90)]
    motorway = [("motorway", n, 9000j + 1100 * np.arange(6)) for n in range(30)]
    circling = [("circling", n, [0, 400] * 4) for n in range(200)]
    pace = Pace.of(tracks(*town, *motorway, *circling), CLOCK, tracked=True)
    places = np.array([100, 1100 + 9000j, -50_000])
    assert pace.at(places, np.full(3, NOON_S)) == pytest.approx([200, 1100, 200])


def test_a_cab_drives_its_route():
    outcome = three_cabs([1, 1, 1]).run(following(GoTo(800, via=400 + 300j)))
    assert outcome["empty_km"].item() == pytest.approx(1.0, abs=1e-3)


def test_a_policy_sees_the_fleet_as_it_was_and_no_future():
    seen = {}

    class Watching:
        def advise(self, cabs, fleet):
            vacant = fleet.vacant(cabs.time[0])
            east_m = PLANE.metres(vacant["lat"], vacant["lon"]).real
            seen[(cabs.time[0] - NOON_S) // 60] = sorted(east_m.round())
            return hailmap.Destinations(np.nan, np.nan, ask_again_min=1)

    three_cabs([1, 1, 1]).run(following(Watching()))
    assert [seen[n] for n in (4, 5, 7, 9)] == [[0, 1000], [0, 500, 1000], [0, 500], [0]]
    three_cabs([1, 1, 1]).run(following(Watching()), feed=False)
    assert seen[5] == [0]


def test_over_a_whole_shift_a_cab_goes_on_from_its_own_passenger():
    real = tracks(("A", 0, [0] * 3), ("A", 12, [5000] * 9), ("B", 0, [0] * 16))
    market = Market.of(real, PLANE, WEIGHTS, real.driver == "A", seed=0)
    outcome = replace(market, lots=np.zeros(3)).run(following(Stay()), whole_shifts=True)
    # Its first fare leaves it at 0 m in minute 12, where it gets B's passenger in minute 15.
    assert outcome["passenger", "search_min"].rows() == [(0, 2), (1, 3)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("share", [0.3, 1])
def test_no_passenger_is_served_twice_and_the_minutes_add_up(seed, share):
    real = wandering(seed)
    replaced = np.random.default_rng(seed).random(len(real)) < share
    market = Market.of(real, PLANE, WEIGHTS, replaced, seed)
    for driving in following(GoTo(500)), Habit(wandering(99), CLOCK, PACE, seed):
        outcome = market.run(driving)
        assert outcome["search"].to_list() == np.flatnonzero(replaced).tolist()
        served = outcome.filter(outcome["passenger"] != NO_FARE)
        assert served["passenger"].is_unique().all()
        waited_s = real.end_s[served["passenger"]] - real.start_s[served["search"]]
        assert (waited_s > 0).all()
        unserved = outcome.height - served.height
        assert outcome["search_min"].sum() == pytest.approx(waited_s.sum() / 60 + 60 * unserved)
        assert outcome["search_min"].max() <= 60


def test_the_logit_recovers_planted_weights():
    rng, searches = np.random.default_rng(0), []
    # Groups of four cabs stand apart in time. The winner's search ends first, at 0 m.
    for group in range(4000):
        metres = rng.uniform(80, 1100, 4)
        weight = np.exp(-metres / 300)
        winner = rng.choice(4, p=weight / weight.sum())
        for cab, away in enumerate(metres):
            path = [away] * 3 + [0] if cab == winner else [away] * 5 + [1e5 * (cab + 1)]
            searches.append((f"cab{cab}", 10 * group, path))
    weights = fit_weights(tracks(*searches))
    found = weights.of(np.array([325, 500, 700, 950.0])) / weights.of(np.array([165.0]))
    assert found == pytest.approx(np.exp(-np.array([160, 335, 535, 785]) / 300), rel=0.15)


@pytest.mark.parametrize(
    "answer",
    [None, (0, 0), hailmap.Destinations(200, 0), hailmap.Destinations(np.zeros(3), np.zeros(3))],
)
def test_an_unusable_answer_is_named(answer):
    class Broken:
        def advise(self, cabs, fleet):
            return answer

    with pytest.raises(hailmap.InputError, match=r"Broken\.advise gave no usable answer"):
        three_cabs([0] * 3).run(following(Broken()))
