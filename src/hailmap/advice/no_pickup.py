"""Local rules: zones where a cab may not pick up."""

import os
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely

from hailmap.advice.parts import ModelParts
from hailmap.errors import InputError
from hailmap.geo.polygons import read_polygons

M = TypeVar("M", bound=ModelParts)
CITY_MARGIN_DEGREES = 0.1


def forbid(model: M, path: str | os.PathLike[str]) -> M:
    """Remove the points in the zones, and close the areas whose centre or every point is there.

    Cabs may still drive through a closed area.
    """
    zones = shapely.union_all(read_polygons(path).shapes)
    lat, lon = model.areas.centres
    centres = shapely.multipoints(np.c_[lon, lat])
    if not zones.is_empty and not zones.dwithin(centres, CITY_MARGIN_DEGREES):
        raise InputError(
            f"{path}: no zone lies in the model's city. GeoJSON puts longitude before latitude."
        )
    points = model.points.without(shapely.intersects_xy(zones, model.points.lon, model.points.lat))
    lost_all_points = (model.points.of_area[:, 0] >= 0) & (points.of_area[:, 0] < 0)
    closed = shapely.intersects_xy(zones, lon, lat) | lost_all_points
    waits = model.waits and replace(model.waits, demand=model.waits.demand * ~closed)
    return replace(model, advisable=model.advisable & ~closed, points=points, waits=waits)
