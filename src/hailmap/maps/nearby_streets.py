"""The streets around a position, so that a phone need not download the whole map."""

from typing import Any

import numpy as np

from hailmap.advice.map_info import MapInfo
from hailmap.geo.distance import DEGREE_M
from hailmap.geo.grid import STREETS

MOST_LINES = 1000
MOST_SQUARES = 8000


class NearbyStreets:
    """A model's named streets, or without any its backdrop squares, indexed by position."""

    def __init__(self, map_info: MapInfo) -> None:
        self._lines = sorted(map_info.street_lines, key=lambda line: not line.major)
        corners = [(s.lat.min(), s.lon.min(), s.lat.max(), s.lon.max()) for s in self._lines]
        self._south_west, self._north_east = np.hsplit(np.reshape(corners, (-1, 4)), 2)
        busiest_first = np.argsort(-map_info.street_counts.astype(float), kind="stable")
        self._squares = np.column_stack(STREETS.centre(map_info.streets[busiest_first]))

    def around(self, lat: float, lon: float, reach_m: float) -> dict[str, Any]:
        """What lies within `reach_m` to each side, with main roads and busy squares first."""
        reach = reach_m / DEGREE_M / np.array([1, np.cos(np.radians(lat))])
        centre = np.array([lat, lon])
        low, high = centre - reach, centre + reach
        overlaps = ((self._north_east >= low) & (self._south_west <= high)).all(1)
        lines = [self._lines[n] for n in np.flatnonzero(overlaps)[:MOST_LINES]]
        is_inside = ((self._squares >= low) & (self._squares <= high)).all(1)
        squares = self._squares[is_inside][:MOST_SQUARES]
        return {
            "lines": [
                {
                    "name": line.name,
                    "major": line.major,
                    "positions": np.column_stack([line.lat, line.lon]).round(5).tolist(),
                }
                for line in lines
            ],
            "squares": [] if lines else squares.round(5).tolist(),
        }
