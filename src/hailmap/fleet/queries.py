"""What cabs ask, and where they are sent, as parallel arrays with a row for each cab."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hailmap.arrays import Bools, Floats, Ints


class Queries(NamedTuple):
    """Vacant cabs that ask where to go."""

    lat: Floats
    lon: Floats
    """WGS-84 degrees."""
    time: Ints
    """Unix seconds."""
    driver: NDArray[np.object_]
    """IDs as text, or None for a cab that gave none."""

    def where(self, rows: Ints | Bools) -> "Queries":
        """Select some of the cabs."""
        return Queries(self.lat[rows], self.lon[rows], self.time[rows], self.driver[rows])


class Destinations(NamedTuple):
    """Where each cab should drive to and wait. Only `lat` and `lon` are required."""

    lat: Floats
    lon: Floats
    """WGS-84 degrees. The cab's own position, or NaN, means stay."""
    ask_again_min: Floats | float = 3.0
    """When a cab that is still vacant should ask again."""
    wait_min: Floats | float = np.nan
    """The promised minutes to a fare, the drive included."""
    wait_low_min: Floats | float = np.nan
    wait_high_min: Floats | float = np.nan
    """Eight cabs in ten should have a fare between these two."""
    routes: Sequence[Floats] | None = None
    """For each cab, rows of (lat, lon) to pass on the way. Without them it drives straight."""
