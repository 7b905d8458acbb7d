"""Where and when the bulk of the data lies, so that stray rows can be told from it."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Ints
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.reading.parse.times import EARLIEST_S

STRAY_GAP_DAYS = 7
STRAY_SHARE = 0.05
"""Days set apart from the rest are stray if they hold less than this share of a usual day."""
PLACES_A_DEGREE = 100
SAMPLE_ROWS = 50_000
BULK = 0.99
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

    def add(self, rows: pl.DataFrame, prefix: str) -> None:
        """Count a batch. `prefix` begins the names of its time and position columns."""
        time, lat, lon = (col(prefix + name) for name in ("time", "lat", "lon"))
        hour, count, first_s = rows.group_by(hour=time // HOUR_S).agg(pl.len(), time.min())
        found = ExtentCounter(
            Counter(dict(zip(hour, count, strict=True))), dict(zip(hour, first_s, strict=True))
        )
        every = 1 + rows.height // SAMPLE_ROWS
        sample = rows.gather_every(every)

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

    def bulk_end_s(self) -> int:
        """The start of the last hour of data, were it not for a few rows with a wrong clock."""
        hours, rows = np.array(sorted(self.hours.items())).T
        return int(hours[rows.cumsum().searchsorted(BULK * rows.sum())]) * HOUR_S

    def extent(self) -> Extent:
        """Find the bulk of the rows that were counted."""
        row, column = divmod(max(sorted(self.places), key=self.places.__getitem__), 2**16)
        hours, rows = np.array(sorted(self.hours.items())).T
        days, day = np.unique(hours // 24, return_inverse=True)
        rows = np.bincount(day, rows)
        period = np.cumsum(np.diff(days, prepend=days[0]) > STRAY_GAP_DAYS)
        busiest = np.zeros(period[-1] + 1)
        np.maximum.at(busiest, period, rows)
        stray = busiest[period] < STRAY_SHARE * np.average(rows, weights=rows)
        return Extent(
            lat=(row + 0.5) / PLACES_A_DEGREE - 180,
            lon=(column + 0.5) / PLACES_A_DEGREE - 180,
            stray_days=days[stray].tolist(),
            first_s=self.first_s[hours[~stray[day]][0]],
            time_step_s=min(self.time_step_s, HOUR_S),
            only_orders=self.on_order[False] <= OFF_ORDER_SHARE * self.on_order.total(),
            box=(*_edges(self.strips[0]), *_edges(self.strips[1])),
        )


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
