"""Rejecting the rows that cannot be true."""

import numpy as np
import polars as pl
import polars.selectors as cs
from polars import col

from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.reading.parse.positions import position
from hailmap.reading.parse.schemas import ORIGIN
from hailmap.settings import Cleaning
from hailmap.trips.devices import without_rounded_tracks, without_shared_ids
from hailmap.trips.extent import Extent, impossible_position, impossible_time
from hailmap.trips.stretches import MOMENT
from hailmap.trips.tally import Tally

GPS_SLACK_M = 300
"""How much further than the speed limit allows a fix may lie, for GPS error and late clocks."""
STALE_S = 120
"""A device may repeat its last position for up to this long."""
SPIKE_FIXES = 5
"""Up to this many fixes between two impossible moves are the fault themselves."""
CACHED_ROWS = 16_384
"""NumPy is fastest on arrays that fit in the processor's cache."""


def drop_impossible(rows: pl.DataFrame, prefix: str, tally: Tally) -> pl.DataFrame:
    """Reject the rows that are wrong on their own. `prefix` is "start_" for trip records."""
    time, lat, lon = (col(prefix + name) for name in MOMENT)
    values = [name for name in rows.columns if name not in (*ORIGIN, "driver", "order")]
    tests = {"empty": pl.all_horizontal(col(values).is_null())}
    tests["unreadable time"] = time.is_null()
    tests["unreadable position"] = lat.is_null() | lon.is_null()
    tests["no driver"] = col("driver").is_null()
    if "status" in values:
        tests["unreadable status"] = col("status").is_null()
    tests["impossible position"] = impossible_position(lat, lon)
    tests["impossible date"] = impossible_time(time)
    return tally.reject(rows, tests)


def _is_far(rows: pl.DataFrame, prefix: str, extent: Extent, settings: Cleaning) -> pl.Expr:
    """Whether each position is far from the bulk of the data."""
    lat, lon = col(f"{prefix}lat"), col(f"{prefix}lon")
    # Only the few positions outside a square that lies well within the radius need measuring.
    reach = settings.city_radius_m / DEGREE_M / 2
    near = lat.is_between(extent.lat - reach, extent.lat + reach)
    near &= lon.is_between(extent.lon - reach, extent.lon + reach)
    outside = rows.select(~near.fill_null(False)).to_series()
    suspects = rows.select(lat, lon).filter(outside)
    metres = distance_m(extent.lat, extent.lon, *position(suspects, prefix))
    return pl.lit(outside.scatter(outside.arg_true(), pl.Series(metres > settings.city_radius_m)))


def _strays(
    rows: pl.DataFrame, prefix: str, extent: Extent, settings: Cleaning
) -> dict[str, pl.Expr]:
    """The tests for rows far from the bulk of the data, in place or in time."""
    return {
        "far from the city": _is_far(rows, prefix, extent, settings),
        "stray date": extent.is_stray(col(f"{prefix}time")),
    }


def _too_fast(metres: pl.Expr, seconds: pl.Expr, settings: Cleaning) -> pl.Expr:
    return metres > seconds * (settings.max_speed_kmh / 3.6) + GPS_SLACK_M


def clean_fixes(
    fixes: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally
) -> pl.DataFrame:
    """Sort one bucket's fixes by driver and time, and describe the leg that leads to each.

    Adds `first` (of its driver), `leg_s`, `leg_m`, `too_fast` and `cut`. A track is cut before a
    driver's first fix, by a silence, and by an impossible leg that no single fault explains.
    """
    fixes = tally.reject(fixes, _strays(fixes, "", extent, settings))
    fixes = _one_a_second(fixes, tally)
    fixes = without_rounded_tracks(_with_legs(fixes, _legs_m(fixes), settings), tally)
    unshared = without_shared_ids(fixes, tally)
    if unshared.height < fixes.height:
        fixes = _with_legs(unshared, _legs_m(unshared), settings)
    fixes = _without_spikes(fixes, settings, tally)
    # Some devices repeat their last position with a new time, and catch up in the next fix.
    late_s = col("leg_s").shift(fill_value=0).clip(upper_bound=STALE_S)
    jump = _too_fast(col("leg_m"), col("leg_s") + late_s, settings)
    return fixes.with_columns(cut=col("first") | jump | (col("leg_s") > settings.gap_s))


def _without_spikes(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> pl.DataFrame:
    """Reject the `_spikes`, and measure the legs that pass them by."""
    spikes = _spikes(fixes)
    if not spikes.any():
        return fixes
    fixes = tally.reject(fixes.drop("key", "first", "leg_s"), {"impossible speed": pl.lit(spikes)})
    after = np.flatnonzero(spikes.shift(fill_value=False).filter(~spikes).to_numpy())
    lat, lon = position(fixes)
    bypass_m = distance_m(lat[after - 1], lon[after - 1], lat[after], lon[after])
    return _with_legs(fixes, fixes["leg_m"].scatter(after, bypass_m), settings)


def _spikes(fixes: pl.DataFrame) -> pl.Series:
    """Mark the short pieces of track that lie an impossible leg off the rest."""
    rows = (fixes["first"] | fixes["too_fast"]).arg_true()
    lat, lon = map(pl.lit, fixes.select("lat", "lon")[(rows.cast(pl.Int64) - 1).clip(0)])
    pieces = fixes[rows].with_columns(
        size=rows.shift(-1, fill_value=fixes.height) - rows,
        last=col("first").shift(-1, fill_value=True),
        bypass_m=distance_m(lat, lon, col("lat").shift(-1), col("lon").shift(-1)),
    )
    size = col("size")
    spike = (
        pl.when("first")
        .then(~col("last") & (size < size.shift(-1)))
        .when("last")
        .then(size < size.shift())
        .otherwise(col("bypass_m") < pl.max_horizontal("leg_m", col("leg_m").shift(-1)))
    )
    is_spike = pieces.select(spike & (size <= SPIKE_FIXES)).to_series().fill_null(False)
    return pl.Series(np.repeat(is_spike.to_numpy(), pieces["size"].to_numpy()))


def _one_a_second(fixes: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Keep one fix for each driver and second, chosen by value so that row order is irrelevant."""
    key = col("driver").to_physical().cast(pl.Int64) * 2**33 + col("time")
    fixes = fixes.with_columns(key=key)
    fixes = fixes[fixes["key"].to_numpy().argsort()]  # NumPy sorts twice as fast as Polars
    repeat = (col("key") == col("key").shift()).fill_null(False)
    tied = fixes.select(repeat | repeat.shift(-1, fill_value=False)).to_series()
    if tied.any():
        order = fixes.with_row_index("row").filter(tied)
        ranked = order.sort("key", cs.matches("^(status|order|booked)$"), "lat", "lon", *ORIGIN)[
            "row"
        ]
        fixes = fixes[pl.int_range(fixes.height, eager=True).scatter(order["row"], ranked)]
    return tally.reject(fixes, {"duplicate": repeat})


def _legs_m(fixes: pl.DataFrame) -> pl.Series:
    """The distance to each fix from the row before it."""
    lat, lon = position(fixes)
    metres = np.zeros(fixes.height)
    for first in range(1, fixes.height, CACHED_ROWS):
        stop = min(first + CACHED_ROWS, fixes.height)
        before, here = slice(first - 1, stop - 1), slice(first, stop)
        metres[here] = distance_m(lat[before], lon[before], lat[here], lon[here])
    return pl.Series(metres)


def _with_legs(fixes: pl.DataFrame, leg_m: pl.Series, settings: Cleaning) -> pl.DataFrame:
    first = col("driver").to_physical().ne_missing(col("driver").to_physical().shift())
    fixes = fixes.with_columns(first=first).with_columns(
        leg_s=pl.when("first").then(0).otherwise(col("time").diff()),
        leg_m=pl.when("first").then(0.0).otherwise(pl.lit(leg_m)),
    )
    return fixes.with_columns(too_fast=_too_fast(col("leg_m"), col("leg_s"), settings))


def clean_trips(
    records: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally
) -> pl.DataFrame:
    """Sort one bucket's trip records by driver and time, and fill in missing distances."""
    records = _without_impossible_ends(records, extent, settings)
    identity = ["driver", *(end + name for end in ("start_", "end_") for name in MOMENT)]
    identity += ["distance_m", "fare"]
    seconds = col("end_time") - col("start_time")
    straight_m = distance_m(col("start_lat"), col("start_lon"), col("end_lat"), col("end_lon"))
    records = records.sort(*identity, "booked", *ORIGIN)
    records = tally.reject(
        records,
        {
            **_strays(records, "start_", extent, settings),
            "duplicate": pl.all_horizontal(col(identity).eq_missing(col(identity).shift())),
            "impossible duration": ~seconds.is_between(0, settings.max_trip_s),
            "impossible speed": _too_fast(straight_m, seconds + extent.time_step_s, settings),
        },
    )
    tally.count_without_drop_off(records)
    recorded = col("distance_m").is_finite() & (col("distance_m") > 0)
    return records.with_columns(
        distance_m=pl.when(recorded).then("distance_m").otherwise(straight_m)
    )


def _without_impossible_ends(
    records: pl.DataFrame, extent: Extent, settings: Cleaning
) -> pl.DataFrame:
    """Empty the drop-off times and positions that cannot be true. The pick-ups still stand."""
    lat, lon, time = col("end_lat"), col("end_lon"), col("end_time")
    possible = lat.is_not_null() & lon.is_not_null() & ~impossible_position(lat, lon)
    records = records.with_columns(
        pl.when(possible).then(col("end_lat", "end_lon")),
        pl.when(~impossible_time(time)).then(time),
    )
    far = _is_far(records, "end_", extent, settings)
    return records.with_columns(pl.when(~far).then(col("end_lat", "end_lon")))
