"""Making a model's map_info: names for its areas, and a backdrop from the fleet's own tracks."""

import numpy as np
import polars as pl
import shapely
from polars import col

from hailmap.advice.map_info import MapInfo
from hailmap.advice.points import Points
from hailmap.errors import InputError
from hailmap.features.city import City
from hailmap.features.fares import by_origin, takings
from hailmap.features.pooling import Pools
from hailmap.geo.distance import distance_m
from hailmap.geo.polygons import read_polygons
from hailmap.reading.parse.positions import position
from hailmap.reading.poi_classes import CLASSES
from hailmap.settings import Learning

MIN_STREET_FIXES = 3
"""Fewer could trace one cab's way to one door."""
MAX_STREETS = 120_000
LANDMARKS = {"lodging": 4, "transport": 2, "attractions": 3, "science_culture": 2, "food": 2}
"""A POI of such a class names an area from this many times as far away as another would."""
DOOR_M = 15
NAME_LETTERS = 80


def learn_map_info(city: City, points: Points, settings: Learning) -> MapInfo:
    """Name the areas, value their fares, and pick the squares of the backdrop."""
    fares, basis = takings(city.activity.trips, settings.tariff)
    streets = city.activity.streets.filter(col("fixes") >= MIN_STREET_FIXES)
    streets = streets.top_k(MAX_STREETS, by=["fixes", "key"]).sort("key")
    return MapInfo(
        names=_names(city, points, settings.names),
        trip_value=by_origin(fares, city.task, Pools.of(*city.areas.centres)).astype(np.float32),
        basis=basis,
        streets=streets["key"].to_numpy(),
        street_counts=streets["fixes"].clip(upper_bound=2**16 - 1).cast(pl.UInt16).to_numpy(),
    )


def _names(city: City, points: Points, polygons: str | None) -> list[str]:
    """The landmark nearest to an area's busiest point, and the polygon that holds its centre."""
    lats, lons = city.areas.centres
    parts: list[list[str]] = [[] for _ in lats]
    if city.pois is not None:
        # Clusters are found densest first, so an area's first point is its busiest.
        door = points.of_area[:, 0]
        lat, lon = (np.append(x, 0)[door] for x in (points.lat, points.lon))
        lat, lon = np.where(door < 0, [lats, lons], [lat, lon])
        pois = city.pois.filter(col("name").str.strip_chars() != "")
        area = city.areas.at(*position(pois))
        fame = np.array([*(LANDMARKS.get(name, 1) for name in CLASSES), 1])
        kind = pois["kind"].fill_null(len(CLASSES)).to_numpy()
        away = (DOOR_M + distance_m(*position(pois), lat[area], lon[area])) / fame[kind]
        best = pois.with_columns(area=area, away=away).filter(col("area") >= 0)
        for number, name in best.sort("away", "name").group_by("area").agg(pl.first("name")).rows():
            parts[number].append(name)
    if polygons:
        shapes, names = named_polygons(polygons)
        inside = shapely.STRtree(shapes).query(shapely.points(lons, lats), "intersects")
        for number, shape in dict(inside.T.tolist()).items():
            parts[number].append(names[shape])
    return [", ".join(" ".join(part.split())[:NAME_LETTERS] for part in one) for one in parts]


def named_polygons(path: str) -> tuple[np.ndarray, list[str]]:
    """The name is the property called so, or else the text property with the most values."""
    shapes, properties = read_polygons(path)
    texts = {
        key: [x or "" for x in values]
        for key, values in properties.items()
        if values.dtype == object
    }
    if not texts:
        raise InputError(f"{path}: its polygons have no text property. Give each a name.")
    best = max(texts, key=lambda key: (key.lower() == "name", len(set(map(str, texts[key])))))
    return shapes, list(map(str, texts[best]))
