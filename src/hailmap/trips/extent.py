"""Where and when the bulk of the data lies, so that stray rows can be told from it."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
from polars import col

from hailmap.arrays import Bools, Ints
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.reading.parse.times import EARLIEST_S
from hailmap.trips.bulk import is_full, is_thin, usual

STRAY_GAP_DAYS = 7
ERA_GAP_DAYS = 3650
ROLLOVER_DAYS = 1024 * 7
"""GPS counts weeks in ten bits, so an old receiver's dates are this much too early."""
PLACES_A_DEGREE = 100
SAMPLE_ROWS = 50_000
OFF_ORDER_SHARE = 0.02
STRIP = 0.0005
STRIPS = round(360 / STRIP) + 1
EDGE_STRIPS = 6
EDGE_SHARE = 0.05
OUTSIDE_SHARE = 0.0002
BOX_FIXES = 2000
EDGE = 0.001
"""In degrees: about 100 m, which covers a strip and the bend that a datum gives a box."""


def impossible_position(lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
    """Off the globe, not a number, or the zero that receivers report without a fix."""
    return ~(lat.is_between(-90, 90) & lon.is_between(-180, 180)) | ((lat == 0) & (lon == 0))


def impossible_time(seconds: pl.Expr) -> pl.Expr:
    return ~seconds.is_between(EARLIEST_S, int(time.time()) + 366 * DAY_S)


@dataclass(frozen=True)
class Extent:
    """What cleaning must know of the whole input. `lat` and `lon` are its busiest place."""

    lat: float
    lon: float
    stray_days: list[int]
    first_s: int
    time_step_s: int
    """What the start times of trip records are rounded to."""
    only_orders: bool
    """Whether fixes with an order ID leave out the vacant stretches."""
    box: tuple[float, float, float, float]
    """South, north, west and east: where the traces were cut off, or infinite if they were not."""

    def is_stray(self, seconds: pl.Expr) -> pl.Expr:
        return (seconds // DAY_S).is_in(self.stray_days)

    def at_edge(self, lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
        south, north, west, east = self.box
        inside = lat.is_between(south + EDGE, north - EDGE) & lon.is_between(
            west + EDGE, east - EDGE
        )
        return ~inside


class Dates(NamedTuple):
    """When the bulk of some rows lies. Each is the start of an hour."""

    start_s: int
    end_s: int
    """The first and last full hour."""
    main_end_s: int
    """An end that errs early: it follows on from the median row, with no day missing."""


@dataclass
class ExtentCounter:
    """Counts of rows by time and place, gathered batch by batch."""

    hours: Counter[int] = field(default_factory=Counter)
    first_s: dict[int, int] = field(default_factory=dict)
    """In each hour."""
    strips: tuple[Counter[int], Counter[int]] = field(
        default_factory=lambda: (Counter(), Counter())
    )
    """Rows by strip of latitude, and of longitude."""
    places: Counter[int] = field(default_factory=Counter)
    time_step_s: int = 0
    on_order: Counter[bool] = field(default_factory=Counter)

    known_days: range = range(0)
    """Days since 1970 that earlier data covers, so that they are not stray."""

    def add(self, rows: pl.DataFrame, prefix: str) -> None:
        """Count a batch. `prefix` begins the names of its time and position columns."""
        time, lat, lon = (col(prefix + name) for name in ("time", "lat", "lon"))
        hour, count, first_s = rows.group_by(hour=time // HOUR_S).agg(pl.len(), time.min())
        found = ExtentCounter(
            Counter(dict(zip(hour, count, strict=True))), dict(zip(hour, first_s, strict=True))
        )
        every = 1 + rows.height // SAMPLE_ROWS
        sample = rows.select(lat, lon, cs.by_name("order", require_all=False)).gather_every(every)

        def counted(value: pl.Expr) -> dict[Any, int]:
            return dict(sample.group_by(value).agg(pl.len() * every).rows())

        row, column = (((x + 180) * PLACES_A_DEGREE).cast(pl.Int32) for x in (lat, lon))
        found.places.update(counted(row * 2**16 + column))
        if prefix:
            found.time_step_s = int(np.gcd.reduce(rows["start_time"].to_numpy(), initial=0))
        if "order" in rows.columns:
            found.on_order.update(counted(col("order") != 0))
            for counts, x in zip(found.strips, (lat, lon), strict=True):
                counts.update(counted(((x + 180) / STRIP).cast(pl.Int32)))
        self.merge(found)

    def merge(self, other: "ExtentCounter") -> None:
        for name in ("hours", "places", "on_order"):
            getattr(self, name).update(getattr(other, name))
        for counts, more in zip(self.strips, other.strips, strict=True):
            counts.update(more)
        self.first_s |= {
            hour: min(s, self.first_s.get(hour, s)) for hour, s in other.first_s.items()
        }
        self.time_step_s = math.gcd(self.time_step_s, other.time_step_s)

    def _by_hour(self) -> tuple[Ints, Ints, Bools]:
        """The hours that have rows, the number of rows in each, and whether its day is stray."""
        hours, rows = np.array(sorted(self.hours.items())).T
        days, day = np.unique(hours // 24, return_inverse=True)
        stray = _is_stray(days, np.bincount(day, rows).astype(np.int64))
        return hours, rows, (stray & ~np.isin(days, self.known_days))[day]

    def dates(self) -> Dates:
        """When the rows that were counted lie, were it not for those with a wrong clock."""
        hours, rows, stray = self._by_hour()
        hours, rows = hours[~stray], rows[~stray]
        full = is_full(rows)
        time_s, rows = HOUR_S * hours[full], rows[full]
        run = _runs(time_s, DAY_S)
        main = run == run[rows.cumsum().searchsorted(rows.sum() / 2)]
        # A cab that is a day ahead fills some of the next day's hours, but only thinly in all.
        rows_after = rows[main][::-1].cumsum()[::-1]
        day_rows = min(24 * usual(rows[main]), rows_after[0])
        main_end_s = time_s[main][~is_thin(rows_after, day_rows)][-1]
        return Dates(int(time_s[0]), int(time_s[-1]), int(main_end_s))

    def extent(self) -> Extent:
        """Find the bulk of the rows that were counted."""
        row, column = divmod(max(sorted(self.places), key=self.places.__getitem__), 2**16)
        hours, _, stray = self._by_hour()
        return Extent(
            lat=(row + 0.5) / PLACES_A_DEGREE - 180,
            lon=(column + 0.5) / PLACES_A_DEGREE - 180,
            stray_days=np.unique(hours[stray] // 24).tolist(),
            first_s=self.first_s[hours[~stray][0]],
            time_step_s=min(self.time_step_s, HOUR_S),
            only_orders=self.on_order[False] <= OFF_ORDER_SHARE * self.on_order.total(),
            box=(*_edges(self.strips[0]), *_edges(self.strips[1])),
        )


def _runs(values: Ints, gap: int) -> Ints:
    """Number the runs of some sorted values. A step of more than `gap` begins a new run."""
    return np.cumsum(np.diff(values, prepend=values[0]) > gap)


def _is_stray(days: Ints, rows: Ints) -> Bools:
    """Mark the runs of days that lie apart and are thin, or that no clock in order can give.

    Those are the runs that lie a GPS rollover before other days, and any a decade from most rows.
    """
    run = _runs(days, STRAY_GAP_DAYS)
    believed = np.isin(run, run[~is_thin(rows, usual(rows))])
    rolled_over = np.isin(days + ROLLOVER_DAYS, days[believed]) & (run < run[believed][-1])
    believed &= ~np.isin(run, run[rolled_over])
    era = _runs(days[believed], ERA_GAP_DAYS)
    believed[np.flatnonzero(believed)] = era == np.bincount(era, rows[believed]).argmax()
    return ~believed


def _edges(strips: Counter[int]) -> tuple[float, float]:
    """Where fixes end abruptly on either side. A city's own traffic fades out instead."""
    if (total := strips.total()) < BOX_FIXES:
        return -np.inf, np.inf
    counts = np.bincount(list(strips), list(strips.values()), STRIPS).astype(int)
    below = counts.cumsum()
    low, high = below.searchsorted([OUTSIDE_SHARE * total, (1 - OUTSIDE_SHARE) * total], "right")
    usual = EDGE_STRIPS * total / (high - low + 1)

    def abrupt(inside: Ints, outside: Ints) -> bool:
        return inside.sum() > max(EDGE_SHARE * usual, 10 * outside.sum())

    near = EDGE_STRIPS
    south = abrupt(counts[low : low + near], counts[low - near : low - 1])
    north = abrupt(counts[high - near + 1 : high + 1], counts[high + 2 : high + near + 1])
    return low * STRIP - 180 if south else -np.inf, (high + 1) * STRIP - 180 if north else np.inf
