"""The tables that readers produce. Times are Unix seconds, positions WGS-84 degrees."""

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
        "occupied": pl.Boolean,
        **ORIGIN,
    }
)

ORDER_FIX = pl.Schema(
    [*(item for item in FIX.items() if item[0] != "occupied"), ("order", pl.UInt64)]
)
"""`order` is a hash of the order's ID, never 0, or 0 where the cab is on no order."""

BARE_FIX = pl.Schema([item for item in FIX.items() if item[0] != "occupied"])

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
    if "occupied" in names or "vacant" in names:
        return "flag"
    return "order" if "order" in names else "stay"
