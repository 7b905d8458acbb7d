"""The tables that readers produce. Times are Unix seconds, positions WGS-84 degrees.

Where a file tells street hails from booked jobs, its rows also have the Boolean column `booked`.
Where it marks trip records as cancelled or as no trip, they have the Boolean column `is_trip`.
"""

from collections.abc import Container
from typing import Literal

import polars as pl

Roles = dict[str, str]
"""The column of each role, such as {"lat": "3"}. Columns are numbered from "1"."""

ORIGIN = {"file": pl.UInt32, "line": pl.UInt32}
"""Where a row came from: the index of its file, and its line or row there, from 1."""

FIX = pl.Schema(
    {
        "driver": pl.String,
        "time": pl.Int64,
        "lat": pl.Float64,
        "lon": pl.Float64,
        "status": pl.UInt8,
        **ORIGIN,
    }
)
"""`status` is the number of a `Status`."""

ORDER_FIX = pl.Schema(
    [*(item for item in FIX.items() if item[0] != "status"), ("order", pl.UInt64)]
)
"""`order` is a hash of the order's ID, never 0, or 0 where the cab is on no order.

The hash is odd, unless the user says that the fixes are a whole trip, from its pick-up on.
"""

UNNAMED_TRACK = "\N{INFORMATION SEPARATOR ONE}"
"""Begins the `driver` of an order whose cab is unknown. Its trip has no driver."""

BARE_FIX = pl.Schema([item for item in FIX.items() if item[0] != "status"])

TRIP = pl.Schema(
    {
        "driver": pl.String,
        "start_time": pl.Int64,
        "start_lat": pl.Float64,
        "start_lon": pl.Float64,
        "end_time": pl.Int64,
        "end_lat": pl.Float64,
        "end_lon": pl.Float64,
        "distance_m": pl.Float64,
        "fare": pl.Float64,
    }
)

TRIP_RECORD = pl.Schema([*TRIP.items(), *ORIGIN.items()])


def fix_evidence(names: Container[str]) -> Literal["flag", "order", "stay"]:
    """What shows a pick-up in fixes that have these columns or roles."""
    if any(name in names for name in ("status", "occupied", "vacant")):
        return "flag"
    return "order" if "order" in names else "stay"
