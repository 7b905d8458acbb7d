"""Learning what the map shows: the areas' names, the areas of each slot, and the backdrop."""

import numpy as np
import polars as pl
import shapely
from polars import col

from hailmap.advice.map_info import MapInfo
from hailmap.advice.points import Points
from hailmap.arrays import Bools
from hailmap.errors import InputError
from hailmap.features.city import City
from hailmap.features.fares import by_origin, takings
from hailmap.features.movement import cab_bit, trip_ends
from hailmap.features.pooling import Pools
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import STREETS
from hailmap.geo.shapes import read_polygons
from hailmap.geo.slots import SLOTS
from hailmap.reading.parse.positions import position
from hailmap.reading.poi_classes import CLASSES
from hailmap.settings import Learning

MAX_SQUARES = 120_000
"""The backdrop keeps at most this many squares, the busiest."""
COUNTED_TRIPS = 0.5
"""Tracks draw the backdrop if the cabs that they tell apart made this share of the trips."""
LANDMARKS = {"lodging": 4, "transport": 2, "attractions": 3, "science_culture": 2, "food": 2}
"""A POI of such a class names an area from this many times as far away as another would."""
SETBACK_M = 15
"""Added to each POI's distance, so that among very near ones the class decides."""
NAME_LETTERS = 80


def learn_map_info(city: City, points: Points, settings: Learning) -> MapInfo:
    """Name the areas, value their fares, and choose what may be drawn."""
    fares, basis = takings(city.activity.trips, settings.tariff)
    trip_value = by_origin(fares, city.task, Pools.of(*city.areas.centres))
    backdrop = _backdrop(city)
    names = _area_names(city, points, settings.names, settings.polygon_datum)
    return MapInfo(
        names=names,
        addresses=[""] * len(names),
        point_names=[names[area] for area in city.areas.at(points.lat, points.lon)],
        point_addresses=[""] * len(points.lat),
        street_lines=[],
        shown=_shared_in_slot(city),
        trip_value=trip_value.astype(np.float32),
        basis=basis,
        streets=backdrop["key"].to_numpy(),
        street_counts=backdrop["cabs"].clip(upper_bound=2**16 - 1).cast(pl.UInt16).to_numpy(),
    )


def _shared_in_slot(city: City) -> Bools:
    """Slots x areas: whether `min_cabs` cabs picked up there and then."""
    pickups, areas = city.task.pickups, len(city.areas)
    slot_and_area = pickups.slot.astype(np.int64) * areas + pickups.place
    cabs = city.cabs.count(slot_and_area, SLOTS * areas)
    return cabs.reshape(SLOTS, areas) >= city.min_cabs


def _backdrop(city: City) -> pl.DataFrame:
    """The `key` of each square that enough cabs used, sorted, and the number of those `cabs`."""
    squares = _track_squares(city)
    if squares is None:
        squares = _trip_end_squares(city)
    shared = squares.filter(col("cabs") >= city.min_cabs)
    return shared.top_k(MAX_SQUARES, by=["cabs", "fixes", "key"]).sort("key")


def _track_squares(city: City) -> pl.DataFrame | None:
    """The squares of the tracks, with their `fixes` and `cabs`. None if cabs cannot be counted."""
    streets = city.activity.streets
    if "cab_bits" not in streets.columns or streets["cab_bits"].has_nulls():
        return None  # Some days were prepared in format 1.
    # A cab whose ID is renewed sets ever more bits, so those of such IDs count for nothing.
    bit, lasting = cab_bit(city.activity.trips["driver"]).to_numpy(), city.cabs.lasting
    counted = np.bitwise_or.reduce(bit[lasting]) & ~np.bitwise_or.reduce(bit[~lasting])
    if np.mean((bit & counted) > 0) < COUNTED_TRIPS:
        return None
    cabs = (col("cab_bits") & pl.lit(int(counted), pl.UInt64)).bitwise_count_ones()
    return streets.select("key", "fixes", cabs=cabs)


def _trip_end_squares(city: City) -> pl.DataFrame:
    """The squares where trips began or ended, with the count of those `fixes` and of `cabs`."""
    ends = trip_ends(city.activity.trips)
    squares = STREETS.locate(*position(ends))
    keys, square, fixes = np.unique(squares, return_inverse=True, return_counts=True)
    cabs = city.cabs.where(ends["trip"].to_numpy()).count(square, len(keys))
    return pl.DataFrame({"key": keys, "fixes": fixes, "cabs": cabs})


def _area_names(city: City, points: Points, polygons: str | None, datum: str) -> list[str]:
    """Each area's landmark and district, as far as it has them."""
    landmarks = {} if city.pois is None else _landmarks(city, city.pois, points)
    districts = _districts(city, polygons, datum) if polygons else {}
    names = []
    for area in range(len(city.areas)):
        parts = [found[area] for found in (landmarks, districts) if area in found]
        names.append(", ".join(map(_on_one_line, parts)))
    return names


def _on_one_line(name: str) -> str:
    return " ".join(name.split())[:NAME_LETTERS]


def _landmarks(city: City, pois: pl.DataFrame, points: Points) -> dict[int, str]:
    """By area, the name of its POI that is nearest to its busiest point, or else to its centre."""
    pois = pois.filter(col("name").str.strip_chars() != "")
    area = city.areas.at(*position(pois))
    pois, area = pois.filter(area >= 0), area[area >= 0]

    busiest_point = points.of_area[area, 0]
    metres = distance_m(*position(pois), *points.position(busiest_point, area, city.areas))
    class_weights = np.array([*(LANDMARKS.get(name, 1) for name in CLASSES), 1])
    weight = class_weights[pois["kind"].fill_null(len(CLASSES)).to_numpy()]
    ranked = pois.with_columns(area=area, cost=(SETBACK_M + metres) / weight).sort("cost", "name")
    return dict(ranked.group_by("area").agg(pl.first("name")).iter_rows())


def _districts(city: City, path: str, datum: str) -> dict[int, str]:
    """By area, the name of the polygon that holds its centre."""
    shapes, names = named_polygons(path, datum)
    lats, lons = city.areas.centres
    pairs = shapely.STRtree(shapes).query(shapely.points(lons, lats), "intersects")
    return {area: names[shape] for area, shape in pairs.T.tolist()}


def named_polygons(path: str, datum: str) -> tuple[np.ndarray, list[str]]:
    """Read polygons and their names: the property `name`, or else the most varied text."""
    shapes, properties = read_polygons(path, datum)
    texts = {
        key: [str(value or "") for value in values]
        for key, values in properties.items()
        if values.dtype == object
    }
    if not texts:
        raise InputError(f"{path}: its polygons have no text property. Give each a name.")
    best = max(texts, key=lambda key: (key.lower() == "name", len(set(texts[key]))))
    return shapes, texts[best]
