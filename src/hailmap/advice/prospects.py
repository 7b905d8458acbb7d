"""What awaits a vacant cab in each area, and on the way there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.roads import Roads, Routes

RANGE = (0.1, 0.9)
LONG_EDGE = 4
"""An edge this many times the usual one is a hop that passes through neither end for long."""


class Moments(NamedTuple):
    """When cabs ask."""

    slot: Ints
    next_slot: Ints
    left_min: Floats
    """Until the slot ends."""

    @classmethod
    def at(cls, clock: Clock, seconds: Ints) -> "Moments":
        local = clock.local(seconds)
        slot, next_slot = clock.slot_at(local + np.array([[0], [HOUR_S]]))
        return cls(slot, next_slot, ((HOUR_S - local % HOUR_S) / 60).astype(np.float32))

    def where(self, rows: Ints) -> "Moments":
        return Moments(self.slot[rows], self.next_slot[rows], self.left_min[rows])


class Plans(NamedTuple):
    """Driving to an area and staying until a fare comes."""

    drive_min: Floats
    arrives: Floats
    """The chance of finding no fare on the way."""
    stay_min: Floats
    wait_min: Floats
    gain: Floats
    """The expected gain of the fare, wherever it is met."""

    def crowded(self, extra_min: Floats) -> "Plans":
        """The same plans with a longer stay."""
        wait = self.wait_min + self.arrives * extra_min
        return self._replace(stay_min=self.stay_min + extra_min, wait_min=wait)

    def quantile_min(self, share: float) -> Floats:
        """By when this share of cabs has a fare, were fares on the way spread evenly."""
        needed, met = -np.log1p(-share), -np.log(np.maximum(self.arrives, 1e-30))
        on_the_way = self.drive_min * needed / np.maximum(met, needed)
        return on_the_way + self.stay_min * np.maximum(needed - met, 0)


@dataclass(frozen=True)
class Prospects:
    """Tables of slots x areas."""

    roads: Roads
    rate: Floats
    """Pick-ups a vacant minute, for a cab passing through."""
    stay_min: Floats
    """The expected minutes to a fare for a cab that is there."""
    gain: Floats
    """What a fare from there takes in, less the worth of its minutes and of the next search's."""
    cabs: Floats
    """The vacant cabs usually there."""
    worth_a_min: Floats
    """By slot: the fleet's takings for each minute of work."""
    basis: str
    """What takings are: see `features.fares`."""
    tracked: bool
    """Whether searches were seen in tracks, or only as gaps between trips."""

    def plans(self, routes: Routes, node: Ints, moments: Moments, access_min: Floats) -> Plans:
        """Cabs x target nodes, for cabs that are `access_min` from the origin."""
        slots, which = np.unique(moments.slot, return_inverse=True)
        area, parent = routes.area[:, None], routes.parent
        drive: Floats = (routes.minutes[:, None] * self.roads.pace[slots]).astype(np.float32)
        rate, gain = self.rate[slots, area], self.gain[slots, area]
        leg_min, pair_rate = drive - drive[parent], rate + rate[parent] + 1e-9
        leg_rate = pair_rate / (
            2 * np.maximum(1, leg_min / (LONG_EDGE * self.roads.usual_edge_min))
        )
        vacant = np.exp(-routes.along(leg_rate * leg_min))
        found = vacant[parent] * -np.expm1(-leg_rate * leg_min)
        leg_gain = (rate * gain + (rate * gain)[parent]) / pair_rate
        way = routes.along(np.stack([found / leg_rate, found * leg_gain], 1))
        drive, arrives, way_min, way_gain, gain = (
            x[node].T[which] for x in (drive, vacant, way[:, 0], way[:, 1], gain)
        )
        drive, target = drive + access_min[:, None], routes.area[node]
        now, then = (self.stay_min[slot[:, None], target] for slot in moments[:2])
        # Waiting has no memory, so a cab still vacant when the hour turns starts afresh.
        stay = now + (then - now) * np.exp(np.minimum(drive - moments.left_min[:, None], 0) / now)
        wait = access_min[:, None] + way_min + arrives * stay
        return Plans(drive, arrives, stay, wait, way_gain + arrives * gain)
