"""The paper's Algorithm 1: the areas within a radius, ranked by a scorer."""

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.context_factors import ContextFactors
from hailmap.features.situation import Situation
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.models.scorer import Rows, Scorer
from hailmap.planning.advised_cabs import AdvisedCabs
from hailmap.planning.candidates import Surroundings
from hailmap.planning.ranked import RankedAreas

SPREAD_AMONG = 100
"""Cabs are spread over so many of their best areas."""


class DemandRanker:
    """Ranks areas for the goal `demand`."""

    def __init__(
        self,
        areas: Areas,
        advisable: Bools,
        clock: Clock,
        scorer: Scorer,
        factors: ContextFactors | None = None,
    ) -> None:
        self.areas, self.clock, self.scorer, self.factors = areas, clock, scorer, factors
        self.surroundings = Surroundings(areas, advisable)

    def rank(
        self,
        cabs: Queries,
        driver: Ints,
        situation: Situation,
        fleet: FleetState | None,
        into: RankedAreas,
        radius_m: float,
    ) -> None:
        """Fill in the areas and scores. A score is the area's share among those in reach."""
        top = into.area.shape[1]
        area, share = self._best(cabs, driver, situation, SPREAD_AMONG if fleet else top, radius_m)
        if fleet:
            area, share = self._spread(cabs, fleet, area, share)
        into.area[:] = area[:, :top]
        into.score[:] = np.where(into.area < 0, np.nan, share[:, :top])

    def _best(
        self, cabs: Queries, driver: Ints, situation: Situation, top: int, radius_m: float
    ) -> tuple[Ints, Floats]:
        """Cabs x ranks: the best areas and their shares, filled with -1 and 0."""
        area, share = np.full((len(driver), top), -1), np.zeros((len(driver), top))
        slot = self.clock.slot(cabs.time)
        for reach, rows, metres in self.surroundings.blocks(cabs, radius_m):
            origin = np.array([[reach.origin]])
            place, now = reach.near[None], situation.column(rows)
            asked = Rows(driver[rows, None], slot[rows, None], place, origin, metres, now)
            score = self.scorer.score(asked)
            if self.factors and now.context:
                score = score * self.factors.on_scores(now.context, now.time, asked.slot, place)
            # The tiny term keeps an area in reach apart from one beyond it, even with no score.
            score = np.where(metres <= radius_m, score + 1e-30, 0)
            best = np.argsort(-score.astype(np.float32))[:, :top]
            best_score = np.take_along_axis(score, best, 1)
            ranks = slice(best.shape[1])
            area[rows, ranks] = np.where(best_score > 0, reach.near[best], -1)
            share[rows, ranks] = best_score / np.maximum(score.sum(1, float, keepdims=True), 1e-300)
        return area, share

    def _spread(
        self, cabs: Queries, fleet: FleetState, area: Ints, share: Floats
    ) -> tuple[Ints, Floats]:
        """Serve the cabs in turn, dividing each area's share among it and those sent before."""
        advised, own = AdvisedCabs(self.areas).before(cabs, fleet)
        # One more entry, which area -1 finds.
        sent = np.zeros(len(self.areas) + 1)
        np.add.at(sent, advised.target, advised.weight)
        for query, cab in enumerate(own.tolist()):
            sent[advised.target[cab]] -= advised.weight[cab]
            left = share[query] / (1 + np.maximum(sent[area[query]], 0))
            order = np.argsort(-left, kind="stable")
            area[query], share[query] = area[query, order], left[order]
            advised.target[cab], advised.weight[cab] = area[query, 0], 1
            sent[area[query, 0]] += 1
        return area, share
