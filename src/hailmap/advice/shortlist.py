"""Algorithm 1, for any number of cabs: the areas within the radius, then the best by the goal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hailmap.advice.answers import Queries
from hailmap.advice.prospects import Moments, Plans
from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import distance_m
from hailmap.models.scorer import Rows

if TYPE_CHECKING:
    from hailmap.advice.model import Model

BLOCK_ROWS = 30_000
"""Queries x areas scored at once: small enough to stay in the processor's cache."""


class Shortlist(NamedTuple):
    """Queries x ranks."""

    area: Ints
    """Filled with -1."""
    cost: Floats
    """Lower is better: minutes for `wait` and `earnings`, minus the log share for `demand`."""
    plans: Plans

    @classmethod
    def empty(cls, count: int, top: int) -> "Shortlist":
        cost, *plans = np.full((1 + len(Plans._fields), count, top), np.nan, np.float32)
        return cls(np.full((count, top), -1, np.int32), cost, Plans(*plans))


def shortlist(
    model: "Model", queries: Queries, moments: Moments, goal: str, top: int, radius_m: float
) -> Shortlist:
    """Queries must be valid."""
    found, prospects = Shortlist.empty(len(queries.lat), top), model.prospects
    lats, lons = model.areas.centres
    origin, access_m = model.areas.nearest(queries.lat, queries.lon, radius_m)
    for start, together in _by_origin(origin):
        lat, lon = queries.lat[together, None], queries.lon[together, None]
        spare_m = distance_m(lat, lon, lats[start], lons[start]).max()
        near, _ = model.areas.within(lats[start], lons[start], radius_m + spare_m + 1)
        near = near[model.advisable[near]]
        if not len(near):
            continue
        if prospects:
            routes, node = prospects.roads.routes(start, near, radius_m)
        step = BLOCK_ROWS // len(near) + 1
        for first in range(0, len(together), step):
            block = slice(first, first + step)
            cabs = together[block]
            reach = distance_m(lat[block], lon[block], lats[near], lons[near]) <= radius_m
            when = moments.where(cabs)
            if prospects:
                plans = prospects.plans(
                    routes, node, when, access_m[cabs] * prospects.roads.min_a_m
                )
            if goal == "demand" or not prospects:
                driver = np.maximum(queries.driver[cabs, None], 0)
                score = (
                    model.demand.score(Rows(driver, when.slot[:, None], near[None])) + 1e-30
                ) * reach
                cost = np.log(score.sum(1, keepdims=True) + 1e-99) - np.log(score + 1e-99)
            else:
                reach &= node >= 0
                cost = plans.wait_min
                if goal == "earnings":
                    cost = cost - plans.gain / prospects.worth_a_min[when.slot, None]
            cost = np.where(reach, cost, np.inf)
            best = np.argsort(cost)[:, :top]
            chosen, ranks = (np.arange(len(cabs))[:, None], best), slice(best.shape[1])
            named = reach[chosen]
            found.area[cabs, ranks] = np.where(named, near[best], -1)
            found.cost[cabs, ranks] = np.where(named, cost[chosen], np.nan)
            if prospects:
                figures = np.where(named & (node[best] >= 0), [x[chosen] for x in plans], np.nan)
                for table, values in zip(found.plans, figures, strict=True):
                    table[cabs, ranks] = values
    return found


def _by_origin(origin: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(origin, kind="stable")
    for cabs in np.split(order, np.flatnonzero(np.diff(origin[order])) + 1):
        if len(cabs) and origin[cabs[0]] >= 0:
            yield origin[cabs[0]], cabs
