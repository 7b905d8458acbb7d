"""Where and when the bulk of the data lies, so that stray rows can be told from it."""

import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from hailmap.geo.clock import DAY_S
from hailmap.geo.distance import DEGREE_M, distance_m

EARLIEST_S = 631_152_000
"""1990. No fleet logged GPS before it, but a receiver without a clock reports 1970 or 1980."""
STRAY_GAP_DAYS = 7
STRAY_SHARE = 0.05
"""Days set apart from the rest are stray if they hold less than this share of a usual day."""


def impossible_position(lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
    """Off the globe, not a number, or the zero that receivers report without a fix."""
    return ~(lat.is_between(-90, 90) & lon.is_between(-180, 180)) | ((lat == 0) & (lon == 0))


def impossible_time(seconds: pl.Expr) -> pl.Expr:
    return ~seconds.is_between(EARLIEST_S, int(time.time()) + 366 * DAY_S)


@dataclass(frozen=True)
class Extent:
    lat: float
    lon: float
    stray_days: list[int]

    def too_far(self, lat: pl.Expr, lon: pl.Expr, radius_m: float) -> pl.Expr:
        return distance_m(self.lat, self.lon, lat, lon) > radius_m

    def is_stray(self, seconds: pl.Expr) -> pl.Expr:
        return (seconds // DAY_S).is_in(self.stray_days)


@dataclass
class Census:
    """Counts of rows by day and by kilometre, gathered batch by batch."""

    days: Counter[int] = field(default_factory=Counter)
    places: Counter[int] = field(default_factory=Counter)

    def add(self, seconds: pl.Series, lat: pl.Series, lon: pl.Series) -> None:
        self.days.update(dict((seconds // DAY_S).value_counts().rows()))
        row, column = ((x * (DEGREE_M / 1000)).cast(pl.Int32) for x in (lat + 90, lon + 180))
        self.places.update(dict((row * 2**16 + column).value_counts().rows()))

    def extent(self) -> Extent:
        row, column = divmod(max(sorted(self.places), key=self.places.__getitem__), 2**16)
        days, rows = np.array(sorted(self.days.items())).T
        spell = np.cumsum(np.diff(days, prepend=days[0]) > STRAY_GAP_DAYS)
        busiest = np.zeros(spell[-1] + 1)
        np.maximum.at(busiest, spell, rows)
        usual = np.average(rows, weights=rows)
        return Extent(
            lat=(row + 0.5) * 1000 / DEGREE_M - 90,
            lon=(column + 0.5) * 1000 / DEGREE_M - 180,
            stray_days=days[busiest[spell] < STRAY_SHARE * usual].tolist(),
        )
