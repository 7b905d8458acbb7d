"""One cut in time: earlier days to build from, and later days to judge on."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from hailmap.arrays import Ints
from hailmap.errors import InputError
from hailmap.features.activity import Activity
from hailmap.features.city import City
from hailmap.fleet.queries import Queries
from hailmap.geo.clock import day_number
from hailmap.reading.parse.positions import position

LATER_SHARE = 0.4


@dataclass(frozen=True)
class Holdout:
    earlier: City
    later: Activity
    cut: int
    """The first of the later days."""

    @classmethod
    def of(cls, city: City, cut: str | None = None) -> "Holdout":
        """`cut` is an ISO date. By default the last 40 % of days are held out."""
        activity = city.activity
        days = np.unique(activity.clock.day(activity.trips["start_time"].to_numpy()))
        try:
            day = (
                day_number(date.fromisoformat(cut))
                if cut
                else days[-max(1, round(len(days) * LATER_SHARE))]
            )
        except ValueError:
            raise InputError(f"cut is {cut!r}: give a date such as 2024-05-27.") from None
        earlier, later = activity.days(stop=int(day)), activity.days(first=int(day))
        if earlier.trips.is_empty() or later.trips.is_empty():
            first, last = days[[0, -1]].astype("datetime64[D]")
            raise InputError(
                f"The trips run from {first} to {last}, which leaves nothing on one side of the "
                "cut. Give at least two days of data, and a --cut between them."
            )
        return cls(City(earlier, city.pois, city.min_cabs), later, int(day))

    @property
    def cut_date(self) -> str:
        return str(np.datetime64(self.cut, "D"))

    @cached_property
    def searches(self) -> pl.DataFrame:
        """The later days' searches that had no silence."""
        return self.later.searches.filter(queue_s=0)

    @cached_property
    def queries(self) -> Queries:
        """What each of those cabs would have asked at its drop-off."""
        time, driver = self.searches["start_time"], self.searches["driver"].cast(pl.String)
        return Queries(*position(self.searches, "start_"), time.to_numpy(), driver.to_numpy())

    @cached_property
    def driver_numbers(self) -> Ints:
        """The number by which scorers of the earlier days know each query's driver."""
        return self.earlier.driver_numbers(self.searches["driver"])
