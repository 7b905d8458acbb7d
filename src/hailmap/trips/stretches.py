"""Trips and searches, and the steps to them that all kinds of evidence share."""

from dataclasses import dataclass, replace

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.reading.parse.schemas import TRIP
from hailmap.settings import Cleaning
from hailmap.trips.extent import Extent
from hailmap.trips.tally import ALWAYS, Tally, Window

WALKING_M_S = 2.0
"""A slower cab counts as standing, since GPS noise alone moves a parked one this fast."""
COARSE_S = 600
"""Times rounded this coarsely cannot measure a search."""

MOMENT = ("time", "lat", "lon")
SEARCH_COLUMNS = [name for name in TRIP if name != "fare"]
TRIP_COLUMNS = [*TRIP, "booked"]
UNTIL_BOOKED = "vacant until booked"


@dataclass(frozen=True)
class Stretches:
    """The trips, searches and legs of one bucket's drivers."""

    trips: pl.DataFrame
    """`booked` marks those that are known to be no street hail."""
    searches: pl.DataFrame
    """Each ends in a street hail. `queue_s` is the length of a silent wait, or 0."""
    legs: pl.LazyFrame | None = None
    """Pairs of consecutive fixes, each with the row of its `search`, if that had no silence."""
    tracked: bool = False
    """Whether `legs` cover the searches. Otherwise a search is only a gap between trips."""
    states: pl.LazyFrame | None = None
    """If tracked: every clean fix, also around the window, with its status free of flicker.

    `since_s` is when that stretch began. Nothing is set aside here.
    """

    def within(self, window: Window) -> "Stretches":
        """What begins in a window. A search's legs go with it."""
        if window == ALWAYS:
            return self
        inside, legs = window.holds(col("start_time")), self.legs
        kept = self.searches.select(inside).to_series()
        if legs is not None:
            search = col("search")
            own = pl.coalesce(pl.lit(kept).gather(search), window.holds(col("time")))
            legs = legs.filter(own).with_columns(search=pl.lit(kept.cum_sum()).gather(search) - 1)
        trips, searches = self.trips.filter(inside), self.searches.filter(kept)
        return replace(self, trips=trips, searches=searches, legs=legs)


def legs_of(fixes: pl.DataFrame, searches: pl.DataFrame | None = None) -> pl.LazyFrame:
    """The moves from each fix to the next, but for cuts. See `Stretches.legs`."""
    legs = fixes.lazy().with_columns(from_lat=col("lat").shift(), from_lon=col("lon").shift())
    if searches is None:
        legs = legs.with_columns(search=pl.lit(None, pl.UInt32))
    else:
        spans = searches.with_row_index("search").filter(queue_s=0)
        legs = (
            legs.with_row_index("row")
            .join_asof(spans.select("search", "end_row", row=col("row") + 1).lazy(), on="row")
            .with_columns(search=pl.when(col("row") <= col("end_row")).then("search"))
        )
    names = ("search", "time", "from_lat", "from_lon", "lat", "lon", "leg_s", "leg_m")
    return legs.filter(~col("cut")).select("driver", *names)


def spanned(firsts: pl.DataFrame, lasts: pl.DataFrame) -> pl.DataFrame:
    """The stretches from each of some fixes to another."""
    return firsts.select(
        "driver",
        *(col(name).alias(f"start_{name}") for name in MOMENT),
        *(lasts[name].alias(f"end_{name}") for name in MOMENT),
        distance_m=(lasts["odometer_m"] - firsts["odometer_m"]).round(),
    )


def in_order(stretches: pl.DataFrame) -> pl.DataFrame:
    """Sort by driver and time. The drivers are ranked first, as numbers sort far faster."""
    drivers = stretches["driver"].unique().sort()
    rank = (
        col("driver")
        .to_physical()
        .replace_strict(drivers.to_physical(), pl.int_range(len(drivers), eager=True))
    )
    return stretches.sort(rank.cast(pl.Int64) * 2**33 + col("start_time"), maintain_order=True)


def as_trips(stretches: pl.DataFrame) -> pl.DataFrame:
    """Give stretches the columns of trips, with no fare."""
    return stretches.with_columns(fare=None).select(TRIP_COLUMNS).cast({"fare": pl.Float64})


def gaps(
    trips: pl.DataFrame, settings: Cleaning, tally: Tally, seen: pl.Expr | bool = True
) -> pl.DataFrame:
    """Without tracks, a search is the gap between a drop-off and the driver's next street hail."""
    between = trips.select(
        "driver",
        *(col(f"end_{name}").alias(f"start_{name}") for name in MOMENT),
        *(col(f"start_{name}").shift(-1).alias(f"end_{name}") for name in MOMENT),
        seen=(col("driver") == col("driver").shift(-1)) & (col("driver") != "") & seen,
        booked=col("booked").shift(-1),
    )
    seconds = col("end_time") - col("start_time")
    straight_m = distance_m(col("start_lat"), col("start_lon"), col("end_lat"), col("end_lon"))
    between = between.filter(
        "seen",
        col("start_lat").is_not_null(),
        seconds.is_between(settings.flicker_s, settings.max_search_s),
    )
    return (
        tally.set_aside(between, {UNTIL_BOOKED: col("booked")})
        .with_columns(distance_m=straight_m)
        .select(*SEARCH_COLUMNS, queue_s=pl.lit(0, pl.Int64))
    )


def from_records(
    trips: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally
) -> Stretches:
    """Take trip records as the trips, and the gaps between them as the searches."""
    exact = extent.time_step_s < COARSE_S
    return Stretches(trips.select(TRIP_COLUMNS), gaps(trips, settings, tally, exact))
