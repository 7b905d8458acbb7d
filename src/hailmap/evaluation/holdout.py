"""One cut in time: earlier days to build from, and later days to judge on."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property

import numpy as np
import polars as pl

from hailmap.arrays import Ints
from hailmap.errors import InputError
from hailmap.features import movement
from hailmap.features.activity import Activity
from hailmap.features.city import City, with_last_trips
from hailmap.features.situation import RecentPickups, Situation
from hailmap.fleet.queries import Queries
from hailmap.geo.clock import HOUR_S, day_number
from hailmap.reading.parse.positions import position

LATER_SHARE = 0.4


@dataclass(frozen=True)
class Holdout:
    earlier: City
    later: Activity
    cut: int
    """The first of the later days."""
    by_cab: bool = False
    """Whether the two sides are different cabs on the one day that the data has."""
    cut_s: int | None = None
    """The Unix time of a cut within that one day."""

    @classmethod
    def of(cls, city: City, cut: str | None = None, later_share: float = LATER_SHARE) -> "Holdout":
        """Split at `cut`, an ISO date, or else before the last `later_share` of the days."""
        activity, days = city.activity, city.activity.full_days
        day = int(days[-max(1, round(len(days) * later_share))])
        try:
            day = day_number(date.fromisoformat(cut)) if cut else day
        except ValueError:
            raise InputError(f"cut is {cut!r}: give a date such as 2024-05-27.") from None
        earlier, later = activity.days(stop=day), activity.days(first=day)
        if earlier.trips.is_empty() or later.trips.is_empty():
            first, last = days[[0, -1]].astype("datetime64[D]")
            raise InputError(
                f"The trips run from {first} to {last}, which leaves nothing on one side of the "
                "cut. Give at least two days of data, and a --cut between them."
            )
        return cls(replace(city, activity=earlier), later, day)

    @classmethod
    def of_days_or_cabs(
        cls, city: City, cut: str | None, seed: int, later_share: float = LATER_SHARE
    ) -> "Holdout":
        """As `of`, but a single day is split into two halves of its cabs. It needs the paths."""
        days = city.activity.full_days
        if cut or len(days) > 1:
            return cls.of(city, cut, later_share)
        drivers = city.activity.trips["driver"].unique().cast(pl.String).sort().to_numpy()
        halves = np.array_split(np.random.default_rng(seed).permutation(drivers), 2)
        earlier, later = (of_drivers(city.activity, half.tolist()) for half in halves)
        if later.trips.is_empty():
            raise InputError("One day of one cab cannot be split. Give more cabs or more days.")
        return cls(replace(city, activity=earlier), later, int(days[0]), by_cab=True)

    @classmethod
    def of_one_day(cls, city: City) -> "Holdout":
        """Split a single day at the minute before the last `LATER_SHARE` of its trips."""
        activity = city.activity
        cut_s = int(np.quantile(activity.trips["start_time"].to_numpy(), 1 - LATER_SHARE))
        cut_s -= cut_s % 60

        def side(inside: pl.Expr) -> Activity:
            # The sums by place span the cut, so neither side gets them.
            return replace(
                activity,
                trips=activity.trips.filter(inside),
                searches=activity.searches.filter(inside),
                vacancy=activity.vacancy.clear(),
                traffic=activity.traffic.clear(),
            )

        earlier = side(pl.coalesce("end_time", "start_time") < cut_s)
        later = side(pl.col("start_time") >= cut_s)
        return cls(replace(city, activity=earlier), later, int(activity.full_days[0]), cut_s=cut_s)

    @property
    def protocol(self) -> str:
        return "later days" if self.cut_s is None else "later hours"

    @cached_property
    def periods(self) -> Ints:
        """Each query's day from the cut, or its hour within one day. Intervals resample these."""
        time = self.queries.time
        if self.cut_s is None:
            return self.later.clock.day(time) - self.cut
        return (time - self.cut_s) // HOUR_S

    @property
    def cut_date(self) -> str:
        """The local date of the cut, with its time if it is within a day."""
        if self.cut_s is not None:
            return f"{datetime.fromtimestamp(self.cut_s, self.later.clock.zone):%Y-%m-%d %H:%M}"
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
    def situation(self) -> Situation:
        """What a feed would have known at each query. It shows no pick-up before its time."""
        cabs, trips = self.queries, self.later.trips
        hired = position(with_last_trips(self.searches, trips), "hired_")
        recent = RecentPickups(*position(trips, "start_"), trips["start_time"].to_numpy())
        local_s = self.later.clock.local(cabs.time)
        context = self.earlier.task.context
        return Situation(cabs.time, local_s, cabs.lat, cabs.lon, *hired, recent, context)

    @cached_property
    def driver_numbers(self) -> Ints:
        """The number by which scorers of the earlier days know each query's driver."""
        return self.earlier.driver_numbers(self.searches["driver"])


def without_feed(situation: Situation) -> Situation:
    """What a fleet with no feed would know: neither last trips nor recent pick-ups."""
    unknown = np.full(len(situation.time), np.nan)
    return situation._replace(hired_lat=unknown, hired_lon=unknown, recent=None)


def of_drivers(activity: Activity, drivers: list[str]) -> Activity:
    """What some drivers did. The roads stay those of all."""
    theirs = pl.col("driver").cast(pl.String).is_in(drivers)
    searches = activity.searches.filter(theirs)
    vacancy = movement.vacancy(
        movement.path_legs(searches), searches, activity.tiling, activity.clock
    )
    return replace(
        activity,
        trips=activity.trips.filter(theirs),
        searches=searches,
        vacancy=vacancy.sort("time", "key"),
    )
