"""Learning what to call each point and area: its name, and its address."""

import re
from typing import NamedTuple

import numpy as np
import shapely

from hailmap.advice.points import Points
from hailmap.arrays import Floats
from hailmap.errors import InputError
from hailmap.features.city import City
from hailmap.geo.shapes import read_polygons
from hailmap.geo.zones import Zones
from hailmap.learning.landmarks import landmarks
from hailmap.learning.streets import StreetPlan
from hailmap.reading.parse.positions import position
from hailmap.settings import Settings

NAME_LETTERS = 80
WORD = re.compile(r"\b[^\W\d_]{2,}\b(?![-_]\d)")
"""Text without one, such as "Z12", is an ID and not a name."""


class PlaceNames(NamedTuple):
    """The fields of `MapInfo` that name places."""

    names: list[str]
    addresses: list[str]
    point_names: list[str]
    point_addresses: list[str]


def learn_names(
    city: City, points: Points, plan: StreetPlan | None, settings: Settings
) -> PlaceNames:
    """Name the points. An area is named as its busiest point is, or else as its centre."""
    first_centre = len(points.lat)
    lat = np.append(points.lat, city.areas.centres[0])
    lon = np.append(points.lon, city.areas.centres[1])
    nothing = [""] * len(lat)
    addresses = plan.addresses(lat, lon) if plan else nothing
    pois = city.pois
    if pois is not None and plan:
        pois = pois.filter(~plan.misplaced(pois["name"].fill_null("").to_list(), *position(pois)))
    marks = nothing if pois is None else landmarks(pois, lat, lon, addresses)
    districts = nothing
    if settings.names:
        districts = _polygon_at(*named_polygons(settings.names, settings.polygon_datum), lat, lon)
    zones = _zone_names(city, settings, lat, lon)

    names = []
    for mark, address, district, zone in zip(marks, addresses, districts, zones, strict=True):
        parts = [mark, district] if mark else [address or district or zone]
        names.append(", ".join(_on_one_line(part) for part in parts if part))
    # A zone is too large to be named by what stands at its centre.
    names[first_centre:] = [
        _on_one_line(zone) or name for zone, name in zip(zones, names, strict=True)
    ][first_centre:]

    busiest = points.of_area[:, 0]
    place = np.where(busiest >= 0, busiest, first_centre + np.arange(len(busiest)))
    return PlaceNames(
        names=[names[one] for one in place],
        addresses=[addresses[one] for one in place],
        point_names=names[:first_centre],
        point_addresses=addresses[:first_centre],
    )


def named_polygons(path: str, datum: str) -> tuple[np.ndarray, list[str]]:
    """Read polygons and their names: the property `name`, or else the most varied text."""
    shapes, properties = read_polygons(path, datum)
    names = _names_among(properties)
    if names is None:
        raise InputError(f"{path}: its polygons have no text property. Give each a name.")
    return shapes, names


def _names_among(properties: dict[str, np.ndarray]) -> list[str] | None:
    texts = {
        key: [str(value or "") for value in values]
        for key, values in properties.items()
        if values.dtype == object
    }

    def likelihood(key: str) -> tuple[bool, int]:
        return key.lower() == "name", len(set(filter(WORD.search, texts[key])))

    return texts[max(texts, key=likelihood)] if texts else None


def _zone_names(city: City, settings: Settings, lat: Floats, lon: Floats) -> list[str]:
    """The own name of the zone at each position, or ""."""
    tiling = city.areas.tiling
    if not isinstance(tiling, Zones):
        return [""] * len(lat)
    shapes, names = tiling.shapes, tiling.ids
    if settings.zones:
        drawn, properties = read_polygons(settings.zones, settings.polygon_datum)
        if own_names := _names_among(properties):
            shapes, names = drawn, own_names
    return [name if WORD.search(name) else "" for name in _polygon_at(shapes, names, lat, lon)]


def _polygon_at(shapes: np.ndarray, names: list[str], lat: Floats, lon: Floats) -> list[str]:
    """The name of the smallest polygon that holds each position, or ""."""
    pairs = shapely.STRtree(shapes).query(shapely.points(lon, lat), "intersects")
    largest_first = np.argsort(-shapely.area(shapes)[pairs[1]], kind="stable")
    found = {row: names[shape] for row, shape in pairs.T[largest_first].tolist()}
    return [found.get(row, "") for row in range(len(lat))]


def _on_one_line(name: str) -> str:
    return " ".join(name.split())[:NAME_LETTERS]
