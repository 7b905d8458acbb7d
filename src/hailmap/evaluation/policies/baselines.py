"""Plain policies that any advice should have to beat."""

from itertools import product
from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.city import City
from hailmap.features.exposure import exposure
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.slots import slot_sums

REACH_M = 3000
PRIOR_MIN = 150
TABLE_CHOICES: list[dict[str, Any]] = [
    {"busy_power": busy_power, "choices": choices}
    for busy_power, choices in product((0.5, 0.25, 1), (8, 20, 4))
]
"""What the table is tuned over."""


class Stay:
    """Wait at the drop-off."""

    def advise(self, cabs: Queries, fleet: FleetState) -> Destinations:
        return Destinations(cabs.lat, cabs.lon, ask_again_min=60)


class AmongTheBest:
    """Drive to an area that is drawn by lot among the best in reach, and wait there a little.

    Args:
        city: The earlier days.
        pace: By slot, the metres a minute.
        cost: Slots x areas: lower is better.
        drive_weight: What a minute's drive adds to that cost.
        choices: How many of the best areas the lot is drawn among.
    """

    WAIT_MIN = 3

    def __init__(
        self, city: City, pace: Floats, cost: Floats, drive_weight: float, choices: int
    ) -> None:
        self.areas, self.clock, self.has_pickups = (
            city.areas,
            city.activity.clock,
            city.task.counts() > 0,
        )
        self.pace, self.cost, self.drive_weight, self.choices = pace, cost, drive_weight, choices
        self.rng = np.random.default_rng(0)
        self.best: dict[tuple[int, int], tuple[Ints, Floats]] = {}

    def advise(self, cabs: Queries, fleet: FleetState) -> Destinations:
        origins, _ = self.areas.nearest(cabs.lat, cabs.lon, 10 * REACH_M)
        area, drive_min = np.full(len(origins), -1), np.zeros(len(origins))
        keys = zip(origins.tolist(), self.clock.slot(cabs.time).tolist(), strict=True)
        for row, (key, lot) in enumerate(zip(keys, self.rng.random(len(area)), strict=True)):
            if key not in self.best:
                self.best[key] = self._best(*key)
            areas, minutes = self.best[key]
            if len(areas):
                drawn = int(lot * len(areas))
                area[row], drive_min[row] = areas[drawn], minutes[drawn]
        lat, lon = (np.where(area < 0, np.nan, degrees[area]) for degrees in self.areas.centres)
        return Destinations(lat, lon, ask_again_min=drive_min + self.WAIT_MIN)

    def _best(self, origin: int, slot: int) -> tuple[Ints, Floats]:
        """The best areas around an origin, and the minutes to each."""
        lats, lons = self.areas.centres
        near, metres = self.areas.within(lats[origin], lons[origin], REACH_M * (origin >= 0))
        near, minutes = (
            near[self.has_pickups[near]],
            metres[self.has_pickups[near]] / self.pace[slot],
        )
        cost = self.cost[slot, near] + self.drive_weight * minutes
        best = np.argsort(cost, kind="stable")[: self.choices]
        return near[best], minutes[best]


def random_cruise(city: City, pace: Floats) -> AmongTheBest:
    """Each cab draws its own areas, among all in reach."""
    no_cost = np.zeros((len(pace), len(city.areas)))
    return AmongTheBest(city, pace, no_cost, drive_weight=0, choices=len(city.areas))


def busiest(city: City, pace: Floats) -> AmongTheBest:
    """The area in reach with the most pick-ups in the slot. All-day counts break ties."""
    pickups = slot_sums(city.task.pickups.slot, city.task.pickups.place, len(city.areas))
    cost = -pickups - pickups.sum(0) / pickups.sum()
    return AmongTheBest(city, pace, cost, drive_weight=0, choices=1)


def rate_table(city: City, pace: Floats, busy_power: float, choices: int) -> AmongTheBest:
    """The areas with the most pick-ups a vacant minute, times their pick-ups to `busy_power`.

    That power keeps cabs from quiet streets that only look quick. The drive counts a quarter, as
    it meets fares too.
    """
    rows = exposure(city.activity, city.areas)
    fares, minutes = rows.table(rows.fares), rows.table(rows.minutes)
    # Each rate is shrunk to the slot's rate for the city, times the area's all-day factor.
    overall = fares.sum() / minutes.sum()
    of_slot = ((fares.sum(1) + 1) / (minutes.sum(1) + 1 / overall))[:, None]
    prior_fares = PRIOR_MIN * overall
    of_area = (fares.sum(0) + prior_fares) / ((minutes * of_slot).sum(0) + prior_fares)
    rate = (fares + PRIOR_MIN * of_slot * of_area) / (minutes + PRIOR_MIN)
    busy = (fares + fares.mean(0) + 0.1) / (fares + fares.mean(0) + 0.1).max(1, keepdims=True)
    return AmongTheBest(city, pace, 1 / (rate * busy**busy_power), 0.25, choices)
