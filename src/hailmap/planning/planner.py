"""Ranking areas by a goal, for cabs that ask at about the same time."""

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.models.scorer import Scorer
from hailmap.planning.assignment import SHORTLIST, spread
from hailmap.planning.candidates import Surroundings
from hailmap.planning.ranked import RankedAreas
from hailmap.planning.shortlist import Ranker
from hailmap.planning.wait import RANGE, Moments, WaitTables

FADE_S = 480
"""Earlier advice fades over about the time that a search takes."""


class Planner:
    """Ranks the areas within reach of each cab."""

    def __init__(
        self, areas: Areas, advisable: Bools, clock: Clock, demand: Scorer, waits: WaitTables | None
    ) -> None:
        self.areas, self.clock, self.waits = areas, clock, waits
        self.ranker = Ranker(Surroundings(areas, advisable), demand, waits)

    def rank(
        self,
        cabs: Queries,
        driver: Ints,
        fleet: FleetState | None,
        goal: str,
        top: int,
        radius_m: float,
    ) -> RankedAreas:
        """Rank for valid queries. Without a `fleet`, each cab is answered as if it were alone."""
        moments = Moments.at(self.clock, cabs.time)
        width = top if fleet is None else SHORTLIST
        numbered = cabs._replace(driver=driver)  # type: ignore[arg-type]
        options = self.ranker.shortlist(numbered, moments, goal, width, radius_m)
        if fleet is not None:
            options = spread(options, moments.slot, self.waits, goal, self._load(cabs, fleet))
            options = options.part(slice(None), slice(top))
        if goal == "demand" or not self.waits:
            score = np.exp(-options.cost)
        elif goal == "wait":
            score = 60 / options.cost
        else:
            score = self.waits.worth_a_min[moments.slot, None] * (60 - options.cost)
        plans = options.plans
        low, high = map(plans.quantile_min, RANGE)
        return RankedAreas(options.area, score, plans.wait_min, low, high, plans.drive_min)

    def _load(self, cabs: Queries, fleet: FleetState) -> Floats:
        """The other cabs that were sent to each area."""
        now_s = cabs.time.min()
        others = fleet.vacant(now_s)
        others = others[np.isfinite(others["advised_s"])]
        others = others[~np.isin(others["row"], fleet.rows_of(cabs.driver))]
        area = self.areas.at(others["target_lat"], others["target_lon"])
        weight = np.exp(-np.abs(others["advised_s"] - now_s) / FADE_S)
        return np.bincount(area[area >= 0], weight[area >= 0], len(self.areas)).astype(float)
