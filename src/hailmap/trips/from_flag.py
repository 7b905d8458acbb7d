"""Trips and searches from traces that show both states, by an occupancy flag or an order ID."""

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.settings import Cleaning
from hailmap.trips.stretches import SEARCH_COLUMNS, WALKING_M_S, Stretches, as_trips, legs_of
from hailmap.trips.tally import Tally

NON_STOP_M_S = 15.0
NON_STOP_S = 150
"""A cab this fast over this short a vacant stretch has not stopped to change passengers."""
STOOD_M = 300
"""A cab that moved less than this during a silence was standing."""
QUEUE_M = 1000
"""A cab that picks up this near to where it fell silent may have been queuing."""

UNCUT = col("silences") == 0


def from_flag(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> Stretches:
    """Cut clean fixes into stretches, from the first fix in one state to the first in the next."""
    state = col("order") if "order" in fixes.columns else col("occupied").cast(pl.UInt8)
    fixes = fixes.with_columns(state=state, occupied=state != 0)
    measured = fixes.with_row_index("row").with_columns(
        odometer_m=col("leg_m").cum_sum(), cuts=col("cut").cum_sum()
    )
    stretches = _without_flicker(_changes(measured), settings, tally)
    stretches = _with_queues(stretches, fixes)

    # Meters sleep in a queue, so a cab that wakes occupied where it stood has picked up there.
    woke = col("occupied") & (col("leg_m") < STOOD_M) & (col("leg_s") <= settings.max_search_s)
    unseen = col("first") | (col("cut") & ~woke) | col("end_time").is_null()
    stretches = stretches.with_columns(start_time="time", start_lat="lat", start_lon="lon")
    trips = tally.set_aside(
        stretches.filter("occupied"),
        {
            "trip with an unseen end": unseen,
            "trip cut by a silence": ~UNCUT,
            "trip too long": col("seconds") > settings.max_trip_s,
        },
    )
    searches = tally.set_aside(
        stretches.filter(~col("occupied")),
        {
            "vacant with an unseen end": unseen,
            "break": (~UNCUT & (col("queue_s") == 0)) | (col("seconds") > settings.max_search_s),
        },
    )
    return Stretches(
        as_trips(trips),
        searches.select(*SEARCH_COLUMNS, "queue_s"),
        legs_of(fixes, searches),
        tracked=True,
    )


def _without_flicker(stretches: pl.DataFrame, settings: Cleaning, tally: Tally) -> pl.DataFrame:
    """Join the stretches that cannot be real to their neighbours, the vacant ones first."""
    inner = ~col("first") & UNCUT
    brief = col("seconds") < settings.flicker_s
    non_stop = (col("seconds") < NON_STOP_S) & (col("distance_m") > NON_STOP_M_S * col("seconds"))
    vacant_tests = {"vacant flicker": inner & ~col("occupied") & (brief | non_stop)}
    stretches = _changes(tally.set_aside(stretches, vacant_tests))

    moved_m = distance_m(col("lat"), col("lon"), col("end_lat"), col("end_lon"))
    parked = (moved_m < settings.min_trip_m) & (col("distance_m") < WALKING_M_S * col("seconds"))
    parked &= col("seconds") <= settings.max_trip_s
    occupied_tests = {
        "occupied flicker": inner & col("occupied") & brief,
        "meter on while parked": inner & col("occupied") & parked,
    }
    return _changes(tally.set_aside(stretches, occupied_tests))


def _with_queues(stretches: pl.DataFrame, fixes: pl.DataFrame) -> pl.DataFrame:
    """Add `queue_s`: the time from a stretch's first silence to its end, if that is nearby."""
    fell_silent = fixes.select("time", "lat", "lon").shift().filter(fixes["cut"])
    stretches = stretches.join(
        fell_silent.with_row_index("cuts"), "cuts", "left", suffix="_silent", maintain_order="left"
    )
    moved_m = distance_m(col("lat_silent"), col("lon_silent"), col("end_lat"), col("end_lon"))
    queued = ~UNCUT & (moved_m < QUEUE_M)
    silent_s = col("end_time") - col("time_silent")
    return stretches.with_columns(queue_s=pl.when(queued).then(silent_s).otherwise(0))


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
