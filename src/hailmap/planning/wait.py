"""What awaits a vacant cab in each area, and on the way there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.routes import Roads, Routes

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
    gain_min: Floats
    """The expected gain of the fare, wherever it is met, in minutes' worth of takings."""

    def crowded(self, extra_min: Floats) -> "Plans":
        """The same plans with a longer stay."""
        wait = self.wait_min + self.arrives * extra_min
        return self._replace(stay_min=self.stay_min + extra_min, wait_min=wait)

    def quantile_min(self, share: float) -> Floats:
        """By when this share of cabs has a fare, were fares on the way spread evenly."""
        needed, met = -np.log1p(-share), -np.log(np.maximum(self.arrives, 1e-30))
        on_the_way = self.drive_min * needed / np.maximum(met, needed)
        return on_the_way + self.stay_min * np.maximum(needed - met, 0)


class Ways(NamedTuple):
    """Cabs x targets: the part of a plan that depends only on the origin and the slot."""

    drive_min: Floats
    arrives: Floats
    way_min: Floats
    """The expected minutes on the way, which a fare may cut short."""
    gain_min: Floats
    stay_min: Floats
    next_stay_min: Floats

    def plans(self, moments: Moments, access_min: Floats) -> Plans:
        """For cabs that are `access_min` from the origin."""
        access_min, now = access_min[:, None], self.stay_min
        drive = self.drive_min + access_min
        # Waiting has no memory, so a cab still vacant when the hour turns starts afresh.
        lasts = np.exp(np.minimum(drive - moments.left_min[:, None], 0) / now)
        stay = now + (self.next_stay_min - now) * lasts
        wait = access_min + self.way_min + self.arrives * stay
        return Plans(drive, self.arrives, stay, wait, self.gain_min)


@dataclass(frozen=True)
class WaitTables:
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
    tracked: bool
    """Whether searches were seen in tracks, or only as gaps between trips."""

    def ways(self, routes: Routes, node: Ints, slot: Ints, next_slot: Ints) -> Ways:
        """To the target nodes, for cabs in the given slots. NaN where there is no way."""
        slots, which = np.unique(slot, return_inverse=True) if len(slot) > 1 else (slot, [0])
        area, parent, pace = (
            routes.area[:, None],
            routes.parent,
            self.roads.pace[slots].astype(np.float32),
        )
        drive = routes.minutes[:, None] * pace
        rate, gain = self.rate[slots, area], self.gain[slots, area] / self.worth_a_min[slots]
        leg_min, pair_rate, gains = drive - drive[parent], rate + rate[parent] + 1e-9, rate * gain
        leg_rate = pair_rate / (
            2 * np.maximum(1, leg_min / (LONG_EDGE * self.roads.usual_edge_min))
        )
        met = leg_rate * leg_min
        vacant = np.exp(-routes.along(met))
        found = vacant[parent] * -np.expm1(-met)
        way_min = routes.along(found / leg_rate)
        gain = routes.along(found * (gains + gains[parent]) / pair_rate) + vacant * gain
        figures = np.array([drive, vacant, way_min, gain]).transpose(0, 2, 1).take(node, 2)
        figures[..., node < 0] = np.nan
        drive, vacant, way_min, gain = figures[:, which]
        stays = self.stay_min[np.array([slot, next_slot])[..., None], routes.area[node]]
        return Ways(drive, vacant, way_min, gain, stays[0], stays[1])
