"""The table of a trial's outcomes: what each driver did in each hour or block."""

from typing import NamedTuple

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Ints
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.trial.activity import Activity
from hailmap.trial.design import Design

TOTALS = ["vacant_min", "duty_h", "empty_km", "fares", "takings", "priced_fares", "unfinished"]
"""The columns beside `driver` and `time`, which is when the hour or block begins.

`priced_fares` have a known price. `unfinished` counts the searches that ended without a fare.
"""


class Outcomes(NamedTuple):
    """The tables for a trial's days and for the days before them."""

    during: pl.DataFrame
    earlier: pl.DataFrame


def outcomes_of(activity: Activity, design: Design) -> Outcomes:
    """Sum each driver's activity by hour, or in a switchback by block without its margin.

    Time and distance count where they were spent, so a search that crosses a switch is split.
    A fare counts at its pick-up. Neither depends on the arms, so one table serves any seed.
    """
    edges = pl.lit(pl.Series(_edges_s(activity, design)))
    margin_s = 60 * design.margin_min if design.design == "switchback" else 0
    start, end = col("start_time"), col("end_time")
    continued = (col("driver") == col("driver").shift(-1)) & (end >= start.shift(-1))
    # Without tracks, a search that was given up leaves only a trip with no gap after it.
    given_up = ~continued.fill_null(False) & (col("vacant") | (not activity.tracked))
    first, last = (edges.search_sorted(time, "right") - 1 for time in (start, end))
    parts = (
        activity.spans.lazy()
        .with_columns(given_up=given_up, period=pl.int_ranges(first, last + 1))
        .filter(start < design.stop_s, end >= start)
        .explode("period")
        .with_columns(time=edges.gather(col("period")), closes=edges.gather(col("period") + 1))
    )
    opens, closes = col("time") + margin_s, col("closes")
    seconds = (pl.min_horizontal(end, closes) - pl.max_horizontal(start, opens)).clip(0)
    vacant_s = seconds * col("vacant")
    pickup = col("pickup") & start.is_between(opens, closes, "left")
    priced = pickup & col("fare").is_finite().fill_null(False)
    table = (
        parts.with_columns(
            vacant_min=vacant_s / 60,
            duty_h=seconds / HOUR_S,
            empty_km=col("distance_m") / 1000 * vacant_s / (end - start).clip(1),
            fares=pickup,
            takings=pl.when(priced).then("fare"),
            priced_fares=priced,
            unfinished=col("given_up") & end.is_between(opens, closes, "left"),
        )
        .group_by("driver", "time")
        .agg(col(TOTALS).cast(pl.Float64).sum())
        .filter(col("duty_h") + col("fares") > 0, col("time") < design.stop_s)
        .sort("driver", "time")
        .collect()
    )
    is_earlier = col("time") < design.start_s
    return Outcomes(table.filter(~is_earlier), table.filter(is_earlier))


def _edges_s(activity: Activity, design: Design) -> Ints:
    """When each hour or block begins, from a day before the activity to a day after it."""
    first_s = activity.first_s - (activity.first_s - design.start_s) % HOUR_S - DAY_S
    if design.design == "drivers":
        return np.arange(first_s, activity.last_s + DAY_S, HOUR_S)
    minutes_s = np.arange(first_s, activity.last_s + DAY_S, 60)
    return minutes_s[1:][np.diff(design.unit("", minutes_s)) != 0]
