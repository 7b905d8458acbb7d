import numpy as np
import pytest
from hand_tracks import CLOCK, even_pace, tracks

from hailmap.evaluation.policies.followers import followers
from hailmap.evaluation.policies.held_out_rates import HeldOutRates


def test_followers_are_the_quarter_nearest_the_advice():
    # Eight peers leave one corner. After 3 minutes cab n is n * 100 m east, and it then searches
    # for 10 - n more. A ninth has its fare too soon to count.
    peers = [(f"cab{n}", n, [0, 0, 0] + [100 * n] * (11 - n)) for n in range(8)]
    real = tracks(*peers, ("quick", 0, [0, 700, 700]))
    own, usual = followers(real, CLOCK, np.full(9, 1000 + 0j))
    assert sorted(real.driver[own > 0]) == ["cab6", "cab7"]
    assert (own.sum(), usual.sum()) == (4 + 3, 2 * 6.5)


def test_seven_peers_are_too_few():
    real = tracks(*((f"cab{n}", n, [0, 0, 0] + [100 * n] * 5) for n in range(7)))
    assert not followers(real, CLOCK, np.full(7, 1000 + 0j))[0].any()


def test_held_out_rates_give_the_hand_worked_wait():
    # 500 cabs wait 5 minutes at 0 m, and 500 wait 20 minutes at 3,000 m. All else has 1 / 12.5.
    real = tracks(*[("quick", 0, [0] * 6), ("slow", 0, [3000] * 21)] * 500)
    judge = HeldOutRates(real, CLOCK, even_pace(300))
    quick, slow = np.array([0]), np.array([999])
    assert judge.expected_min(quick, np.array([0j])) == pytest.approx(5, rel=0.01)
    assert judge.expected_min(slow, np.array([3000 + 0j])) == pytest.approx(
        20 * (1 - np.exp(-3)), rel=0.01
    )
    # The drive: a minute at 1/20, eight at 1/12.5, and then the quick place.
    vacant = np.exp([-1 / 20, -1 / 20 - 8 / 12.5])
    minutes = 20 * (1 - vacant[0]) + 12.5 * (vacant[0] - vacant[1]) + 5 * vacant[1]
    assert judge.expected_min(slow, np.array([0j])) == pytest.approx(minutes, rel=0.01)


def test_the_window_slides_with_the_cab():
    real = tracks(*[("quick", 0, [0] * 6), ("slow", 0, [3000] * 21)] * 500)
    places = 130 * np.exp(2j * np.pi * np.arange(12) / 12)
    rates = HeldOutRates(real, CLOCK, even_pace(1)).rate(places, np.full(12, 12))
    assert rates == pytest.approx(0.2, rel=0.01)
