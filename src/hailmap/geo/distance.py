"""Metres between positions."""

from typing import Any

import numpy as np

from hailmap.arrays import Floats

EARTH_RADIUS_M = 6_371_008.8
DEGREE_M = EARTH_RADIUS_M * np.pi / 180


def on_earth(lat: Any, lon: Any) -> Any:
    """Whether a position is on the globe. Takes numbers, arrays or Polars expressions."""
    return (abs(lat) <= 90) & (abs(lon) <= 180)


def east_of(lon: Any, origin: Any) -> Any:
    """Degrees east of `origin`, the short way round, so that the date line is no seam."""
    east = lon - origin
    turns = east * (1 / 360)
    return east - 360 * (turns.round() if hasattr(turns, "round") else round(turns, 0))


def distance_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Distance between numbers, arrays or Polars expressions.

    Equirectangular at the mean latitude: within 0.01 % of the great circle up to 100 km.
    """
    return DEGREE_M * (_across(lat1, lon1, lat2, lon2) ** 2 + (lat2 - lat1) ** 2) ** 0.5


def offsets_m(lat1: Any, lon1: Any, lat2: Floats, lon2: Floats) -> np.ndarray:
    """From the first positions to the second, as complex metres: east + north * 1j."""
    return (DEGREE_M * (_across(lat1, lon1, lat2, lon2) + 1j * (lat2 - lat1))).astype(np.complex64)


def _across(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    middle = (lat1 + lat2) * (np.pi / 360)
    # Single precision is exact to a millimetre in 10 km, and vectorised.
    narrowing = middle.cos() if hasattr(middle, "cos") else np.cos(middle, dtype=np.float32)
    return east_of(lon2, lon1) * narrowing


def in_space(lat: Floats, lon: Floats) -> Floats:
    """Positions as x, y, z in metres from the Earth's centre, for nearest-neighbour searches."""
    phi, lam = np.radians(lat), np.radians(lon)
    across = np.cos(phi)
    return EARTH_RADIUS_M * np.stack([across * np.cos(lam), across * np.sin(lam), np.sin(phi)], -1)
