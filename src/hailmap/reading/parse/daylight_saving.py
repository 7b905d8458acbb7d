"""Between local times and Unix seconds, across both changes of the clock."""

from datetime import timedelta, timezone
from itertools import product

import polars as pl

from hailmap.geo.clock import DAY_S
from hailmap.geo.zone_rules import from_local, offsets_s

JITTER_S = 120
"""A row out of order by no more than this does not show that the clock was set back."""


def readings(times: pl.DataFrame, zone: str) -> tuple[pl.Series, pl.Series]:
    """The earliest and the latest Unix time that each time from `read_times` can mean.

    They differ in the repeated hour, and are null in the skipped one.
    """
    if not times["local"].any():
        return times["seconds"], times["seconds"]
    early, late = _folds(times, zone)
    skipped = (early > late).fill_null(False)
    return early.set(skipped, None), late.set(skipped, None)


def first_reading(times: pl.DataFrame, zone: str) -> pl.Series:
    """What `datetime` makes of each time with fold=0, which answers for a skipped hour too."""
    return _folds(times, zone)[0]


def _folds(times: pl.DataFrame, zone: str) -> list[pl.Series]:
    seconds = times["seconds"]
    local = times["local"].fill_null(False) & seconds.is_not_null()
    folds = from_local(zone, seconds.fill_null(0).to_numpy())
    return [pl.Series(seconds.name, fold).zip_with(local, seconds) for fold in folds]


def wall_clock(seconds: pl.Series, zone: str) -> pl.Series:
    """Unix times as the local clock shows them, without a zone."""
    local = seconds.cast(pl.Int64) + pl.Series(offsets_s(zone, seconds.fill_null(0).to_numpy()))
    return (local * 1000).cast(pl.Datetime("ms"))


def iso_text(times: pl.Series) -> pl.Series:
    """Times that have a zone, as ISO 8601 with the offset: '2024-05-17T14:05:37+02:00'."""
    seconds = times.dt.epoch("s")
    wall = wall_clock(seconds, getattr(times.dtype, "time_zone", "UTC"))
    offsets = wall.dt.epoch("s") - seconds
    names = {
        offset: str(timezone(timedelta(seconds=offset))).removeprefix("UTC") or "+00:00"
        for offset in offsets.drop_nulls().unique()
    }
    suffixes = offsets.replace_strict(names, default=None, return_dtype=pl.String)
    return wall.dt.to_string("%Y-%m-%dT%H:%M:%S") + suffixes


def shortest_trips(
    starts: tuple[pl.Series, pl.Series], ends: tuple[pl.Series, pl.Series]
) -> tuple[pl.Series, pl.Series]:
    """Of the readings of starts and ends, the earliest with the shortest duration from zero up."""
    start, end = starts[0], ends[0]
    for other_start, other_end in product(starts, ends):
        duration, other = end - start, other_end - other_start
        better = ((other >= 0) & ((other < duration) | (duration < 0))).fill_null(False)
        start, end = other_start.zip_with(better, start), other_end.zip_with(better, end)
    return start, end


def set_aside_repeats(fixes: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split off the fixes whose `late` reading differs, noting which way their rows run."""
    repeated = (pl.col("time") != pl.col("late")).fill_null(False)
    if not fixes.select(repeated.any()).item():
        return fixes, fixes.clear()
    trend = pl.col("time").diff().sign().sum().over("file", "driver")
    return fixes.filter(~repeated), fixes.with_columns(forwards=trend >= 0).filter(repeated)


def settle_repeats(fixes: pl.DataFrame) -> pl.DataFrame:
    """Choose readings for a driver's fixes in a repeated hour if they step back exactly once."""
    night = ("file", "driver", pl.col("late") // DAY_S)
    forwards, step = pl.col("forwards").first(), pl.col("time").diff()
    back = (pl.when(forwards).then(-step).otherwise(step) > JITTER_S).fill_null(False)
    chosen = pl.when((back.cum_sum() == 1) == forwards).then("late").otherwise("time")
    return fixes.with_columns(time=pl.when(back.sum() == 1).then(chosen).over(night))
