"""From one bucket's clean rows to its trips and searches."""

from dataclasses import dataclass

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.reading.parse.schemas import TRIP
from hailmap.settings import Cleaning
from hailmap.trips.extent import Extent
from hailmap.trips.tally import ALWAYS, Tally, Window

WALKING_M_S = 2.0
"""GPS noise alone moves a parked cab no faster than this."""
NON_STOP_M_S = 15.0
NON_STOP_S = 150
"""A cab this fast over this short a vacant stretch has not stopped to change passengers."""
STOOD_M = 300
"""A cab that moved less than this during a silence was standing."""
QUEUE_M = 1000
"""A cab that picks up this near to where it fell silent may have been queuing."""

COARSE_S = 600
"""Times rounded this coarsely cannot measure a search."""

MOMENT = ("time", "lat", "lon")
SEARCH_COLUMNS = [name for name in TRIP if name != "fare"]


@dataclass(frozen=True)
class Stretches:
    """All that is known of some drivers."""

    trips: pl.DataFrame
    searches: pl.DataFrame
    """The columns of trips but the fare. `queue_s` is the length of a silent wait, or 0."""
    legs: pl.LazyFrame | None = None
    """Pairs of consecutive fixes, each with the row of its `search`, if that had no silence."""
    tracked: bool = False
    """Whether `legs` cover the searches. Otherwise a search is only a gap between trips."""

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
        return Stretches(self.trips.filter(inside), self.searches.filter(kept), legs, self.tracked)


def from_fixes(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> Stretches:
    """A stretch runs from the first fix in one state to the first fix in the other."""
    cut = col("first") | col("jump") | (col("leg_s") > settings.gap_s)
    state = col("order") if "order" in fixes.columns else col("occupied").cast(pl.UInt8)
    fixes = fixes.with_columns(cut=cut, state=state, occupied=state != 0)
    stretches = _changes(
        fixes.with_row_index("row").with_columns(
            odometer_m=col("leg_m").cum_sum(), cuts=col("cut").cum_sum()
        )
    )
    seconds, metres, whole = col("seconds"), col("distance_m"), col("silences") == 0
    inner = ~col("first") & whole
    non_stop = (seconds < NON_STOP_S) & (metres > NON_STOP_M_S * seconds)
    vacant_flicker = inner & ~col("occupied") & ((seconds < settings.flicker_s) | non_stop)
    stretches = _changes(tally.set_aside(stretches, {"vacant flicker": vacant_flicker}))
    moved_m = distance_m(col("lat"), col("lon"), col("end_lat"), col("end_lon"))
    parked = (moved_m < settings.min_trip_m) & (metres < WALKING_M_S * seconds)
    parked &= seconds <= settings.max_trip_s
    stretches = _changes(
        tally.set_aside(
            stretches,
            {
                "occupied flicker": inner & col("occupied") & (seconds < settings.flicker_s),
                "meter on while parked": inner & col("occupied") & parked,
            },
        )
    )

    # Meters sleep in a queue, so a cab that wakes occupied where it stood has picked up there.
    woke = col("cut") & (col("leg_m") < STOOD_M) & (col("leg_s") <= settings.max_search_s)
    fell_silent = fixes.select("time", "lat", "lon").shift().filter(fixes["cut"])
    stretches = stretches.join(
        fell_silent.with_row_index("cuts"), "cuts", "left", suffix="_silent", maintain_order="left"
    )
    from_silence_m = distance_m(*map(col, ["lat_silent", "lon_silent", "end_lat", "end_lon"]))
    stretches = stretches.with_columns(
        seen=~col("first") & (~col("cut") | (woke & col("occupied"))),
        queue_s=pl.when(~whole & (from_silence_m < QUEUE_M))
        .then(col("end_time") - col("time_silent"))
        .otherwise(0),
        start_time="time",
        start_lat="lat",
        start_lon="lon",
    )
    unseen = ~col("seen") | col("end_time").is_null()
    trips = tally.set_aside(
        stretches.filter("occupied"),
        {
            "trip with an unseen end": unseen,
            "trip cut by a silence": ~whole,
            "trip too long": seconds > settings.max_trip_s,
        },
    )
    searches = tally.set_aside(
        stretches.filter(~col("occupied")),
        {
            "vacant with an unseen end": unseen,
            "break": (~whole & (col("queue_s") == 0)) | (seconds > settings.max_search_s),
        },
    )
    return Stretches(
        as_trips(trips),
        searches.select(*SEARCH_COLUMNS, "queue_s"),
        legs_of(fixes, searches),
        tracked=True,
    )


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the rows where the state changes, and measure each up to the next."""

    def following(name: str) -> pl.Expr:
        return pl.when(~col("first").shift(-1)).then(col(name).shift(-1))

    return rows.filter(col("first") | (col("state") != col("state").shift())).with_columns(
        end_row=following("row"),
        end_time=following("time"),
        end_lat=following("lat"),
        end_lon=following("lon"),
        seconds=following("time") - col("time"),
        # Rounded, as the odometer's last digits depend on who else is in the bucket.
        distance_m=(following("odometer_m") - col("odometer_m")).round(),
        silences=following("cuts") - col("cuts"),
    )


def legs_of(fixes: pl.DataFrame, searches: pl.DataFrame | None = None) -> pl.LazyFrame:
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
    return legs.filter(~col("cut")).select(names)


def spanned(firsts: pl.DataFrame, lasts: pl.DataFrame) -> pl.DataFrame:
    """The stretches from each of some fixes to another."""
    return firsts.select(
        "driver",
        *(col(name).alias(f"start_{name}") for name in MOMENT),
        *(lasts[name].alias(f"end_{name}") for name in MOMENT),
        distance_m=(lasts["odometer_m"] - firsts["odometer_m"]).round(),
    )


def in_order(stretches: pl.DataFrame) -> pl.DataFrame:
    """By driver and time. The drivers are ranked first, as numbers sort far faster than text."""
    drivers = stretches["driver"].unique().sort()
    rank = (
        col("driver")
        .to_physical()
        .replace_strict(drivers.to_physical(), pl.int_range(len(drivers), eager=True))
    )
    return stretches.sort(rank.cast(pl.Int64) * 2**33 + col("start_time"), maintain_order=True)


def as_trips(stretches: pl.DataFrame) -> pl.DataFrame:
    return stretches.with_columns(fare=None).select(TRIP.names()).cast({"fare": pl.Float64})


def gaps(trips: pl.DataFrame, settings: Cleaning, seen: pl.Expr | bool = True) -> pl.DataFrame:
    """Without tracks, a search is the gap between a drop-off and the driver's next pick-up."""
    between = trips.select(
        "driver",
        *(col(f"end_{name}").alias(f"start_{name}") for name in MOMENT),
        *(col(f"start_{name}").shift(-1).alias(f"end_{name}") for name in MOMENT),
        seen=(col("driver") == col("driver").shift(-1)) & (col("driver") != "") & seen,
    )
    seconds = col("end_time") - col("start_time")
    straight_m = distance_m(col("start_lat"), col("start_lon"), col("end_lat"), col("end_lon"))
    return (
        between.filter("seen", seconds.is_between(settings.flicker_s, settings.max_search_s))
        .with_columns(distance_m=straight_m)
        .select(*SEARCH_COLUMNS, queue_s=pl.lit(0, pl.Int64))
    )


def from_trips(trips: pl.DataFrame, extent: Extent, settings: Cleaning) -> Stretches:
    exact = extent.time_step_s < COARSE_S
    return Stretches(trips.select(TRIP.names()), gaps(trips, settings, exact))
