"""Inferring pick-ups from staying time (section 3.1), for traces with no flag and no orders."""

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.settings import Cleaning
from hailmap.trips.stretches import WALKING_M_S, Stretches, as_trips, gaps, legs_of, spanned
from hailmap.trips.tally import Tally

STAY_M = 100
"""A cab stays while its legs are shorter than this, and at walking pace."""
NEXT_STAY_M = 500
"""A move that ends in another stay this soon is traffic, or a queue edging forward."""


def from_stays(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> Stretches:
    """A trip runs from the end of a short stay to the next stay, or to where the track is cut.

    Nothing says whether the cab was then occupied, so there are no searches.
    """
    slow = col("leg_m") < (WALKING_M_S * col("leg_s")).clip(upper_bound=STAY_M)
    still = slow & ~col("cut")
    # For the fix that ends a run of still legs: how long the run took.
    since = pl.when(~still).then("time").forward_fill()
    leaves = ~still.shift(-1, fill_value=False)
    fixes = fixes.with_columns(stay_s=col("time") - since, odometer_m=col("leg_m").cum_sum())
    stays = (col("stay_s") >= settings.min_stay_s) & leaves
    ends = fixes.with_row_index("row").filter(stays | col("cut").shift(-1, fill_value=True))
    goes_on = ~fixes["cut"].shift(-1, fill_value=True).gather(ends["row"])
    arrivals = ends.with_columns(
        col("time") - col("stay_s") * (col("stay_s") >= settings.min_stay_s)
    )
    moves = spanned(ends, arrivals.shift(-1))
    moves = moves.with_columns(ends["stay_s"], next_stay_s=ends["stay_s"].shift(-1))
    first_moving = ends["row"].filter(goes_on) + 1
    moves = moves.filter(goes_on).with_columns(fixes["booked"].gather(first_moving))
    moved_m = distance_m(*map(col, ["start_lat", "start_lon", "end_lat", "end_lon"]))
    tests = {
        "parking": col("stay_s") > settings.max_stay_s,
        "stay with no trip after it": (moved_m < settings.min_trip_m)
        | (moved_m < NEXT_STAY_M) & (col("next_stay_s") >= settings.min_stay_s),
        "trip too long": col("end_time") - col("start_time") > settings.max_trip_s,
    }
    trips = as_trips(tally.set_aside(moves, tests))
    return Stretches(trips, gaps(trips.clear(), settings, tally), legs_of(fixes), tracked=False)
