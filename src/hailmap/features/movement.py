"""From legs to where cabs spent their vacant minutes, and which ways they drove."""

from zlib import crc32

import numpy as np
import polars as pl
import polars.selectors as cs
from polars import col

from hailmap.arrays import Floats, Ints
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.distance import distance_m, east_of
from hailmap.geo.grid import STREETS
from hailmap.geo.tiling import Tiling

KEYS = ("time", "day", "key", "to")
SHARD_ROWS = 1_000_000
STEPS_A_CELL = 2
MAX_STEPS = 40
ROAD_LEG_S = 150
"""A longer leg says too little about the way that was taken."""
MOVING_M_S = 1.0

# Sums are of integers, so that they do not depend on how drivers fall into buckets.
VACANCY = pl.Schema(dict.fromkeys(["key", "time", "seconds", "left_s2"], pl.Int64))
"""`left_s2` sums, over those seconds, how long the search still had to go."""
TRAFFIC = pl.Schema(
    dict.fromkeys(["key", "to", "day", "steps", "fixes", "seconds", "metres"], pl.Int64)
)
"""Steps of moving cabs from a cell `to` itself or the next."""


def gap_legs(searches: pl.DataFrame) -> pl.DataFrame:
    """Where there are no tracks, take each search as one straight leg."""
    return searches.with_row_index("search").select(
        "search",
        time="end_time",
        from_lat="start_lat",
        from_lon="start_lon",
        lat="end_lat",
        lon="end_lon",
        leg_s=col("end_time") - col("start_time"),
        leg_m="distance_m",
    )


def _steps(legs: pl.DataFrame, tiling: Tiling) -> tuple[Ints, Floats, Floats, Ints]:
    """Cut legs into steps shorter than a cell.

    Gives each step's leg, its share of the leg, the share still to go, and its cell.
    """
    count = np.minimum(legs["leg_m"].to_numpy() * (STEPS_A_CELL / tiling.size_m), MAX_STEPS - 1)
    count = count.astype(np.int64) + 1
    leg = np.repeat(np.arange(legs.height), count)
    share = (1 / count)[leg]
    ahead = (np.cumsum(count)[leg] - np.arange(len(leg)) - 0.5) * share
    lat, lon = legs["lat"].to_numpy(), legs["lon"].to_numpy()
    north, east = lat - legs["from_lat"].to_numpy(), east_of(lon, legs["from_lon"].to_numpy())
    key = tiling.locate(lat[leg] - ahead * north[leg], lon[leg] - ahead * east[leg])
    return leg, share, ahead, key


def vacancy(
    legs: pl.DataFrame, searches: pl.DataFrame, tiling: Tiling, clock: Clock
) -> pl.DataFrame:
    """Sum the seconds that searching cabs spent in each area and hour, as `VACANCY`."""
    legs = legs.drop_nulls("search")
    leg, share, ahead, key = _steps(legs, tiling)
    seconds = legs["leg_s"].to_numpy()[leg]
    time = legs["time"].to_numpy()[leg] - ahead * seconds
    left_s = searches["end_time"].gather(legs["search"]).to_numpy()[leg] - time
    spent = np.maximum(np.rint(share * seconds), 1).astype(np.int64)
    time = time.astype(np.int64)
    # Summed by local hour. A change of the clocks moves whole hours, so any time's offset serves.
    period = time - (time + (clock.local(time[:1]) - time[:1]).sum()) % HOUR_S
    return summed(
        pl.DataFrame([key, period, spent, spent * left_s.astype(np.int64)], VACANCY, orient="col")
    )


def traffic(legs: pl.DataFrame, tiling: Tiling, clock: Clock | None) -> pl.DataFrame:
    """Sum the moves between areas, as `TRAFFIC`. Without a `clock`, all days count as day 0."""
    legs = legs.filter(col("leg_s") <= ROAD_LEG_S, col("leg_m") >= MOVING_M_S * col("leg_s"))
    leg, share, _, key = _steps(legs, tiling)
    last = np.diff(leg, append=-1) != 0
    # A leg's last step leads into the next leg, if that starts at the same fix.
    joined = (col("from_lat").shift(-1) == col("lat")) & (col("from_lon").shift(-1) == col("lon"))
    joined &= (col("time") - col("leg_s")).shift(-1) == col("time")
    goes_on = ~last | legs.select(joined.fill_null(False)).to_series().to_numpy()[leg]
    # A searching cab dawdles, so its pace is not that of a drive.
    purposeful = legs["search"].is_null().cast(pl.Int8)
    steps = {
        "key": key,
        "to": np.where(goes_on, np.roll(key, -1), key),
        "day": clock.day(legs["time"].to_numpy())[leg] if clock else 0 * leg,
        "steps": np.ones(len(leg), np.int64),
        "fixes": last,
        "seconds": np.rint(share * (legs["leg_s"] * purposeful).to_numpy()[leg]),
        "metres": np.rint(share * (legs["leg_m"] * purposeful).to_numpy()[leg]),
    }
    return summed(pl.DataFrame(steps).cast(TRAFFIC))


def streets(tracks: pl.DataFrame | None, trips: pl.DataFrame) -> pl.DataFrame:
    """Count the fixes of moving cabs, or else the ends of trips, in small squares.

    Each driver sets one of a square's 64 `cab_bits`. Unlike counts of cabs, these can be merged
    across days. Drivers may share a bit, so the bits that are set never exceed the drivers.
    """
    if tracks is None:
        fixes = trip_ends(trips)
    else:
        moving = col("leg_m") >= MOVING_M_S * col("leg_s")
        fixes = tracks.select(col("driver", "lat", "lon").filter(moving))
    squares = fixes.select(
        key=STREETS.locate(fixes["lat"].to_numpy(), fixes["lon"].to_numpy()),
        bit=cab_bit(fixes["driver"]),
    )
    return squares.group_by("key").agg(
        fixes=pl.len().cast(pl.Int64), cab_bits=col("bit").bitwise_or()
    )


def trip_ends(trips: pl.DataFrame) -> pl.DataFrame:
    """All pick-ups, then all known drop-offs, as `trip` (its row), `driver`, `lat` and `lon`."""
    trips = trips.with_row_index("trip")
    ends = (
        trips.select("trip", "driver", lat=f"{e}_lat", lon=f"{e}_lon") for e in ("start", "end")
    )
    return pl.concat(ends).drop_nulls("lat")


def cab_bit(drivers: pl.Series) -> pl.Series:
    """Each driver's bit in `streets`. Prepared days store these, so the hash must never change."""
    bits = {name: 1 << crc32(name.encode()) % 64 for name in drivers.unique()}
    # For no drivers at all, Polars ignores `return_dtype`.
    return drivers.replace_strict(bits, return_dtype=pl.UInt64).cast(pl.UInt64)


def summed(table: pl.DataFrame) -> pl.DataFrame:
    """Merge the rows of one of these tables that are about the same place and time."""
    keys, shards = [name for name in KEYS if name in table.columns], table.height // SHARD_ROWS + 1
    # A large table goes shard by shard, as grouping takes several times its input's memory.
    parts = (table.filter(col("key").hash() % shards == shard) for shard in range(shards))
    bits = cs.by_name("cab_bits", require_all=False)
    merged = bits.bitwise_or(), (cs.exclude(keys) - bits).sum()
    sums = (part.lazy().group_by(keys).agg(merged) for part in (parts if shards > 1 else [table]))
    return pl.concat(one.collect(engine="streaming") for one in sums)


def with_paths(searches: pl.DataFrame, legs: pl.DataFrame) -> pl.DataFrame:
    """Add `path_lat` and `path_lon`: where the cab was after each minute of its search."""
    legs, start_s = legs.drop_nulls("search"), searches["start_time"].to_numpy()
    seconds = searches["end_time"].to_numpy() - start_s
    # Laid end to end on one time axis, all searches are interpolated at once.
    zero = np.cumsum(seconds + 1) - seconds
    owner = legs["search"].to_numpy()
    knots = np.concatenate(
        [zero, zero + seconds, (zero - start_s)[owner] + legs["time"].to_numpy()]
    )
    order, minutes = np.argsort(knots, kind="stable"), np.maximum(-(-seconds // 60), 1)
    search = np.repeat(np.arange(searches.height), minutes)
    minute = np.arange(1, len(search) + 1) - (np.cumsum(minutes) - minutes)[search]
    moments = zero[search] + np.minimum(60 * minute, seconds[search])
    paths = {"search": search}
    for name in ("lat", "lon"):
        values = np.concatenate([searches[f"start_{name}"], searches[f"end_{name}"], legs[name]])
        found = np.interp(moments, knots[order], values[order]) if len(knots) else values
        paths[f"path_{name}"] = found.astype(np.float32)
    return searches.hstack(
        pl.DataFrame(paths).group_by("search", maintain_order=True).all().drop("search")
    )


def path_legs(searches: pl.DataFrame) -> pl.DataFrame:
    """The legs between the positions of `with_paths`, for the searches that had no silence."""
    minute = pl.int_range(1, pl.len() + 1).over("search")
    legs = searches.with_row_index("search").filter(queue_s=0).explode("path_lat", "path_lon")
    legs = legs.with_columns(
        time=pl.min_horizontal(col("start_time") + 60 * minute, "end_time"),
        lat=col("path_lat").cast(pl.Float64),
        lon=col("path_lon").cast(pl.Float64),
    )
    legs = legs.with_columns(
        col(name).shift().over("search").fill_null(col(f"start_{name}")).alias(f"from_{name}")
        for name in ("time", "lat", "lon")
    )
    metres = distance_m(col("from_lat"), col("from_lon"), col("lat"), col("lon"))
    return legs.with_columns(leg_s=col("time") - col("from_time"), leg_m=metres)
