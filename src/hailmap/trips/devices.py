"""Judging each device by its fixes, and rejecting the rows of those that cannot be believed."""

import numpy as np
import polars as pl
from polars import col

from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.distance import distance_m
from hailmap.reading.parse.positions import position
from hailmap.settings import Cleaning
from hailmap.status import Status
from hailmap.trips.rounding import ROUNDED_PLACES, is_rounded
from hailmap.trips.stretches import WALKING_M_S
from hailmap.trips.tally import CARRIED, Tally

SHARED_ID = "shared ID"
ROUNDED = "rounded positions"
STUCK = "status never changes"
FROZEN = "frozen position and status"
INVERTED = "inverted status"

SHARED_LEGS, SHARED_SHARE = 20, 0.2
"""An ID is shared if this many of its legs, and this share of them, are impossibly fast."""
ROUNDED_DECIMALS, ROUNDED_FIX_SHARE = 2, 0.5
"""Steps of a kilometre in this share of a track hide short trips, and where the cab drove."""
STUCK_DRIVING_S = 4 * HOUR_S
"""A working cab does not drive this long without one change of status."""
FROZEN_S, FROZEN_FIXES = 12 * HOUR_S, 100
"""A working receiver does not repeat one exact position this long and this often."""
COMPARED_S = 120
"""The pace of a shorter stretch says little, as it may be flicker."""
CLEARLY_FASTER, CLEARLY_FASTER_M_S = 1.2, 0.2
"""One pace is above another if it exceeds it by this factor, and then by this much."""
SIGMAS = 3
INVERTED_SHARE = 0.6


def without_rounded_tracks(fixes: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Reject the sorted fixes of devices that round their positions to two decimals."""
    firsts = fixes.select("driver", "lat", "lon").filter(fixes["first"])
    suspects = firsts["driver"].filter(is_rounded(*position(firsts), ROUNDED_DECIMALS))
    if suspects.is_empty():
        return fixes
    tracks = fixes.filter(col("driver").is_in(suspects.implode()))
    tracks = tracks.with_columns(rounded=is_rounded(*position(tracks), ROUNDED_DECIMALS))
    devices = tracks.group_by("driver").agg(
        share=pl.mean("rounded"), places=pl.struct("lat", "lon").n_unique()
    )
    faulty = devices.filter(col("share") > ROUNDED_FIX_SHARE, col("places") >= ROUNDED_PLACES)
    return tally.reject_devices(fixes, ROUNDED, col("driver").is_in(faulty["driver"].implode()))


def without_shared_ids(fixes: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Reject the fixes of an ID that jumps between several cabs: all of them, or some days'.

    The fixes are sorted by `key`, which is the time plus a multiple of 2**33 for the driver.
    """
    key = fixes["key"].to_numpy()
    jumps = key[fixes["too_fast"].to_numpy()]
    shared = np.zeros(fixes.height, bool)
    for span_s in (2**33, DAY_S):
        starts, counts = np.unique(jumps - jumps % 2**33 % span_s, return_counts=True)
        firsts, stops = key.searchsorted([starts, starts + span_s])
        faulty = (counts >= SHARED_LEGS) & (counts >= SHARED_SHARE * (stops - firsts))
        for first, stop in zip(firsts[faulty], stops[faulty], strict=True):
            shared[first:stop] = True
    if not shared.any():
        return fixes
    return tally.reject_devices(fixes, SHARED_ID, pl.lit(pl.Series(shared)))


def without_bad_statuses(fixes: pl.DataFrame, settings: Cleaning, tally: Tally) -> pl.DataFrame:
    """Reject the clean fixes of devices whose status is stuck or inverted."""
    if settings.trust_status:
        return fixes
    changes = (
        fixes.lazy()
        .select("driver", "time", "lat", "lon", "status", "first", "file")
        .filter(col("first") | (col("status") != col("status").shift()))
        .collect()
    )
    verdicts = _unchanging(fixes, changes, settings) | {INVERTED: _inverted(changes, tally)}
    for reason, drivers in verdicts.items():
        if not drivers.is_empty():
            fixes = tally.reject_devices(fixes, reason, col("driver").is_in(drivers.implode()))
    return fixes


def looks_inverted(occupied_faster: pl.Expr, vacant_faster: pl.Expr) -> pl.Expr:
    """Whether vacant stretches outpace their occupied neighbours more often than by chance.

    This is a sign test. Where the status is right, they do so in about one pair of nine.
    """
    pairs = occupied_faster + vacant_faster
    is_significant = vacant_faster > occupied_faster + SIGMAS * pairs.sqrt()
    return is_significant & (vacant_faster > INVERTED_SHARE * pairs)


def _unchanging(
    fixes: pl.DataFrame, changes: pl.DataFrame, settings: Cleaning
) -> dict[str, pl.Series]:
    """The drivers with one status throughout, and enough data to show a fault, by reason."""
    drivers = changes.filter("first", col("first").shift(-1, fill_value=True))["driver"]
    if drivers.is_empty():
        return {}
    legs = fixes.lazy().filter(col("driver").is_in(drivers.implode()), ~col("cut"))
    seconds, driving = col("leg_s"), col("leg_m") > WALKING_M_S * col("leg_s")
    occupied = col("status") == Status.OCCUPIED
    devices = legs.group_by("driver").agg(
        frozen=(col("leg_m").max() == 0) & (seconds.sum() >= FROZEN_S) & (pl.len() >= FROZEN_FIXES),
        stuck=(seconds.filter(driving).sum() >= STUCK_DRIVING_S)
        | (seconds.filter(occupied).sum() > settings.max_trip_s),
    )
    judged = devices.collect()
    return {FROZEN: judged.filter("frozen")["driver"], STUCK: judged.filter("stuck")["driver"]}


def _inverted(changes: pl.DataFrame, tally: Tally) -> pl.Series:
    """The drivers whose status looks inverted. Everyone's comparisons are added to the tally.

    A hired cab heads somewhere, and a vacant one circles or stands. So each stretch is compared
    with the one before it by its pace: the straight line between its ends, over its duration.
    """
    seconds = col("time").shift(-1) - col("time")
    metres = distance_m(col("lat"), col("lon"), col("lat").shift(-1), col("lon").shift(-1))
    comparable = ~col("first") & ~col("first").shift(-1) & (seconds >= COMPARED_S)
    comparable &= col("status").is_in([Status.VACANT, Status.OCCUPIED])
    pace, is_occupied = col("pace"), col("status") == Status.OCCUPIED
    occupied = pl.when(is_occupied).then(pace).otherwise(pace.shift())
    vacant = pl.when(is_occupied).then(pace.shift()).otherwise(pace)
    pairs = (
        changes.lazy()
        .with_columns(pace=pl.when(comparable).then(metres / seconds))
        .select(
            "driver",
            "time",
            "file",
            occupied=occupied > CLEARLY_FASTER * vacant + CLEARLY_FASTER_M_S,
            vacant=vacant > CLEARLY_FASTER * occupied + CLEARLY_FASTER_M_S,
        )
        .collect()
    )
    own = pairs.filter(tally.window.holds(col("time")), col("file") != CARRIED)
    tally.faster.update(own.select(pl.sum("occupied", "vacant")).row(0, named=True))
    counts = pairs.group_by("driver").agg(pl.sum("occupied", "vacant"))
    return counts.filter(looks_inverted(col("occupied"), col("vacant")))["driver"]
