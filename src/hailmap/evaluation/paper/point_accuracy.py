"""The offline-to-online pipeline (tables 2 and 3, and section 4): its accuracy and its time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.ranking import answer
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import ratio
from hailmap.features.city import City, position
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid
from hailmap.settings import Asking

POINTS = 10
AREAS = 5
"""Every pipeline names ten places: two points in each of five areas, or ten cells' centres."""
WITHIN_M = (50, 100)
QUERIES = 50_000
TIMED_QUERIES = 200
CELLS_M = (150, 300, 600, 1200)
FINE_M = 100


def regridded(holdout: Holdout, cell_m: float) -> Holdout:
    """Only trips and searches are kept, which is all that the paper's pipeline uses."""
    activity = holdout.earlier.activity
    bare = replace(activity, vacancy=activity.vacancy.clear(), traffic=activity.traffic.clear())
    return replace(holdout, earlier=City(replace(bare, tiling=Grid(cell_m)), holdout.earlier.pois))


def measured(
    models: Sequence[Model], holdout: Holdout, top: int = AREAS
) -> Iterator[dict[str, Any]]:
    """Result rows for one pipeline, built with several seeds."""
    rng = np.random.default_rng(0)
    asked = rng.permutation(holdout.searches.height)[:QUERIES]
    queries, clock = holdout.queries.where(asked), holdout.later.clock
    lat, lon = (x[asked] for x in position(holdout.searches, "end_"))
    by_day, slot = (
        partial(np.bincount, clock.day(queries.time) - holdout.cut),
        clock.slot(queries.time),
    )

    def miss_m(model: Model, area: Any, points: int) -> Any:
        """From each real pick-up to the nearest place named for it in `area`."""
        rows = np.repeat(np.arange(len(area)), area.shape[1])
        # Points are stored densest first, which must not break a ranker's ties for it.
        mixed = replace(model.points, of_area=rng.permuted(model.points.of_area, axis=1))
        point = mixed.ranked(queries.driver[rows], slot[rows], area.ravel())[:, :points]
        centres = (x[area.ravel(), None] for x in model.areas.centres)
        stops = (np.append(x, np.nan)[point] for x in (model.points.lat, model.points.lon))
        places = (
            np.where(point < 0, centre, stop) for centre, stop in zip(centres, stops, strict=True)
        )
        metres = distance_m(lat[rows, None], lon[rows, None], *places)
        return np.where(area.reshape(-1, 1) < 0, np.inf, metres).reshape(len(area), -1).min(1)

    asking = Asking(goal="demand", top=top)
    misses = {
        "accuracy": [miss_m(m, answer(m, queries, asking).area, POINTS // top) for m in models]
    }
    misses["accuracy_in_true_area"] = [miss_m(m, m.areas.at(lat, lon)[:, None], 1) for m in models]
    for name, found in misses.items():
        for metres in WITHIN_M:
            sums = np.array([by_day(miss <= metres) for miss in found])
            yield {"metric": f"{name}_{metres}m", **ratio(sums, by_day())}

    seconds = []
    for cab_lat, cab_lon in zip(queries.lat[:TIMED_QUERIES], queries.lon, strict=False):
        start = perf_counter()
        models[0].recommend(cab_lat, cab_lon, goal="demand", top=top)
        seconds.append(perf_counter() - start)
    yield {"metric": "query_ms", "value": 1000 * float(np.median(seconds))}
