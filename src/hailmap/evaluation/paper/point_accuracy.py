"""The offline-to-online pipeline (tables 2 and 3, and section 4): its accuracy and its time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.respond import ModelPolicy
from hailmap.arrays import Floats, Ints
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import ratio
from hailmap.features.situation import Situation
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid
from hailmap.reading.parse.positions import position
from hailmap.settings import Asking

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
    bare = replace(activity, vacancy=activity.vacancy.clear(), traffic=activity.traffic.clear())
    earlier = replace(holdout.earlier, activity=replace(bare, tiling=Grid(cell_m)))
    return replace(holdout, earlier=earlier)


def accuracy_results(
    models: Sequence[Model], holdout: Holdout, top: int = AREAS
) -> Iterator[dict[str, Any]]:
    """Result rows for one pipeline that names `top` areas, built with several seeds."""
    rng = np.random.default_rng(0)
    asked = rng.permutation(holdout.searches.height)[:QUERIES]
    queries, clock = holdout.queries.where(asked), holdout.later.clock
    true_lat, true_lon = position(holdout.searches[asked], "end_")
    driver, slot = holdout.driver_numbers[asked], clock.slot(queries.time)
    situation = holdout.situation.where(asked)
    sum_by_day = partial(np.bincount, clock.day(queries.time) - holdout.cut)

    def miss_m(model: Model, area: Ints, points: int) -> Floats:
        """From each real pick-up to the nearest place named in its row of queries x areas."""
        query = np.repeat(np.arange(len(area)), area.shape[1])
        lat, lon = _best_places(model, driver, slot, area, situation, rng)
        metres = distance_m(
            true_lat[query, None], true_lon[query, None], lat[:, :points], lon[:, :points]
        )
        metres[area.ravel() < 0] = np.inf
        return metres.reshape(len(area), -1).min(1)

    asking = Asking(goal="demand", top=top)
    answers = (ModelPolicy(model, asking).answer(queries, model.fleet) for model in models)
    misses = {
        "accuracy": [
            miss_m(model, answer.ranked.area, PLACES // top)
            for model, answer in zip(models, answers, strict=True)
        ],
        "accuracy_in_true_area": [
            miss_m(model, model.areas.at(true_lat, true_lon)[:, None], 1) for model in models
        ],
    }
    for name, misses_by_seed in misses.items():
        for limit_m in WITHIN_M:
            sums = np.array([sum_by_day(metres <= limit_m) for metres in misses_by_seed])
            yield {"metric": f"{name}_{limit_m}m", **ratio(sums, sum_by_day())}
    yield {"metric": "query_ms", "value": _query_ms(models[0], queries.lat, queries.lon, top)}


def _best_places(
    model: Model,
    driver: Ints,
    slot: Ints,
    area: Ints,
    situation: Situation,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The positions of each area's points, best first. Its centre stands in for missing ones."""
    # Points are stored densest first, which must not break a scorer's ties for it.
    points = replace(model.points, of_area=rng.permuted(model.points.of_area, axis=1))
    points = points.without(np.zeros(len(points.lat), bool))  # Moves the gaps to the end again.
    point = points.ranked(driver, slot, area, situation).reshape(area.size, -1)[:, :PLACES]
    area = area.ravel()
    centre_lat, centre_lon = model.areas.centres
    lat = np.where(point < 0, centre_lat[area, None], np.append(points.lat, np.nan)[point])
    lon = np.where(point < 0, centre_lon[area, None], np.append(points.lon, np.nan)[point])
    return lat, lon


def _query_ms(model: Model, lats: Floats, lons: Floats, top: int) -> float:
    """The median time of one recommendation."""
    seconds = []
    for lat, lon in zip(lats[:TIMED_QUERIES], lons[:TIMED_QUERIES], strict=True):
        start = perf_counter()
        model.recommend(lat, lon, goal="demand", top=top)
        seconds.append(perf_counter() - start)
    return 1000 * float(np.median(seconds))
