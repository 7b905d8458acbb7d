"""Reading shapes from GeoJSON, a shapefile or any other vector format."""

import os
import warnings
from typing import Any, NamedTuple

import numpy as np
import pyogrio.errors
import pyogrio.raw
import shapely
from pyproj import Transformer

from hailmap.errors import InputError


class Shapes(NamedTuple):
    shapes: Any
    """Shapely geometries in WGS-84 longitude and latitude."""
    properties: dict[str, Any]


def read_polygons(path: str | os.PathLike[str]) -> Shapes:
    """Read a file whose every feature is a polygon."""
    found = read_shapes(path)
    if (shapely.get_dimensions(found.shapes) != 2).any():
        raise InputError(f"{path}: not every feature is a polygon. Draw each zone as one.")
    return found


def read_shapes(path: str | os.PathLike[str]) -> Shapes:
    """Read a file's features, of any geometry."""
    # GDAL would also follow a URL. Only files are meant.
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path}: no such file. Name a GeoJSON file or a shapefile.")
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            meta, _, geometry, values = pyogrio.raw.read(path, force_2d=True)
        shapes = shapely.from_wkb(geometry, on_invalid="fix")
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Save it as GeoJSON.") from error
    if shapes is None:
        raise InputError(f"{path}: has no point or polygon. Save it as GeoJSON.")
    if meta["crs"]:
        to_degrees = Transformer.from_crs(meta["crs"], "EPSG:4326", always_xy=True)
        shapes = shapely.transform(shapes, to_degrees.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shapes)) <= [180, 90]).all():
        raise InputError(
            f"{path}: its coordinates are off the globe. Save it as WGS-84, longitude first."
        )
    return Shapes(shapely.make_valid(shapes), dict(zip(meta["fields"], values, strict=True)))
