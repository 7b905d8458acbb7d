"""A flat map of one city, on which a position is a complex number: metres east + north * 1j."""

from dataclasses import dataclass
from math import cos, radians

import numpy as np

from hailmap.arrays import Floats, Positions
from hailmap.geo.distance import DEGREE_M, east_of


@dataclass(frozen=True)
class Plane:
    """Centred on a position. Within 50 km of it, distances are right to 1 % up to 50 degrees."""

    lat: float
    lon: float

    @property
    def _degree_east_m(self) -> float:
        return DEGREE_M * cos(radians(self.lat))

    def metres(self, lat: Floats, lon: Floats) -> Positions:
        """From WGS-84 degrees to the map."""
        return east_of(lon, self.lon) * self._degree_east_m + 1j * DEGREE_M * (lat - self.lat)

    def degrees(self, at: Positions) -> tuple[Floats, Floats]:
        """From the map to latitudes and longitudes."""
        at = np.asarray(at, complex)
        return self.lat + at.imag / DEGREE_M, east_of(self.lon + at.real / self._degree_east_m, 0)


def as_xy(at: Positions) -> Floats:
    """Positions as rows of (east, north), as trees and clustering take them."""
    return np.column_stack([at.real, at.imag])
