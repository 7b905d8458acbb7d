"""The areas that a model knows, numbered in the order of their keys."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.geo.tiling import Tiling


@dataclass(frozen=True)
class Areas:
    """Some of a tiling's areas."""

    tiling: Tiling
    keys: Ints
    """Sorted. An area's number is its place here."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def centres(self) -> tuple[Floats, Floats]:
        return self.tiling.centre(self.keys)

    @cached_property
    def circle(self) -> tuple[float, float, float]:
        """The latitude, longitude and radius in metres of a circle around all areas."""
        lats, lons = self.centres
        lat, lon = float(np.sort(lats)[len(self) // 2]), float(np.sort(lons)[len(self) // 2])
        return lat, lon, float(distance_m(lat, lon, lats, lons).max())

    def names(self, area: Ints) -> list[str]:
        """The ID of each area."""
        return self.tiling.names(self.keys[area])

    def number(self, keys: Ints) -> Ints:
        """The number of each key, or -1."""
        found = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, -1)

    def at(self, lat: Floats, lon: Floats) -> Ints:
        """The number of the area at each position, or -1."""
        return self.number(self.tiling.locate(lat, lon))

    def nearest(self, lat: Floats, lon: Floats, radius_m: float) -> tuple[Ints, Floats]:
        """The area at each position, or else the nearest within a radius, and the metres to it."""
        area, away_m = self.at(lat, lon), np.zeros(len(lat), np.float32)
        for row in np.flatnonzero(area < 0).tolist():
            near, metres = self.within(lat[row], lon[row], radius_m)
            if len(near):
                area[row], away_m[row] = near[metres.argmin()], metres.min()
        return area, away_m

    def within(self, lat: float, lon: float, radius_m: float) -> tuple[Ints, Floats]:
        """The areas whose centres lie within a radius, by number, and their distances."""
        lats, lons = self.centres
        order, sorted_lats = self._by_latitude
        reach = radius_m / DEGREE_M
        south, north = sorted_lats.searchsorted([lat - reach, lat + reach])
        band = np.sort(order[south:north])
        metres = distance_m(lat, lon, lats[band], lons[band])
        near = metres <= radius_m
        return band[near], metres[near]

    @cached_property
    def _by_latitude(self) -> tuple[Ints, Floats]:
        """The areas from south to north, and their latitudes."""
        lats, _ = self.centres
        order = np.argsort(lats)
        return order, lats[order]
