"""The judge of held-out rates: one more cab finds fares as fast as cabs did on the later days."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints, Positions
from hailmap.evaluation.policies.driving import LONGEST_MIN
from hailmap.evaluation.policies.pace import Pace
from hailmap.evaluation.policies.tracks import MINUTE_S, Tracks
from hailmap.geo.clock import Clock
from hailmap.geo.plane import as_xy
from hailmap.geo.slots import SLOTS

WINDOW_M = 170
"""The radius of the window, which slides to wherever the cab is."""
PRIOR_MIN = 10
STEPS = 10
"""The drive is judged at so many places."""
SNAP_M = 30
"""Positions are rounded to this, so that windows that are nearly the same are counted once."""


class HeldOutRates:
    """Pick-ups a vacant minute in a sliding window. It uses no model's areas or estimates."""

    def __init__(self, tracks: Tracks, clock: Clock, pace: Pace) -> None:
        self.tracks, self.clock, self.pace = tracks, clock, pace

    def expected_min(self, search: Ints, target: Positions) -> Floats:
        """The minutes to a fare, up to `LONGEST_MIN`, driving straight to `target` and staying."""
        start, start_s = self.tracks.start[search], self.tracks.start_s[search]
        slot, pace = self.clock.slot(start_s), self.pace.at((start + target) / 2, start_s)
        drive_min = np.minimum(np.abs(target - start) / pace, LONGEST_MIN)
        share = np.append((np.arange(STEPS) + 0.5) / STEPS, 1)
        places = start[:, None] + share * (target - start)[:, None]
        rate = self.rate(places.ravel(), slot.repeat(STEPS + 1)).reshape(places.shape)
        minutes = np.column_stack([*[drive_min / STEPS] * STEPS, LONGEST_MIN - drive_min])
        fares_met = rate * minutes
        still_vacant = np.exp(fares_met - fares_met.cumsum(1))
        return (still_vacant * -np.expm1(-fares_met) / rate).sum(1)

    def rate(self, places: Positions, slot: Ints) -> Floats:
        """The rate around each place in a slot, shrunk to the window's rate over all slots."""
        (fare_at, fare_slot), (minute_at, minute_slot) = self._fares, self._minutes
        overall = len(fare_at) / len(minute_at)
        prior_fares = PRIOR_MIN * overall
        all_day = (_count(fare_at, places) + prior_fares) / (_count(minute_at, places) + PRIOR_MIN)
        of_slot = (np.bincount(fare_slot, minlength=SLOTS) + prior_fares) / (
            np.bincount(minute_slot, minlength=SLOTS) + PRIOR_MIN
        )
        rate = all_day * of_slot[slot] / overall
        for one in np.unique(slot):
            rows = slot == one
            fares = _count(fare_at[fare_slot == one], places[rows])
            minutes = _count(minute_at[minute_slot == one], places[rows])
            rate[rows] = (fares + PRIOR_MIN * rate[rows]) / (minutes + PRIOR_MIN)
        return rate

    @cached_property
    def _fares(self) -> tuple[Positions, Ints]:
        return self.tracks.end, self.clock.slot(self.tracks.end_s)

    @cached_property
    def _minutes(self) -> tuple[Positions, Ints]:
        """Where the vacant cabs were at each full minute of the clock, and in which slot."""
        tracks = self.tracks
        first = tracks.start_s // MINUTE_S + 1
        count = tracks.end_s // MINUTE_S + 1 - first
        search = np.repeat(np.arange(len(tracks)), count)
        minute = first[search] + np.arange(len(search)) - (np.cumsum(count) - count)[search]
        return tracks.at(search, minute * MINUTE_S), self.clock.slot(minute * MINUTE_S)


def _count(things: Positions, places: Positions) -> Ints:
    """How many things lie within the window around each place."""
    distinct, which = np.unique(np.round(places / SNAP_M), return_inverse=True)
    tree = KDTree(as_xy(things), balanced_tree=False)
    return tree.query_ball_point(as_xy(distinct * SNAP_M), WINDOW_M, return_length=True)[which]
