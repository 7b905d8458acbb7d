"""Learning what the map shows: the places' names, the areas of each slot, and the backdrop."""

import numpy as np
import polars as pl
from polars import col

from hailmap.advice.map_info import MapInfo
from hailmap.advice.points import Points
from hailmap.arrays import Bools
from hailmap.features.city import City
from hailmap.features.fares import by_origin, takings
from hailmap.features.movement import cab_bit, trip_ends
from hailmap.features.pooling import Pools
from hailmap.geo.grid import STREETS
from hailmap.geo.slots import SLOTS
from hailmap.learning.place_names import learn_names
from hailmap.learning.streets import StreetPlan
from hailmap.reading.parse.positions import position
from hailmap.settings import Settings

MAX_SQUARES = 120_000
"""The backdrop keeps at most this many squares, the busiest."""
COUNTED_TRIPS = 0.5
"""Tracks draw the backdrop if the cabs that they tell apart made this share of the trips."""


def learn_map_info(
    city: City, points: Points, plan: StreetPlan | None, settings: Settings
) -> MapInfo:
    """Name the places, value the fares, and choose what may be drawn."""
    fares, basis = takings(city.activity.trips, settings.tariff)
    trip_value = by_origin(fares, city.task, Pools.of(*city.areas.centres))
    backdrop = _backdrop(city)
    return MapInfo(
        **learn_names(city, points, plan, settings)._asdict(),
        street_lines=plan.map_lines() if plan else [],
        shown=_shared_in_slot(city),
        trip_value=trip_value.astype(np.float32),
        basis=basis,
        streets=backdrop["key"].to_numpy(),
        street_counts=backdrop["cabs"].clip(upper_bound=2**16 - 1).cast(pl.UInt16).to_numpy(),
    )


def _shared_in_slot(city: City) -> Bools:
    """Slots x areas: whether `min_cabs` cabs picked up there and then."""
    pickups, areas = city.task.pickups, len(city.areas)
    slot_and_area = pickups.slot.astype(np.int64) * areas + pickups.place
    cabs = city.cabs.count(slot_and_area, SLOTS * areas)
    return cabs.reshape(SLOTS, areas) >= city.min_cabs


def _backdrop(city: City) -> pl.DataFrame:
    """The `key` of each square that enough cabs used, sorted, and the number of those `cabs`."""
    squares = _track_squares(city)
    if squares is None:
        squares = _trip_end_squares(city)
    shared = squares.filter(col("cabs") >= city.min_cabs)
    return shared.top_k(MAX_SQUARES, by=["cabs", "fixes", "key"]).sort("key")


def _track_squares(city: City) -> pl.DataFrame | None:
    """The squares of the tracks, with their `fixes` and `cabs`. None if cabs cannot be counted."""
    streets = city.activity.streets
    if "cab_bits" not in streets.columns or streets["cab_bits"].has_nulls():
        return None  # Some days were prepared in format 1.
    # A cab whose ID is renewed sets ever more bits, so those of such IDs count for nothing.
    bit, lasting = cab_bit(city.activity.trips["driver"]).to_numpy(), city.cabs.lasting
    counted = np.bitwise_or.reduce(bit[lasting]) & ~np.bitwise_or.reduce(bit[~lasting])
    if np.mean((bit & counted) > 0) < COUNTED_TRIPS:
        return None
    cabs = (col("cab_bits") & pl.lit(int(counted), pl.UInt64)).bitwise_count_ones()
    return streets.select("key", "fixes", cabs=cabs)


def _trip_end_squares(city: City) -> pl.DataFrame:
    """The squares where trips began or ended, with the count of those `fixes` and of `cabs`."""
    ends = trip_ends(city.activity.trips)
    squares = STREETS.locate(*position(ends))
    keys, square, fixes = np.unique(squares, return_inverse=True, return_counts=True)
    cabs = city.cabs.where(ends["trip"].to_numpy()).count(square, len(keys))
    return pl.DataFrame({"key": keys, "fixes": fixes, "cabs": cabs})
