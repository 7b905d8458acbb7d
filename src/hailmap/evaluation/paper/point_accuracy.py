"""The offline-to-online pipeline (tables 2 and 3, and section 4): its accuracy and its time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from hailmap.advice.model import Model
from hailmap.arrays import Floats, Ints
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import mean_over_periods
from hailmap.features.situation import Situation
from hailmap.fleet.queries import Queries
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid
from hailmap.planning.ranked import RankedAreas
from hailmap.reading.parse.positions import position
from hailmap.settings import DEMAND_RADIUS_M

PLACES = 10
AREAS = 5
"""Every pipeline names ten places: two points in each of five areas, or ten cells' centres."""
WITHIN_M = (50, 100)
QUERIES = 50_000
TIMED_QUERIES = 200
CELLS_M = (150, 300, 600, 1200)
FINE_CELL_M = 100
"""A grid this fine is tried alone, with no points."""


def regridded(holdout: Holdout, cell_m: float) -> Holdout:
    """The same days on another grid. Only trips and searches are kept, which is enough."""
    activity = holdout.earlier.activity
    if activity.tiling == Grid(cell_m):
        return holdout
    bare = replace(activity, vacancy=activity.vacancy.clear(), traffic=activity.traffic.clear())
    earlier = replace(holdout.earlier, activity=replace(bare, tiling=Grid(cell_m)))
    return replace(holdout, earlier=earlier)


class Asked(NamedTuple):
    """A fixed sample of the later searches."""

    number: Ints
    """Of each among all later searches."""
    queries: Queries
    driver: Ints
    slot: Ints
    situation: Situation
    period: Ints
    true_lat: Floats
    true_lon: Floats

    @classmethod
    def of(cls, holdout: Holdout) -> "Asked":
        number = np.sort(np.random.default_rng(0).permutation(holdout.searches.height)[:QUERIES])
        queries = holdout.queries.where(number)
        return cls(
            number,
            queries,
            holdout.driver_numbers[number],
            holdout.later.clock.slot(queries.time),
            holdout.situation.where(number),
            holdout.periods[number],
            *position(holdout.searches[number], "end_"),
        )


class Misses(NamedTuple):
    """Seeds x queries: the metres from the real pick-up to the nearest place that was named."""

    pipeline: Floats
    in_true_area: Floats
    """To the first point of the area where the pick-up was."""

    def hits(self) -> dict[str, Floats]:
        """For each metric, 1 where the miss is within its limit, and otherwise 0."""
        parts = {"accuracy": self.pipeline, "accuracy_in_true_area": self.in_true_area}
        return {
            f"{name}_{limit_m}m": (metres <= limit_m).astype(float)
            for name, metres in parts.items()
            for limit_m in WITHIN_M
        }


def best_areas(model: Model, asked: Asked, top: int) -> Ints:
    """Queries x ranks: the areas that the model names for the goal `demand`, filled with -1."""
    ranked = RankedAreas.empty(len(asked.driver), top, 0)
    model.demand_ranker.rank(
        asked.queries, asked.driver, asked.situation, None, ranked, DEMAND_RADIUS_M
    )
    return ranked.area


def misses(models: Sequence[Model], named: Sequence[Ints], asked: Asked) -> Misses:
    """Judge the points of a model for each seed, in the `best_areas` of that seed."""
    rng = np.random.default_rng(0)

    def miss_m(model: Model, area: Ints, points: int) -> Floats:
        query = np.repeat(np.arange(len(area)), area.shape[1])
        lat, lon = _best_places(model, asked, area, points, rng)
        metres = distance_m(asked.true_lat[query, None], asked.true_lon[query, None], lat, lon)
        metres[area.ravel() < 0] = np.inf
        return metres.reshape(len(area), -1).min(1)

    true_area = models[0].areas.at(asked.true_lat, asked.true_lon)[:, None]
    points = PLACES // named[0].shape[1]
    return Misses(
        np.array([miss_m(model, area, points) for model, area in zip(models, named, strict=True)]),
        np.array([miss_m(model, true_area, 1) for model in models]),
    )


def accuracy_results(missed: Misses, asked: Asked) -> Iterator[dict[str, Any]]:
    """Result rows for one pipeline."""
    for metric, hits in missed.hits().items():
        yield {"metric": metric, **mean_over_periods(hits, asked.period)}


def accuracy_differences(
    missed: Misses, reference: Misses, name: str, asked: Asked
) -> Iterator[dict[str, Any]]:
    """Result rows for the paired lead over the method `name`, also in per cent of its figure."""
    ours = missed.hits()
    for metric, theirs in reference.hits().items():
        lead = ours[metric] - theirs
        yield {"metric": f"{metric}_vs_{name}", **mean_over_periods(lead, asked.period)}
        if theirs.any():
            estimate = mean_over_periods(lead, asked.period, scale=100 / theirs.mean())
            yield {"metric": f"{metric}_vs_{name}_pct", **estimate}


def _best_places(
    model: Model, asked: Asked, area: Ints, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The positions of each area's `count` best points. Its centre stands in for missing ones."""
    # Points are stored densest first, which must not break a scorer's ties for it.
    points = replace(model.points, of_area=rng.permuted(model.points.of_area, axis=1))
    points = points.without(np.zeros(len(points.lat), bool))  # Moves the gaps to the end again.
    point = points.ranked(asked.driver, asked.slot, area, asked.situation)
    point = point.reshape(area.size, -1)[:, :count]
    area = area.ravel()
    centre_lat, centre_lon = model.areas.centres
    lat = np.where(point < 0, centre_lat[area, None], np.append(points.lat, np.nan)[point])
    lon = np.where(point < 0, centre_lon[area, None], np.append(points.lon, np.nan)[point])
    return lat, lon


def query_ms(model: Model, queries: Queries, top: int) -> float:
    """The median time of one recommendation."""
    seconds = []
    for lat, lon in zip(queries.lat[:TIMED_QUERIES], queries.lon[:TIMED_QUERIES], strict=True):
        start = perf_counter()
        model.recommend(lat, lon, goal="demand", top=top)
        seconds.append(perf_counter() - start)
    return 1000 * float(np.median(seconds))
