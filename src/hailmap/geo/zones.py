"""Areas that are a user's own polygons."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import DEGREE_M


@dataclass(frozen=True)
class Zones:
    """A `Tiling` whose keys are places in `ids`."""

    ids: list[str]
    lat: Floats
    lon: Floats
    """A position inside each zone, which stands for its centre."""
    wkb: np.ndarray
    """One geometry collection of all zones."""
    cell_m: float
    """The side of a square as large as the usual zone."""

    @classmethod
    def of(cls, ids: list[str], shapes: Any) -> "Zones":
        """Shapes with the same ID make one zone."""
        import shapely

        by_id = np.argsort(ids, kind="stable")
        names, first = np.unique(np.array(ids)[by_id], return_index=True)
        merged = np.array([shapely.union_all(own) for own in np.split(shapes[by_id], first[1:])])
        middle = shapely.centroid(merged)
        middle = np.where(
            shapely.contains(merged, middle), middle, shapely.point_on_surface(merged)
        )
        lon, lat = shapely.get_coordinates(middle).T
        order = np.argsort(lat, kind="stable")
        side_m = DEGREE_M * np.sqrt(np.median(shapely.area(merged) * np.cos(np.radians(lat))))
        wkb = np.frombuffer(shapely.geometrycollections(merged[order]).wkb, np.uint8)
        return cls(names[order].tolist(), lat[order], lon[order], wkb, float(side_m))

    @property
    def size_m(self) -> float:
        return self.cell_m

    @cached_property
    def shapes(self) -> Any:
        import shapely

        shapes = shapely.get_parts(shapely.from_wkb(self.wkb.tobytes()))
        shapely.prepare(shapes)
        return shapes

    @cached_property
    def _bounds(self) -> Floats:
        import shapely

        return shapely.bounds(self.shapes)

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """The key of the zone at each position, or -1. Where zones overlap, the smallest wins."""
        import shapely

        key, order = np.full(len(lat), -1), np.argsort(lat)
        west, south, east, north = self._bounds.T
        first, stop = lat[order].searchsorted(south), lat[order].searchsorted(north, "right")
        largest_first = np.argsort((west - east) * (north - south), kind="stable")
        for zone in largest_first[(stop > first)[largest_first]]:
            rows = order[first[zone] : stop[zone]]
            rows = rows[(lon[rows] >= west[zone]) & (lon[rows] <= east[zone])]
            if len(rows):
                key[rows[shapely.intersects_xy(self.shapes[zone], lon[rows], lat[rows])]] = zone
        return key

    def centre(self, keys: Ints) -> tuple[Floats, Floats]:
        return self.lat[keys], self.lon[keys]

    def names(self, keys: Ints) -> list[str]:
        return [self.ids[key] for key in keys.tolist()]

    def outlines(self, keys: Ints) -> Any:
        import shapely

        return shapely.orient_polygons(self.shapes[keys])
