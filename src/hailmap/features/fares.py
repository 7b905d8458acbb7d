"""What each trip took in."""

from typing import Any

import polars as pl
from polars import col

from hailmap.arrays import Floats
from hailmap.features.pooling import SHARP, Pools
from hailmap.features.task import Task
from hailmap.geo.slots import slot_sums
from hailmap.settings import Tariff

PRIOR_TRIPS = 200
RECORDED_SHARE = 0.5
WILD = 20
"""A recorded fare this many times the usual one for its minutes is a typing error."""


def _or_usual(length: pl.Expr) -> pl.Expr:
    """A trip of unknown length counts as the median trip, or as 0 if no length is known."""
    return length.fill_null(length.median()).fill_null(0)


TRIP_S = _or_usual(col("end_time") - col("start_time")).cast(pl.Int64)
TRIP_M = _or_usual(col("distance_m"))


def takings(trips: pl.DataFrame, tariff: Tariff | None) -> tuple[Floats, Any]:
    """The takings, and what they are: 'tariff', 'recorded fares' or 'occupied minutes'."""
    minutes, fare = TRIP_S / 60, col("fare")
    paid = fare.is_finite() & (fare > 0)
    if tariff is not None:
        base, a_km, a_min = tariff
        value, basis = base + a_km * TRIP_M / 1000 + a_min * minutes, "tariff"
    elif trips.select(paid.sum()).item() > RECORDED_SHARE * trips.height:
        usual = (fare / (minutes + 1)).filter(paid).median() * (minutes + 1)
        value = pl.when(paid & (fare < WILD * usual)).then(fare).otherwise(usual)
        basis = "recorded fares"
    else:
        value, basis = minutes, "occupied minutes"
    return trips.select(value).to_series().to_numpy(), basis


def by_origin(values: Floats, task: Task, pools: Pools) -> Floats:
    """Slots x areas: the mean of a value of each trip, pooled where trips are few."""
    slot, place, mean = task.pickups.slot, task.pickups.place, values.mean()
    sums = slot_sums(slot, place, len(task.places), values / (mean or 1))
    counts = slot_sums(slot, place, len(task.places))
    return pools.ratio(sums, counts, PRIOR_TRIPS, SHARP)[0] * mean
