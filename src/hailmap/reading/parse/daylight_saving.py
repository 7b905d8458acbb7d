"""From local times to Unix seconds, across both changes of the clock."""

from datetime import UTC, datetime, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import polars as pl

from hailmap.geo.clock import DAY_S

JITTER_S = 120
"""A row out of order by no more than this does not show that the clock was set back."""


def readings(times: pl.DataFrame, timezone: str) -> tuple[pl.Series, pl.Series]:
    """The earliest and the latest Unix time that each time from `read_times` can mean.

    They differ in the repeated hour, and are null in the skipped one.
    """
    seconds, local = times["seconds"], times["local"].fill_null(False)
    if not local.any():
        return seconds, seconds
    wall = (seconds.set(~local, None) * 1000).cast(pl.Datetime("ms"))

    def in_utc(ambiguous: pl.Series | str) -> pl.Series:
        placed = wall.dt.replace_time_zone(timezone, ambiguous=ambiguous, non_existent="null")  # type: ignore[arg-type]
        return placed.dt.epoch("s").zip_with(local, seconds)

    sure = in_utc("null")
    if sure.null_count() == seconds.null_count():
        return sure, sure
    return in_utc("earliest"), in_utc("latest")


def first_reading(times: pl.DataFrame, timezone: str) -> pl.Series:
    """What zoneinfo makes of each time with fold=0, which answers for a skipped hour too."""
    early, _ = readings(times, timezone)
    skipped = (early.is_null() & times["seconds"].is_not_null()).arg_true()
    epoch = datetime.fromtimestamp(0, UTC).replace(tzinfo=ZoneInfo(timezone))
    walls = times["seconds"].gather(skipped)
    return early.clone().scatter(
        skipped, [int((epoch + timedelta(0, s)).timestamp()) for s in walls]
    )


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
