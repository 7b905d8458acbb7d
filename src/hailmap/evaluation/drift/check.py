"""Comparing a model with newer days, to say whether it should be rebuilt."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from hailmap.advice.model import Model, load
from hailmap.errors import InputError
from hailmap.evaluation.drift.changes import find_drift
from hailmap.evaluation.drift.sections import PICKUPS, VACANT_HOURS, as_results, sections
from hailmap.evaluation.drift.tables import Periods
from hailmap.evaluation.report import Report
from hailmap.features.activity import Activity, Detail, read_activity
from hailmap.features.prepared_days import is_prepared, read_prepared
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.slots import HOURS
from hailmap.geo.zones import Zones
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.parse.positions import position
from hailmap.settings import Checking, Settings
from hailmap.signatures import on_model_and_source

REBUILD_SHARE = 0.015
"""A model should be rebuilt if it has this share of all pick-ups in the wrong place or time."""
MIN_PICKUPS = 200
SEEN_SHARE = 0.05
"""Up to this share of the trips may be from before the model's last pick-up."""


@dataclass(frozen=True, repr=False)
class Check(Report):
    """What `check` returns."""

    rebuild: bool = False
    """Whether the model should be built again."""


@on_model_and_source(Checking)
def check(
    model: Model | str | os.PathLike[str],
    source: Input,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Check:
    """Compare a model's forecast with newer days, and say where and when it is off.

    Args:
        model: A model or its file.
        source: Traces, trip records or prepared days, from after the model's last pick-up.
        progress: Called as the work goes on.

    Returns:
        A report, whose `rebuild` is the verdict, and whose `results` have a row for each change.

    Raises:
        InputError: The days are too thin to judge by, the model has seen them, or they are
            another city's.
    """
    model = load(model) if isinstance(model, str | os.PathLike) else model
    activity = _unseen(model, _read(model, source, Checking.of(options), progress))
    periods = Periods(model, activity)
    pickups = periods.compare_pickups()
    if pickups.seen.sum() < MIN_PICKUPS or not pickups.forecast.any():
        raise InputError(
            f"Only {pickups.seen.sum():.0f} pick-ups can be compared with a forecast, and a check "
            f"needs {MIN_PICKUPS}. Give more days, in the form that the model was built from."
        )

    measures = {PICKUPS: pickups, VACANT_HOURS: periods.compare_vacant_hours()}
    learned_days = model.counts.days.sum() / HOURS
    drifts = {
        name: find_drift(compared, periods.areas, periods.is_day_off, learned_days)
        for name, compared in measures.items()
        if compared and compared.seen.any()
    }
    rebuild = drifts[PICKUPS].misplaced_share >= REBUILD_SHARE
    first, last = periods.days[[0, -1]].astype("datetime64[D]").astype(str).tolist()
    facts = {
        "model": model.id,
        "model_last_day": str(np.datetime64(_last_day(model), "D")),
        "first_day": first,
        "last_day": last,
        "rebuild": rebuild,
        "rebuild_pct": 100 * REBUILD_SHARE,
        "rows": activity.tally.summary(),
    }
    results = as_results(drifts, periods)
    title = "Does the model still fit?"
    return Check(title, results, sections(results, facts), facts, rebuild=rebuild)


def _read(model: Model, source: Input, checking: Checking, progress: Progress) -> Activity:
    """Read the new days into the model's areas, and by its clock."""
    tiling, given = model.areas.tiling, dict(vars(checking))
    given["timezone"] = checking.timezone or model.clock.timezone
    if isinstance(tiling, Grid):
        given["cell_m"] = tiling.cell_m
    elif isinstance(tiling, Hexagons):
        given["h3"] = tiling.resolution
    settings = Settings(**given)
    if is_prepared(source):
        activity = read_prepared(source, settings)
    else:
        activity = read_activity(source, settings, progress, Detail.NONE)
    if _zone_ids(tiling) != _zone_ids(activity.tiling):
        raise InputError("The model has other areas. Give the --zones that it was built with.")
    return activity


def _zone_ids(tiling: object) -> list[str] | None:
    return list(tiling.ids) if isinstance(tiling, Zones) else None


def _unseen(model: Model, activity: Activity) -> Activity:
    """Refuse another city, and days that the model has seen. A few such trips are dropped."""
    if (model.areas.at(*position(activity.trips, "start_")) >= 0).mean() < 0.5:
        raise InputError("Most pick-ups lie outside the model's areas. Give this city's model.")
    new = activity.trips.filter(pl.col("start_time") > model.last_pickup_s)
    if new.height < (1 - SEEN_SHARE) * activity.trips.height:
        later_days = activity.full_days[-1] - _last_day(model)
        option = f", as with --days {later_days}" if later_days > 0 else ""
        raise InputError(
            f"The model learned from days up to {np.datetime64(_last_day(model), 'D')}, so only "
            f"later days can check it. Give those alone{option}."
        )
    return replace(activity, trips=new)


def _last_day(model: Model) -> int:
    return int(model.clock.day(np.array([model.last_pickup_s]))[0])
