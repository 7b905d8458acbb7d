"""Algorithm 1, for any number of cabs: the areas within the radius, then the best by the goal."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.models.scorer import Rows, Scorer
from hailmap.planning.candidates import KEPT_ORIGINS, Surroundings
from hailmap.planning.wait import Moments, Plans, WaitTables, Ways

LONE_CABS = 64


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


class Candidates(NamedTuple):
    cabs: Ints
    access_m: Floats
    area: Ints
    """Areas that all these cabs share, or cabs x areas."""
    layers: Floats
    """Of cabs x areas: the metres, then the fields of `Ways` and the demand, where known."""


def _merged(blocks: Iterator[Candidates]) -> Iterator[Candidates]:
    """Lone cabs are ranked together, padded with NaN, as a small array costs as much as a large."""
    lone: list[Candidates] = []
    for block in blocks:
        if len(block.cabs) > 1:
            yield block
        else:
            lone.append(block)
        if len(lone) == LONE_CABS:
            yield _padded(lone)
            lone = []
    if lone:
        yield _padded(lone) if len(lone) > 1 else lone[0]


def _padded(lone: list[Candidates]) -> Candidates:
    cabs, access_m, areas, parts = zip(*lone, strict=True)
    shape = len(lone), max(map(len, areas))
    area, layers = np.full(shape, -1), np.full((len(parts[0]), *shape), np.nan, np.float32)
    for row, (near, part) in enumerate(zip(areas, parts, strict=True)):
        area[row, : len(near)], layers[:, row, : len(near)] = near, part[:, 0]
    return Candidates(np.concatenate(cabs), np.concatenate(access_m), area, layers)


class Ranker:
    """Keeps the routes from recent origins, as cabs ask from the same places again and again."""

    def __init__(self, around: Surroundings, demand: Scorer, waits: WaitTables | None) -> None:
        self.around, self.demand, self.waits = around, demand, waits
        if waits:
            self._routes = lru_cache(KEPT_ORIGINS)(
                lambda reach: waits.roads.routes(reach.origin, reach.near, reach.radius_m)
            )
            self._ways_in = lru_cache(2 * KEPT_ORIGINS)(
                lambda reach, *slots: np.array(
                    waits.ways(*self._routes(reach), *np.array(slots)[:, None])
                )
            )

    def shortlist(
        self, queries: Queries, moments: Moments, goal: str, top: int, radius_m: float
    ) -> Shortlist:
        """Queries must be valid."""
        found, waits = Shortlist.empty(len(queries.lat), top), self.waits
        by_demand = goal == "demand" or not waits
        for cabs, access_m, area, (metres, *known) in _merged(
            self._candidates(queries, moments, by_demand, radius_m)
        ):
            beyond = ~(metres <= radius_m)
            if waits:
                ways = Ways(*known[: len(Ways._fields)])
                plans = ways.plans(moments.where(cabs), access_m * waits.roads.min_a_m)
            if by_demand:
                score = known[-1] + np.float32(1e-30)
                total = np.where(beyond, 0, score).sum(1, float, keepdims=True).astype(np.float32)
                cost = np.log(total / np.where(beyond, np.nan, score))
            else:
                cost = plans.wait_min - plans.gain_min if goal == "earnings" else plans.wait_min
                cost = np.where(beyond, np.nan, cost)
            # NaN sorts last, but on a far slower path than infinity.
            best = np.fmin(cost, np.inf).argsort()[:, :top]
            ranks = slice(best.shape[1])
            chosen = best + np.arange(0, cost.size, cost.shape[1])[:, None]
            found.area[cabs, ranks] = area.take(best if area.ndim == 1 else chosen)
            figures = [x.take(chosen) for x in ((cost, *plans) if waits else (cost,))]
            found.figures[: len(figures), cabs, ranks] = figures
        missing = np.isnan(found.cost)
        found.area[missing], found.figures[:, missing] = -1, np.nan
        return found

    def _candidates(
        self, queries: Queries, moments: Moments, by_demand: bool, radius_m: float
    ) -> Iterator[Candidates]:
        for reach, cabs, access_m, metres in self.around.blocks(queries, radius_m):
            layers: list[Any] = [metres[None]]
            if self.waits and len(cabs) == 1:
                slots = moments.slot.item(cabs[0]), moments.next_slot.item(cabs[0])
                layers.append(self._ways_in(reach, *slots))
            elif self.waits:
                when = moments.where(cabs)
                layers.append(self.waits.ways(*self._routes(reach), when.slot, when.next_slot))
            if by_demand:
                driver, slot = np.maximum(queries.driver[cabs, None], 0), moments.slot[cabs, None]
                rows = Rows(driver, slot, reach.near[None], np.array([[reach.origin]]), metres)
                layers.append(np.broadcast_to(self.demand.score(rows), layers[0].shape))
            yield Candidates(cabs, access_m, reach.near, np.concatenate(layers, dtype=np.float32))
