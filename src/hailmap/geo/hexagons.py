"""Areas that are H3 hexagons, so that their IDs join with other data on H3."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from h3.api import basic_int as h3

from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import east_of


@dataclass(frozen=True)
class Hexagons:
    """A `Tiling` whose keys are H3's indexes, and whose IDs are H3's strings."""

    resolution: int

    @property
    def size_m(self) -> float:
        return float(h3.average_hexagon_area(self.resolution, "m^2") ** 0.5)

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        keys = np.full(len(lat), -1, np.int64)
        rows = np.isfinite(lat) & np.isfinite(lon)
        keys[rows] = self._ask_h3(lat[rows], lon[rows])
        return keys

    def _ask_h3(self, lat: Floats, lon: Floats) -> Ints:
        keys = map(h3.latlng_to_cell, lat.tolist(), lon.tolist(), repeat(self.resolution))
        return np.fromiter(keys, np.int64, len(lat))

    def centre(self, keys: Ints) -> tuple[Floats, Floats]:
        lat, lon = np.reshape([h3.cell_to_latlng(key) for key in keys.tolist()], (-1, 2)).T
        return lat, lon

    def names(self, keys: Ints) -> list[str]:
        return [h3.int_to_str(key) for key in keys.tolist()]

    def outlines(self, keys: Ints) -> Any:
        import shapely

        polygons = np.empty(len(keys), object)
        for row, key in enumerate(keys.tolist()):
            lat, lon = np.transpose(h3.cell_to_boundary(key))
            # A hexagon on the date line stays in one piece.
            lon = lon[0] + east_of(lon, lon[0])
            polygons[row] = shapely.polygons(np.column_stack([lon, lat]))
        return polygons
