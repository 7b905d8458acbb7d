"""Counting the distinct cabs behind a place, so that one cab's regular rider is never shown.

An ID that lasts for days is one cab. Other IDs may be one cab under a new name each day, so
they only count as several cabs on the same day. A trip with no ID has an ID of its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Bools, Ints

DAILY_ID_S = 30 * 3600
"""An ID that is seen for longer than this is not renewed daily."""


@dataclass(frozen=True)
class Cabs:
    """Who made each of some trips, as parallel arrays."""

    id: Ints
    """Zero or more."""
    day: Ints
    lasting: Bools
    """Whether the ID stands for the same cab on every day."""

    @classmethod
    def of(cls, trips: pl.DataFrame, day: Ints) -> Self:
        """The cabs of a table of trips, which began on these local days."""
        driver, time = col("driver"), col("start_time")
        span_s = time.max() - time.min()
        named = driver != ""
        row = pl.int_range(pl.len())
        found = trips.with_columns(row=row).select(
            id=pl.when(named).then(col("row").min().over("driver")).otherwise("row"),
            lasting=named & ((span_s.over("driver") > DAILY_ID_S) | (span_s <= DAILY_ID_S)),
        )
        return cls(found["id"].to_numpy(), day, found["lasting"].to_numpy())

    def where(self, rows: Ints) -> Self:
        """Those of some trips, in the order given."""
        return type(self)(self.id[rows], self.day[rows], self.lasting[rows])

    def numbers(self, place: Ints) -> Ints:
        """Number each trip's cab, so that different numbers at one place are different cabs.

        IDs that do not last become -1, -2 and so on at each place and day, in their rows' order.
        """
        trips = pl.DataFrame({"place": place, "day": self.day, "id": self.id}).filter(~self.lasting)
        turns = trips.unique(keep="first", maintain_order=True).with_columns(
            turn=col("id").cum_count().over("place", "day").cast(pl.Int64)
        )
        turn = trips.join(turns, trips.columns, "left", maintain_order="left")["turn"]
        numbers = self.id.copy()
        numbers[~self.lasting] = -turn.to_numpy()
        return numbers

    def count(self, place: Ints, places: int) -> Ints:
        """The distinct cabs at each of so many places, given the place of each trip."""
        visits = pl.DataFrame({"place": place, "cab": self.numbers(place)}).unique()
        return np.bincount(visits["place"].to_numpy(), minlength=places)
