"""Local rules: zones where a cab may not pick up."""

import os
from dataclasses import replace

import numpy as np
import shapely

from hailmap.advice.model import Model
from hailmap.errors import InputError
from hailmap.geo.polygons import read_polygons


def forbid(model: Model, path: str | os.PathLike[str]) -> Model:
    """An area closes if its centre is in a zone, or all its points are. Cabs may still cross it."""
    zones = shapely.union_all(read_polygons(path).shapes)
    lat, lon = model.areas.centres
    if not zones.is_empty and not zones.dwithin(shapely.multipoints(np.c_[lon, lat]), 0.1):
        raise InputError(
            f"{path}: no zone lies in the model's city. GeoJSON puts longitude before latitude."
        )
    stops = model.points
    allowed = np.append(~shapely.intersects_xy(zones, stops.lon, stops.lat), False)[stops.of_area]
    order = np.argsort(~allowed, kind="stable")
    of_area = np.take_along_axis(np.where(allowed, stops.of_area, -1), order, 1)
    closed = shapely.intersects_xy(zones, lon, lat) | (stops.of_area[:, 0] >= 0) & (
        of_area[:, 0] < 0
    )
    waits = model.waits and replace(model.waits, rate=model.waits.rate * ~closed)
    return replace(
        model,
        advisable=model.advisable & ~closed,
        points=replace(stops, of_area=of_area),
        waits=waits,
    )
