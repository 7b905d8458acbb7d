"""Trips from traces that exist only while a cab is on an order, as in the paper's DiDi data."""

import polars as pl
from polars import col

from hailmap.reading.parse.schemas import UNNAMED_TRACK
from hailmap.settings import Cleaning
from hailmap.trips.extent import Extent
from hailmap.trips.stretches import WALKING_M_S, Stretches, as_trips, gaps, legs_of, spanned
from hailmap.trips.tally import Tally

AHEAD_LEGS = 1.5
"""A track is extended by this many legs, to see whether it crosses the edge of the data."""
EDGE_LEGS = 3
"""A track this many sampling intervals from the start of the data was cut there."""


def from_orders(fixes: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally) -> Stretches:
    """Take each order as a trip. Its first fix is a pick-up, unless the track was cut there."""
    opens = col("first") | (col("order") != col("order").shift())
    fixes = fixes.with_columns(opens=opens).with_columns(
        cut=col("opens") | col("cut"),
        booked=col("booked").any().over(col("opens").cum_sum()),
        odometer_m=col("leg_m").cum_sum(),
        rolling=col("leg_m") > WALKING_M_S * col("leg_s"),
    )

    def crosses(inwards: int) -> pl.Expr:
        """Whether the cab, had it gone on as in its leg next to this fix, was outside the box."""
        beyond = (col(x) + AHEAD_LEGS * (col(x) - col(x).shift(inwards)) for x in ("lat", "lon"))
        return extent.at_edge(*beyond)

    firsts = fixes.with_columns(
        entered=crosses(-1) & col("rolling").shift(-1), step_s=col("leg_s").shift(-1)
    ).filter("opens")
    lasts = fixes.with_columns(left=crosses(1)).filter(col("opens").shift(-1, fill_value=True))
    pieces = spanned(firsts, lasts).hstack(
        [*firsts["order", "booked", "entered", "step_s"], lasts["left"]]
    )
    # Overlapping orders, as in a shared ride, take turns in one track.
    orders = pieces.group_by("driver", "order", maintain_order=True).agg(
        pl.first("start_time", "start_lat", "start_lon", "entered", "step_s"),
        pl.last("end_time", "end_lat", "end_lon", "left"),
        pl.sum("distance_m"),
        pl.any("booked"),
    )
    orders = _without_unnamed_tracks(orders)
    seconds, margin_s = (
        col("end_time") - col("start_time"),
        EDGE_LEGS * col("step_s").clip(0, settings.gap_s),
    )
    # The gaps are taken before any order is set aside, so that none spans a dropped order.
    unseen_start = col("entered") | (col("start_time") < extent.first_s + margin_s)
    whole = col("order") % 2 == 0
    orders = orders.filter(col("order") != 0).with_columns(
        seen=whole | ~unseen_start.fill_null(True), entered=col("entered") & ~whole
    )
    searches = gaps(orders, settings, tally, ~col("left") & col("seen").shift(-1))
    tests = {
        "order of one fix": seconds == 0,
        "order entering at the edge": col("entered"),
        "order under way at the start": ~col("seen"),
        "trip too long": seconds > settings.max_trip_s,
    }
    legs = legs_of(_without_unnamed_tracks(fixes))
    return Stretches(as_trips(tally.set_aside(orders, tests)), searches, legs, tracked=False)


def _without_unnamed_tracks(rows: pl.DataFrame) -> pl.DataFrame:
    """Empty the `driver` of orders whose cab is unknown, so that they do not count as many cabs."""
    drivers = rows["driver"].unique()
    unnamed = drivers.filter(drivers.cast(pl.String).str.starts_with(UNNAMED_TRACK))
    if unnamed.is_empty():
        return rows
    is_unnamed = col("driver").is_in(unnamed.implode())
    no_driver = pl.lit("", drivers.dtype)
    return rows.with_columns(driver=pl.when(is_unnamed).then(no_driver).otherwise("driver"))
