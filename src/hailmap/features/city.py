"""A fleet's activity with its drivers and areas numbered."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from hailmap.arrays import Floats, Ints
from hailmap.features.activity import Activity
from hailmap.features.poi_classes import CLASSES, classify
from hailmap.features.task import ANYONE, Pickups, Places, Task
from hailmap.geo.areas import Areas
from hailmap.ingest.extent import impossible_position

ROAD_FIXES = 3
ROAD_SHARE = 0.02


def position(table: pl.DataFrame, end: str = "") -> tuple[Floats, Floats]:
    return table[f"{end}lat"].to_numpy(), table[f"{end}lon"].to_numpy()


@dataclass(frozen=True)
class City:
    activity: Activity
    pois: pl.DataFrame | None = None
    """lat, lon, name, category, and the number of its class as `kind`."""

    @cached_property
    def areas(self) -> Areas:
        """Where trips began or ended, and the roads between."""
        tiling, trips = self.activity.tiling, self.activity.trips
        keys = [tiling.locate(*position(trips, end)) for end in ("start_", "end_")]
        seen = self.activity.traffic.group_by("key").agg(pl.sum("fixes", "steps"))
        # Legs cut corners over water and parks, but fixes never lie there.
        roads = seen.filter(pl.col("fixes") >= (pl.col("steps") * ROAD_SHARE).clip(ROAD_FIXES))
        return Areas(tiling, np.unique(np.concatenate([*keys, roads["key"].to_numpy()])))

    @cached_property
    def drivers(self) -> list[str]:
        return sorted(set(self.activity.trips["driver"].unique()) - {""})

    def driver_numbers(self, names: pl.Series) -> Ints:
        numbers = range(1, len(self.drivers) + 1)
        return names.replace_strict(
            self.drivers, numbers, default=ANYONE, return_dtype=pl.Int32
        ).to_numpy()

    @cached_property
    def poi_counts(self) -> Floats:
        counts = np.zeros((len(self.areas), len(CLASSES) + 1))
        if self.pois is not None:
            area = self.areas.at(*position(self.pois))
            kind = self.pois["kind"].fill_null(len(CLASSES)).to_numpy()
            np.add.at(counts, (area[area >= 0], kind[area >= 0]), 1)
        return counts

    @cached_property
    def task(self) -> Task:
        """The choice among areas."""
        trips, clock = self.activity.trips, self.activity.clock
        time, (lat, lon) = trips["start_time"].to_numpy(), position(trips, "start_")
        pickups = Pickups(
            driver=self.driver_numbers(trips["driver"]),
            slot=clock.slot(time),
            place=self.areas.at(lat, lon),
            time=time,
            day=clock.day(time),
            lat=lat,
            lon=lon,
            trip_s=trips["end_time"].to_numpy() - time,
            trip_m=trips["distance_m"].to_numpy(),
        )
        places = Places(*self.areas.centres, np.zeros(len(self.areas), int), self.poi_counts)
        return Task(pickups, places, len(self.drivers) + 1)


def classified(pois: pl.DataFrame, table: str | None) -> pl.DataFrame:
    """The POIs that have a position, each with its class."""
    pois = pois.filter(~impossible_position(pl.col("lat"), pl.col("lon")))
    return pois.with_columns(kind=classify(pois["category"], table))
