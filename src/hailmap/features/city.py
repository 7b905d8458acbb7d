"""A fleet's activity with its drivers and areas numbered."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from hailmap import limits
from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.features.activity import Activity
from hailmap.features.cabs import DAILY_ID_S, Cabs
from hailmap.features.context import Context
from hailmap.features.fares import TRIP_M, TRIP_S
from hailmap.features.movement import trip_ends
from hailmap.features.task import ANYONE, Pickups, Places, Task
from hailmap.geo.areas import Areas
from hailmap.geo.distance import in_space
from hailmap.reading.parse.positions import position
from hailmap.reading.poi_classes import CLASSES
from hailmap.settings import Learning
from hailmap.trips.rounding import coarse_decimals

ROAD_FIXES, ROAD_SHARE = 3, 0.02
"""An area has a road if it has this many fixes, and this many for each step through it."""
LASTING_SHARE = 0.1
"""IDs are renewed daily unless this share of trips is by drivers seen for over `DAILY_ID_S`."""
CENTRES_APART_M = 80


def with_last_trips(searches: pl.DataFrame, trips: pl.DataFrame) -> pl.DataFrame:
    """Add `hired_lat` and `hired_lon`: where the trip began that ended as each search started."""
    key = ["driver", "start_time"]
    ended = trips.select(
        "driver", start_time="end_time", hired_lat="start_lat", hired_lon="start_lon"
    )
    return searches.join(ended.unique(key, keep="first"), key, "left", maintain_order="left")


@dataclass(frozen=True)
class City:
    activity: Activity
    pois: pl.DataFrame | None = None
    """lat, lon, name, category, and the number of its class as `kind`."""
    min_cabs: int = Learning.min_cabs
    context: Context | None = None

    @cached_property
    def areas(self) -> Areas:
        """Where trips began or ended, and the roads between."""
        tiling = self.activity.tiling
        keys = tiling.locate(*position(trip_ends(self.activity.trips)))
        seen = self.activity.traffic.group_by("key").agg(pl.sum("fixes", "steps"))
        # Legs cut corners over water and parks, but fixes never lie there.
        roads = seen.filter(pl.col("fixes") >= (pl.col("steps") * ROAD_SHARE).clip(ROAD_FIXES))
        known = np.unique(np.concatenate([keys, roads["key"].to_numpy()]))
        if len(known) > limits.AREAS:
            raise InputError(
                f"The data covers {len(known):,} areas, and the limit is {limits.AREAS:,}. "
                "Give a larger --cell-m, a lower --h3, or a smaller --city-radius-m."
            )
        return Areas(tiling, known[known >= 0])

    @cached_property
    def drivers(self) -> list[str]:
        """The drivers' IDs. Empty if there are none, or if they are renewed every day."""
        trips, time = self.activity.trips, pl.col("start_time")
        span_s = time.max() - time.min()
        lasting = (span_s.over("driver") > DAILY_ID_S).mean() > LASTING_SHARE
        if not trips.select(lasting | (span_s < 2 * DAILY_ID_S)).item():
            return []
        return sorted(set(trips["driver"].unique()) - {""})

    @cached_property
    def cabs(self) -> Cabs:
        """Who made each of the task's pick-ups."""
        return Cabs.of(self.activity.trips, self.task.pickups.day)

    @cached_property
    def fleet_size(self) -> int:
        """The distinct cabs that picked up anywhere."""
        return int(self.cabs.count(np.zeros(len(self.task.pickups), int), 1)[0])

    @cached_property
    def shared_areas(self) -> Bools:
        """Whether `min_cabs` cabs picked up in each area, or all cabs of a smaller fleet."""
        cabs = self.cabs.count(self.task.pickups.place, len(self.areas))
        needed = min(self.min_cabs, self.fleet_size)
        if cabs.max() < needed:
            raise InputError(
                f"No area has pick-ups by {needed} distinct cabs, so any advice could give away "
                "one cab's customer. Give more days, larger areas, or a lower --min-cabs."
            )
        return cabs >= needed

    @cached_property
    def has_points(self) -> bool:
        """Whether positions are exact: not rounded, nor districts' centres that lie apart."""
        if coarse_decimals(self.activity.trips):
            return False
        pickups = self.task.pickups
        distinct = pl.DataFrame([pickups.lat, pickups.lon]).unique().to_numpy()
        if self.activity.traffic.height or len(distinct) > len(pickups) / 2:
            return True
        where = in_space(*distinct.T)
        return bool(np.median(KDTree(where).query(where, [2])[0]) < CENTRES_APART_M)

    def driver_numbers(self, names: pl.Series) -> Ints:
        numbers = range(1, len(self.drivers) + 1)
        return names.replace_strict(
            self.drivers, numbers, default=ANYONE, return_dtype=pl.Int32
        ).to_numpy()

    @cached_property
    def poi_counts(self) -> Floats:
        """Areas x classes. The last column counts the POIs that have no class."""
        counts = np.zeros((len(self.areas), len(CLASSES) + 1))
        if self.pois is not None:
            area = self.areas.at(*position(self.pois))
            kind = self.pois["kind"].fill_null(len(CLASSES)).to_numpy()
            np.add.at(counts, (area[area >= 0], kind[area >= 0]), 1)
        return counts

    @cached_property
    def task(self) -> Task:
        """The pick-ups and the areas, as scorers learn from them."""
        trips, clock = self.activity.trips, self.activity.clock
        time, (lat, lon) = trips["start_time"].to_numpy(), position(trips, "start_")
        searches = (
            with_last_trips(self.activity.searches, trips)
            .select(
                "driver",
                "hired_lat",
                "hired_lon",
                from_s="start_time",
                from_lat="start_lat",
                from_lon="start_lon",
                start_time="end_time",
            )
            .unique(["driver", "start_time"], keep="first")
        )
        begun = trips.select("driver", "start_time").join(
            searches, ["driver", "start_time"], "left", maintain_order="left"
        )
        (from_lat, from_lon), ends = position(begun, "from_"), position(trips, "end_")
        trip_s, trip_m = (
            trips.select(length).to_series().to_numpy() for length in (TRIP_S, TRIP_M)
        )
        timed = trips["end_time"].is_not_null().to_numpy()
        pickups = Pickups(
            driver=self.driver_numbers(trips["driver"]),
            slot=clock.slot(time).astype(np.int32),
            place=self.areas.at(lat, lon).astype(np.int32),
            time=time,
            day=clock.day(time).astype(np.int32),
            lat=lat,
            lon=lon,
            trip_s=trip_s.astype(np.int32),
            trip_m=trip_m.astype(np.float32),
            from_lat=from_lat.astype(np.float32),
            from_lon=from_lon.astype(np.float32),
            origin=self._area_or_none(from_lat, from_lon),
            from_s=begun["from_s"].fill_null(-1).to_numpy(),
            hired_lat=begun["hired_lat"].cast(pl.Float32).to_numpy(),
            hired_lon=begun["hired_lon"].cast(pl.Float32).to_numpy(),
            end_lat=ends[0].astype(np.float32),
            end_lon=ends[1].astype(np.float32),
            end_place=np.where(timed, self._area_or_none(*ends), -1),
            end_slot=clock.slot(time + trip_s).astype(np.int32),
        )
        places = Places(*self.areas.centres, np.zeros(len(self.areas), int), self.poi_counts)
        if context := self.context and self.context.over_areas(self.areas):
            pickups = replace(pickups, context=context.at(time, pickups.place))
        return Task(pickups, places, len(self.drivers) + 1, clock, context)

    def _area_or_none(self, lat: Floats, lon: Floats) -> Ints:
        """The area at each position, or -1, also where the position is unknown."""
        area, known = np.full(len(lat), -1, np.int32), np.isfinite(lat)
        area[known] = self.areas.at(lat[known], lon[known])
        return area
