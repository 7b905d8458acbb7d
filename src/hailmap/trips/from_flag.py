"""Trips and searches from traces that show vacant cabs too, by a status or an order ID."""

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.settings import NON_STOP_M_S, NON_STOP_S, Cleaning
from hailmap.status import Status
from hailmap.trips.stretches import (
    SEARCH_COLUMNS,
    UNTIL_BOOKED,
    WALKING_M_S,
    Stretches,
    as_trips,
    legs_of,
)
from hailmap.trips.tally import Tally

STOOD_M = 300
"""A cab that moved less than this during a silence was standing."""
QUEUE_M = 1000
"""A cab that picks up this near to where it fell silent may have been queuing."""

UNCUT = col("silences") == 0
BOOKED = col("status") == Status.BOOKED
OFF = col("status") == Status.OFF
CHANGES = col("first") | (col("state") != col("state").shift())


def from_flag(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> Stretches:
    """Cut clean fixes into stretches, from the first fix in one state to the first in the next."""
    fixes = _with_states(fixes)
    measured = fixes.with_row_index("row").with_columns(
        odometer_m=col("leg_m").cum_sum(), cuts=col("cut").cum_sum()
    )
    stretches = _without_flicker(_changes(measured), settings, tally)
    states = measured.lazy().drop("status")
    states = states.join_asof(stretches.lazy().select("row", "status", since_s="time"), on="row")
    stretches = _with_bookings(_with_queues(stretches, fixes))
    stretches = tally.set_aside(stretches, {"on the way to a job": BOOKED, "off duty": OFF})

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
            UNTIL_BOOKED: col("until_booked"),
            "vacant until off duty": col("until_off"),
            "break": (~UNCUT & (col("queue_s") == 0)) | (col("seconds") > settings.max_search_s),
        },
    )
    # Where a driver goes off duty says nothing about the streets, and is private.
    on_duty = fixes.with_columns(cut=col("cut") | OFF.shift(fill_value=False))
    return Stretches(
        as_trips(trips),
        searches.select(*SEARCH_COLUMNS, "queue_s"),
        legs_of(on_duty, searches),
        tracked=True,
        states=states,
    )


def _with_states(fixes: pl.DataFrame) -> pl.DataFrame:
    """Add `status`, `occupied`, and `state`, which also tells one order from the next.

    An occupied fix becomes `booked` if any fix of its stretch is.
    """
    if "order" in fixes.columns:
        fixes = fixes.with_columns(state="order", status=(col("order") != 0).cast(pl.UInt8))
    else:
        fixes = fixes.with_columns(state="status")
    fixes = fixes.with_columns(occupied=col("status") == Status.OCCUPIED)
    if not fixes["booked"].any():
        return fixes
    return fixes.with_columns(booked=col("occupied") & col("booked").any().over(CHANGES.cum_sum()))


def _with_bookings(stretches: pl.DataFrame) -> pl.DataFrame:
    """Mark the trips that follow a drive to a job as `booked`, and how each stretch ends."""
    after_booking = col("occupied") & ~col("first") & BOOKED.shift(fill_value=False)
    return stretches.with_columns(
        booked=col("booked") | after_booking,
        until_booked=_following(BOOKED | col("booked")),
        until_off=_following(OFF),
    )


def _without_flicker(stretches: pl.DataFrame, settings: Cleaning, tally: Tally) -> pl.DataFrame:
    """Join the stretches that cannot be real to their neighbours, the occupied ones last."""
    inner = ~col("first") & UNCUT
    brief = col("seconds") < settings.flicker_s
    # A brief booking between vacant and occupied is real: the passenger was near.
    interrupts = col("state").shift() == col("state").shift(-1)
    other_tests = {"booked or off flicker": inner & (BOOKED | OFF) & brief & interrupts}
    stretches = _changes(tally.set_aside(stretches, other_tests))

    non_stop = (col("seconds") < NON_STOP_S) & (col("distance_m") > NON_STOP_M_S * col("seconds"))
    before_trip = (col("status") == Status.VACANT) & col("occupied").shift(-1)
    vacant_tests = {"vacant flicker": inner & before_trip & (brief | non_stop)}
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


def _following(value: pl.Expr) -> pl.Expr:
    """The value in the same driver's next row, or null."""
    return pl.when(~col("first").shift(-1)).then(value.shift(-1))


def _changes(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the rows where the state changes, and measure each up to the next."""
    return rows.filter(CHANGES).with_columns(
        end_row=_following(col("row")),
        end_time=_following(col("time")),
        end_lat=_following(col("lat")),
        end_lon=_following(col("lon")),
        seconds=_following(col("time")) - col("time"),
        # Rounded, as the odometer's last digits depend on who else is in the bucket.
        distance_m=(_following(col("odometer_m")) - col("odometer_m")).round(),
        silences=_following(col("cuts")) - col("cuts"),
    )
