"""Algorithm 1, for any number of cabs: the areas within the radius, then the best by the goal."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hailmap.advice.answers import Queries
from hailmap.advice.prospects import Moments, Plans, Prospects, Ways
from hailmap.advice.reach import KEPT_ORIGINS, Reach, Surroundings
from hailmap.arrays import Floats, Ints
from hailmap.models.scorer import Rows, Scorer


class Shortlist(NamedTuple):
    """Queries x ranks."""

    area: Ints
    """Filled with -1."""
    figures: Floats
    """The cost and then the fields of `Plans`, stacked. Filled with NaN."""

    @classmethod
    def empty(cls, count: int, top: int) -> "Shortlist":
        figures = np.full((1 + len(Plans._fields), count, top), np.nan, np.float32)
        return cls(np.full((count, top), -1, np.int32), figures)

    @property
    def cost(self) -> Floats:
        """Lower is better: minutes for `wait` and `earnings`, minus the log share for `demand`."""
        return self.figures[0]

    @property
    def plans(self) -> Plans:
        return Plans(*self.figures[1:])

    def part(self, rows: Ints | slice, ranks: Ints | slice) -> "Shortlist":
        return Shortlist(self.area[rows, ranks], self.figures[:, rows, ranks])


class Ranker:
    """Keeps the routes from recent origins, as cabs ask from the same places again and again."""

    def __init__(self, around: Surroundings, demand: Scorer, prospects: Prospects | None) -> None:
        self.around, self.demand, self.prospects = around, demand, prospects
        if prospects:
            self._routes = lru_cache(KEPT_ORIGINS)(
                lambda reach: prospects.roads.routes(reach.origin, reach.near, reach.radius_m)
            )
            self._ways_in = lru_cache(2 * KEPT_ORIGINS)(
                lambda reach, *slots: prospects.ways(
                    *self._routes(reach), *np.array(slots)[:, None]
                )
            )

    def shortlist(
        self, queries: Queries, moments: Moments, goal: str, top: int, radius_m: float
    ) -> Shortlist:
        """Queries must be valid."""
        found, prospects = Shortlist.empty(len(queries.lat), top), self.prospects
        for reach, cabs, access_m, metres in self.around.blocks(queries, radius_m):
            when, beyond = moments.where(cabs), metres > radius_m
            if prospects:
                plans = self._ways(reach, when).plans(when, access_m * prospects.roads.min_a_m)
            if goal == "demand" or not prospects:
                driver, origin = (
                    np.maximum(queries.driver[cabs, None], 0),
                    np.array([[reach.origin]]),
                )
                score = self.demand.score(
                    Rows(driver, when.slot[:, None], reach.near[None], origin, metres)
                )
                score = np.where(beyond, np.nan, score + np.float32(1e-30))
                cost = np.log(np.nansum(score, 1, keepdims=True) / score)
            else:
                cost = plans.wait_min - plans.gain_min if goal == "earnings" else plans.wait_min
                cost = np.where(beyond, np.nan, cost)
            # NaN sorts last, but on a far slower path than infinity.
            best = np.fmin(cost, np.inf).argsort()[:, :top]
            ranks, chosen = (
                slice(best.shape[1]),
                best + np.arange(0, cost.size, cost.shape[1])[:, None],
            )
            found.area[cabs, ranks] = reach.near[best]
            figures = [x.take(chosen) for x in ((cost, *plans) if prospects else (cost,))]
            found.figures[: len(figures), cabs, ranks] = figures
        missing = np.isnan(found.cost)
        found.area[missing], found.figures[:, missing] = -1, np.nan
        return found

    def _ways(self, reach: Reach, when: Moments) -> Ways:
        if len(when.slot) == 1:
            return self._ways_in(reach, int(when.slot[0]), int(when.next_slot[0]))
        assert self.prospects
        return self.prospects.ways(*self._routes(reach), when.slot, when.next_slot)
