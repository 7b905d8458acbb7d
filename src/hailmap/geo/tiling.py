"""The interface of every way to divide a city into areas: a grid, hexagons or a user's zones."""

from typing import Any, Protocol

from hailmap.arrays import Floats, Ints


class Tiling(Protocol):
    """Each area has a key: a 64-bit integer of 0 or more. The order of keys means nothing."""

    @property
    def size_m(self) -> float:
        """The side of a square as large as the usual area."""

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """The key of the area at each position, or -1 where there is none."""

    def centre(self, keys: Ints) -> tuple[Floats, Floats]:
        """The latitude and longitude of each area's centre, which lies inside the area."""

    def names(self, keys: Ints) -> list[str]:
        """The ID by which users know each area."""

    def outlines(self, keys: Ints) -> Any:
        """An array of Shapely polygons in longitude and latitude, wound anticlockwise."""
