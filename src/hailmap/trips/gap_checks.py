"""Telling when the gaps between trips are no searches, as they hide other trips."""

import math
from dataclasses import replace

import polars as pl
from polars import col

from hailmap.geo.distance import distance_m
from hailmap.settings import Cleaning
from hailmap.trips.reasons import SAMPLED_GAP
from hailmap.trips.stretches import Stretches
from hailmap.trips.tally import Tally

OVERLAPPING = "overlapping trips"
OVERLAP_S = 60
"""A trip may begin this long before the last one ends, as times are often rounded to minutes."""
OVERLAPS, OVERLAP_SHARE = 3, 0.1
"""An ID is shared if this many of its trips, and this share of them, overlap an earlier one."""
ROOMY_DURATION, ROOMY_DISTANCE = 1.5, 1 / 3
"""A gap has room for a trip if it exceeds these multiples of the median trip's."""
ROOMY_SHARE = 0.4
"""A quarter of gaps have room for a trip in complete records, and half do in a 50 % sample."""
JUDGED_GAPS = 20


def without_false_gaps(found: Stretches, settings: Cleaning, tally: Tally) -> Stretches:
    """Set aside the searches of IDs that several cabs share, or all if the trips are a sample."""
    if found.tracked or found.searches.is_empty():
        return found
    searches = _without_overlaps(found.trips, found.searches, tally)
    if not settings.trust_gaps and _is_sample(found.trips, searches):
        searches = tally.set_aside(searches, {SAMPLED_GAP: col("driver").is_not_null()})
    return replace(found, searches=searches)


def _without_overlaps(trips: pl.DataFrame, searches: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    """Set aside the gaps that lie inside a trip of the same ID, and all those of a shared ID."""
    same_driver = col("driver") == col("driver").shift()
    overlaps = same_driver & (col("start_time") < col("end_time").shift() - OVERLAP_S)
    trips = trips.select("driver", "start_time", "end_time", overlaps=overlaps)
    suspects = trips.filter("overlaps", col("driver") != "")["driver"].unique()
    if suspects.is_empty():
        return searches
    trips = trips.filter(col("driver").is_in(suspects.implode()))
    counts = trips.group_by("driver").agg(count=pl.sum("overlaps"), share=pl.mean("overlaps"))
    shared = counts.filter(col("count") >= OVERLAPS, col("share") >= OVERLAP_SHARE)["driver"]
    tally.note_devices(OVERLAPPING, shared)

    busy_until = col("end_time").cum_max().over("driver")
    covered = trips.filter(busy_until > col("end_time") + OVERLAP_S)
    inside = pl.struct("driver", "start_time").is_in(
        covered.select(pl.struct("driver", start_time="end_time")).to_series().implode()
    )
    tests = {"gap among overlapping trips": inside | col("driver").is_in(shared.implode())}
    return tally.set_aside(searches, tests)


def _is_sample(trips: pl.DataFrame, gaps: pl.DataFrame) -> bool:
    """Whether too many gaps have room for another trip, by over two standard errors.

    A gap that ends near the last pick-up does not count, as the cab may have gone back to a stand.
    """
    if gaps.height < JUDGED_GAPS:
        return False
    seconds = col("end_time") - col("start_time")
    metres = distance_m(col("start_lat"), col("start_lon"), col("end_lat"), col("end_lon"))
    usual_s, usual_m = trips.select(s=seconds.median(), m=metres.median()).fill_null(0).row(0)
    last_pickups = trips.select("driver", start_time="end_time", lat="start_lat", lon="start_lon")
    gaps = gaps.join(last_pickups, ["driver", "start_time"], "left")
    from_last_m = distance_m(col("lat"), col("lon"), col("end_lat"), col("end_lon"))
    is_long = seconds > ROOMY_DURATION * usual_s
    is_far = pl.min_horizontal("distance_m", from_last_m) > ROOMY_DISTANCE * usual_m
    share = gaps.select((is_long & is_far).mean()).item()
    return bool(share > ROOMY_SHARE + 1 / math.sqrt(gaps.height))
