"""Street fares, and the vacant minutes spent looking for them, by day, hour and area."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.activity import Activity
from hailmap.features.task import is_later
from hailmap.geo.areas import Areas
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.slots import SLOT_SUMS, WEEK_HOURS
from hailmap.reading.parse.positions import position
from hailmap.trips.bulk import full_days

SLICE_ROWS = 500_000
"""Rows are worked on so many at a time, which bounds memory."""


@dataclass(frozen=True)
class Exposure:
    """Parallel arrays, with a row for each fare and for each area and hour of vacancy."""

    day: Ints
    week_hour: Ints
    area: Ints
    fares: Floats
    minutes: Floats
    left: Floats
    """The minutes, each weighted by the minutes that its search still had to go."""
    areas: int
    hours_by_day: Bools
    """Days since 1970 x week hours: those that the data covers, with or without a fare."""

    @cached_property
    def days(self) -> Ints:
        """The days that the data covers."""
        return np.flatnonzero(self.hours_by_day.any(1))

    @cached_property
    def full_days(self) -> Ints:
        """Those that hold the bulk of the fares, unlike one that the data ends early in."""
        return full_days(self.day[self.fares > 0])

    @cached_property
    def later(self) -> Bools:
        """Which of `days` are for validation: the last full ones, and any after them."""
        full = self.full_days
        return self.days >= full[is_later(full, full)][0]

    def week_table(self, values: Floats, day_weight: Floats) -> Floats:
        """Week hours x areas: the sum of a value of the rows, each weighted by its day."""
        sums = np.zeros(WEEK_HOURS * self.areas)
        for first in range(0, len(values), SLICE_ROWS):
            part = slice(first, first + SLICE_ROWS)
            cell = self.week_hour[part] * self.areas + self.area[part]
            sums += np.bincount(cell, values[part] * day_weight[self.day[part]], sums.size)
        return sums.reshape(WEEK_HOURS, self.areas)

    def table(self, values: Floats) -> Floats:
        """Slots x areas: the sum of a value of the rows."""
        return SLOT_SUMS @ self.week_table(values, np.ones(len(self.hours_by_day)))


def exposure(
    activity: Activity, areas: Areas, left_out: Bools | None = None, weight: Floats | None = None
) -> Exposure:
    """Count the searches that ended in a fare, which leaves out depots, breaks and shift ends.

    Searches with a silence have no minutes, so their fares do not count either. Nor do the fares
    of the searches that are `left_out`. Each search's fare counts for its `weight`, or 1.
    """
    counted = (activity.searches["queue_s"] == 0).to_numpy()
    searches = activity.searches.with_columns(
        fares=1 if weight is None else pl.Series(weight),
        counted=counted if left_out is None else counted & ~left_out,
    )
    # The columns are filled a slice at a time, as joining the slices would hold them twice.
    most = searches.height + activity.vacancy.height
    columns: list[np.ndarray] = [np.empty(most, kind) for kind in [np.int32] * 3 + [np.float32] * 3]
    filled, ends_s = 0, []
    for rows in _slices(searches, activity.vacancy, areas):
        parts = _numbered(rows, activity.clock, areas)
        for column, part in zip(columns, parts, strict=True):
            column[filled : filled + len(part)] = part
        filled += len(parts[0])
        ends_s += [rows["time"].min(), rows["time"].max()]
    day, week_hour, area, found, minutes, left = (column[:filled] for column in columns)
    hours = _covered_hours(activity.clock, pl.Series(ends_s).drop_nulls(), day)
    return Exposure(day, week_hour, area, found, minutes, left, len(areas), hours)


def _slices(searches: pl.DataFrame, vacancy: pl.DataFrame, areas: Areas) -> Iterator[pl.DataFrame]:
    """The fares that are counted, and then the vacancy, in the same columns."""
    for part in searches.iter_slices(SLICE_ROWS):
        found = part.filter("counted")
        key = areas.tiling.locate(*position(found, "end_"))
        yield found.select(key=key, time="end_time", seconds=0, left_s2=0, fares="fares")
    for part in vacancy.iter_slices(SLICE_ROWS):
        yield part.select("key", "time", "seconds", "left_s2", fares=0)


def _numbered(rows: pl.DataFrame, clock: Clock, areas: Areas) -> list[np.ndarray]:
    key, time, seconds, left_s2, fares = (column.to_numpy() for column in rows)
    area = areas.number(key)
    numbers = (clock.day(time), clock.week_hour(time), area)
    amounts = (fares, seconds / 60, left_s2 / 3600)
    columns = [*(x.astype(np.int32) for x in numbers), *(x.astype(np.float32) for x in amounts)]
    return [column[area >= 0] for column in columns]


def _covered_hours(clock: Clock, time: pl.Series, day: Ints) -> Bools:
    """Every hour from the first row to the last, on the days that have a row."""
    has_rows = np.bincount(day, minlength=1) > 0
    covered = np.zeros((len(has_rows), WEEK_HOURS), bool)
    if len(day):
        first_s, last_s = time.to_numpy().min(), time.to_numpy().max()
        moments = np.append(np.arange(first_s, last_s, HOUR_S), last_s)
        moments = moments[clock.day(moments) < len(has_rows)]
        covered[clock.day(moments), clock.week_hour(moments)] = True
    return covered & has_rows[:, None]
