"""The advisers that are compared: ours, and plain rivals."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from hailmap.advice.model import Model
from hailmap.arrays import Floats
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.policies.judges import Judges
from hailmap.features.activity import Activity
from hailmap.features.city import City
from hailmap.features.exposure import exposure
from hailmap.fleet.queries import Queries
from hailmap.learning.waits import MAX_STAY_MIN
from hailmap.models.baselines.simple import Busiest
from hailmap.planning.shortlist import Shortlist
from hailmap.planning.wait import Moments
from hailmap.settings import Asking

Adviser = Callable[[Queries, int], Shortlist]
"""Gives so many areas for each query."""
PLAIN_TABLE = (150, False)
TABLES = list(product((50, 150, 400), (False, True)))
"""Prior minutes, and whether the prior knows the area."""


def ask(model: Model, goal: str, queries: Queries, top: int) -> Shortlist:
    return model.planner.ranker.shortlist(
        queries._replace(driver=0 * queries.time),  # type: ignore[arg-type]
        Moments.at(model.clock, queries.time),
        goal,
        top,
        Asking.radius_m,
    )


def targets(model: Model, adviser: Adviser, queries: Queries) -> tuple[Floats, Floats, Floats]:
    """Where each cab is sent, and the minutes promised. A cab with no advice stays."""
    options = adviser(queries, 1)
    area, (lats, lons) = options.area[:, 0], model.areas.centres
    lat, lon = np.where(area < 0, [queries.lat, queries.lon], [lats[area], lons[area]])
    return lat, lon, options.plans.wait_min[:, 0]


def advisers(model: Model, city: City, validation: Holdout, seed: int) -> dict[str, Adviser]:
    """The tables plan with the model's roads, so that they differ from `wait` in rates alone."""
    judges, rng = Judges(validation), np.random.default_rng(seed)

    def tabled(activity: Activity, table: tuple[int, bool]) -> Adviser:
        assert model.waits
        rate = exposure(activity, model.areas).shrunk_rates(len(model.areas), *table)
        stay_min = np.minimum(1 / rate, MAX_STAY_MIN)
        waits = replace(model.waits, rate=rate, stay_min=stay_min)
        return partial(ask, replace(model, waits=waits), "wait")

    def validated(table: tuple[int, bool]) -> float:
        adviser = tabled(validation.earlier.activity, table)
        return judges.expected_min(*targets(model, adviser, validation.queries)[:2]).mean()

    def counting(counts: Floats) -> Adviser:
        return partial(ask, replace(model, demand=Busiest(counts), waits=None), "demand")

    def stay(queries: Queries, top: int) -> Shortlist:
        return Shortlist.empty(len(queries.lat), top)

    # All-day shares sum to one, so they only break ties.
    busiest = model.counts.pickups + model.counts.pickups.sum(0) / model.counts.pickups.sum()
    return {
        "stay": stay,
        "random": counting(rng.random(busiest.shape)),
        "busiest": counting(busiest),
        "demand": partial(ask, replace(model, waits=None), "demand"),
        "table": tabled(city.activity, PLAIN_TABLE),
        "tuned table": tabled(city.activity, min(TABLES, key=validated)),
        "wait": partial(ask, model, "wait"),
        "earnings": partial(ask, model, "earnings"),
    }
