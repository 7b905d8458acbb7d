"""Local rules: zones where a cab may not pick up."""

import os
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import shapely

from hailmap.advice.parts import ModelParts
from hailmap.arrays import Bools, Floats
from hailmap.errors import InputError
from hailmap.geo.shapes import read_polygons

M = TypeVar("M", bound=ModelParts)
CITY_MARGIN_DEGREES = 0.1
ZONES_AT_ONCE = 256
"""Bounds the memory where many zones cover the same positions."""


def forbid(model: M, path: str | os.PathLike[str], datum: str) -> M:
    """Remove the points in the zones, and close the areas whose centre or every point is there.

    Cabs may still drive through a closed area.
    """
    zones = read_polygons(path, datum).shapes
    lat, lon = model.areas.centres
    if len(zones) and not _any_near(zones, lat, lon):
        raise InputError(
            f"{path}: no zone lies in the model's city. GeoJSON puts longitude before latitude."
        )
    points = model.points.without(_inside(zones, model.points.lat, model.points.lon))
    lost_all_points = (model.points.of_area[:, 0] >= 0) & (points.of_area[:, 0] < 0)
    closed = _inside(zones, lat, lon) | lost_all_points
    waits = model.waits and replace(model.waits, demand=model.waits.demand * ~closed)
    advisable, info = model.advisable & ~closed, model.map_info.named_by(points.of_area[:, 0])
    return replace(model, advisable=advisable, points=points, waits=waits, map_info=info)


def _any_near(zones: Any, lat: Floats, lon: Floats) -> bool:
    """Whether a zone comes within the margin of the box around some positions."""
    city = shapely.envelope(shapely.multipoints(np.c_[lon, lat]))
    return bool(shapely.dwithin(zones, city, CITY_MARGIN_DEGREES).any())


def _inside(zones: Any, lat: Floats, lon: Floats) -> Bools:
    """Whether each position is in a zone. The zones are not merged, which would take longest."""
    positions = shapely.STRtree(shapely.points(lon, lat))
    inside = np.zeros(len(lat), bool)
    for first in range(0, len(zones), ZONES_AT_ONCE):
        _, found = positions.query(zones[first : first + ZONES_AT_ONCE], "intersects")
        inside[found] = True
    return inside
