"""Plain policies that any advice should have to beat."""

from itertools import product

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.city import City
from hailmap.features.exposure import exposure
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.slots import slot_sums

REACH_M = 3000
TABLE_CHOICES = [
    {"prior_min": prior_min, "choices": choices}
    for prior_min, choices in product((50, 400), (1, 10, 30, 80))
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


def rate_table(city: City, pace: Floats, prior_min: float, choices: int) -> AmongTheBest:
    """The shortest waits by pick-ups a vacant minute. The drive counts half, as it meets fares."""
    rate = exposure(city.activity, city.areas).shrunk_rates(len(city.areas), prior_min, True)
    return AmongTheBest(city, pace, 1 / rate, drive_weight=0.5, choices=choices)
