"""Everything that a model has learned, as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hailmap.advice.map_info import MapInfo
from hailmap.advice.points import Points
from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.context import Context
from hailmap.features.context_factors import ContextFactors
from hailmap.features.task import ANYONE
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.ids import unpadded
from hailmap.models.scorer import Scorer
from hailmap.planning.demand import DemandRanker
from hailmap.planning.tables import WaitTables
from hailmap.planning.wait import WaitPlanner

UNKNOWN_DRIVER = -1
POINTS_SHARE, SEVERAL_PICKUPS = 0.9, 5
"""Plans end at points if their areas hold this share of pick-ups; else in areas with so many."""


@dataclass(frozen=True)
class Counts:
    """The evidence behind the advice, from which its rates can be worked out again."""

    pickups: Ints
    """Slots x areas."""
    vacant_min: Floats
    """Slots x areas: the minutes that vacant cabs spent there."""
    days: Ints
    """The days of data behind each slot."""


@dataclass(frozen=True, repr=False, eq=False)
class ModelParts:
    """What a model file holds. `Model` adds the calls that users make."""

    id: str
    """Sixteen hex digits that differ whenever the content does."""
    areas: Areas
    advisable: Bools
    """The areas that have had pick-ups, where those are allowed."""
    clock: Clock
    drivers: list[str]
    """Empty if the data had no lasting IDs."""
    counts: Counts
    demand: Scorer
    points: Points
    waits: WaitTables | None
    """None where the data shows no searches."""
    map_info: MapInfo
    inferred: bool
    """Whether pick-ups were inferred from stays."""
    last_pickup_s: int
    """When the last pick-up that it learned from was, in Unix seconds. Its age counts from here."""
    facts: dict[str, Any]
    """What the model was built from, and how. For people to read: no answer depends on it."""
    factors: ContextFactors | None = None
    """None if it was built without context."""
    context: Context | None = None
    """The table that queries are joined to. It is never saved."""

    def driver_number(self, driver: str | int | None) -> int:
        """The number by which scorers know a driver: `ANYONE` for no ID, or `UNKNOWN_DRIVER`."""
        if driver in (None, ""):
            return ANYONE
        return self._driver_numbers.get(unpadded(str(driver)), UNKNOWN_DRIVER)

    @cached_property
    def _driver_numbers(self) -> dict[str, int]:
        return {unpadded(name): number for number, name in enumerate(self.drivers, 1)}

    @cached_property
    def area_context(self) -> Context | None:
        """The learned columns by area, all missing if no table is given. None without `factors`."""
        if not self.factors:
            return None
        return self.factors.matched(self.context or Context.empty()).over_areas(self.areas)

    def demand_factor(self, time_s: int) -> Floats:
        """By area: what the context multiplies the usual demand by at a moment."""
        time, area = np.array([time_s]), np.arange(len(self.areas))
        if not (self.factors and self.area_context):
            return np.ones(len(area))
        return self.factors.factor(self.area_context, time, self.clock.slot(time), area)

    @cached_property
    def is_target(self) -> Bools:
        """The areas to which the planner sends cabs: those where several pick-ups happened."""
        assert self.waits
        pickups, stands = self.counts.pickups.sum(0), self.waits.stands
        has_point = self.advisable & (self.points.of_area[:, 0] >= 0)
        if pickups[has_point].sum() >= POINTS_SHARE * pickups.sum():
            target = has_point & ~stands.grounds
        else:
            target = self.advisable & (pickups >= SEVERAL_PICKUPS) & ~stands.grounds
        target[stands.area] = self.advisable[stands.area]
        return target if target.any() else self.advisable

    @cached_property
    def wait_planner(self) -> WaitPlanner:
        """For the goals `wait` and `earnings`. The model must have `waits`."""
        assert self.waits
        factor = self.demand_factor if self.context else None
        return WaitPlanner(self.areas, self.is_target, self.clock, self.waits, factor)

    @cached_property
    def demand_ranker(self) -> DemandRanker:
        """For the goal `demand`."""
        return DemandRanker(self.areas, self.advisable, self.clock, self.demand, self.factors)
