"""Fares found, against the vacant minutes spent looking for them, by day, slot and area."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.activity import Activity
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.geo.slots import SLOTS
from hailmap.reading.parse.positions import position

SLICE_ROWS = 1_000_000
QUEUE_SHARE = 0.2
"""Where this share of fares follows a silent wait, it is a queue. Elsewhere it is a break."""


@dataclass(frozen=True)
class Exposure:
    """Parallel arrays, with a row for each fare and for each area and hour of vacancy."""

    day: Ints
    slot: Ints
    area: Ints
    fares: Floats
    minutes: Floats
    left: Floats
    """The minutes, each weighted by the minutes that its search still had to go."""

    def where(self, chosen: Bools) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[chosen] for f in fields(self)})

    @cached_property
    def slots_by_day(self) -> Bools:
        """Days since 1970 x slots: which have a row."""
        seen = np.zeros((self.day.max(initial=0) + 1, SLOTS), bool)
        seen[self.day, self.slot] = True
        return seen

    @property
    def days(self) -> Ints:
        return np.flatnonzero(self.slots_by_day.any(1))

    def table(self, values: Floats, areas: int) -> Floats:
        """Sum by slot and area."""
        sums = np.zeros(SLOTS * areas)
        for first in range(0, len(values), SLICE_ROWS):
            part = slice(first, first + SLICE_ROWS)
            sums += np.bincount(self.slot[part] * areas + self.area[part], values[part], sums.size)
        return sums.reshape(SLOTS, areas)

    def shrunk_rates(self, areas: int, prior_min: float, by_area: bool) -> Floats:
        """Fares a minute, shrunk to the slot's rate for the city, or to the area's share of it."""
        fares, minutes = self.table(self.fares, areas), self.table(self.minutes, areas)
        overall = fares.sum() / minutes.sum()
        usual = ((fares.sum(1) + 1) / (minutes.sum(1) + 1 / overall))[:, None]
        if by_area:
            prior = prior_min * overall
            usual = usual * (fares.sum(0) + prior) / ((minutes * usual).sum(0) + prior)
        return (fares + prior_min * usual) / (minutes + prior_min)


def exposure(activity: Activity, areas: Areas, queues: bool = True) -> Exposure:
    """Only searches that ended in a fare count, which leaves out depots, breaks and shift ends."""
    searches, queued = activity.searches, col("queue_s") > 0
    fares = searches.select(
        "queue_s", time="end_time", key=areas.tiling.locate(*position(searches, "end_"))
    )
    # A queue's minutes go to the area of its pick-up, wherever the cabs stood.
    fares = fares.filter(~queued | (queued.mean().over("key") >= QUEUE_SHARE) & queues).select(
        "key", "time", seconds="queue_s", left_s2=col("queue_s") ** 2 // 2, fares=1
    )
    vacant = activity.vacancy.with_columns(fares=0)
    rows = pl.concat([fares, vacant.select(fares.columns)], rechunk=False)
    parts = [_numbered(part, activity.clock, areas) for part in rows.iter_slices(SLICE_ROWS)]
    return Exposure(
        *map(np.concatenate, zip(*parts or [_numbered(rows, activity.clock, areas)], strict=True))
    )


def _numbered(rows: pl.DataFrame, clock: Clock, areas: Areas) -> list[np.ndarray]:
    key, time, seconds, left_s2, fares = (column.to_numpy() for column in rows)
    area = areas.number(key)
    numbers = (clock.day(time), clock.slot(time), area)
    amounts = (fares, seconds / 60, left_s2 / 3600)
    columns = [*(x.astype(np.int32) for x in numbers), *(x.astype(np.float32) for x in amounts)]
    return [column[area >= 0] for column in columns]
