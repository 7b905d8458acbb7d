"""Read points, lines and polygons from GeoJSON, a shapefile or any other vector format."""

import os
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyogrio.errors
import pyogrio.raw
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError

from hailmap import limits
from hailmap.errors import InputError
from hailmap.geo.datums import WGS84, to_wgs84

GEOJSON_SUFFIXES = {".geojson", ".json", ".geojsonl", ".geojsons", ".geojsonseq"}
SUFFIXES = GEOJSON_SUFFIXES | {
    *(".shp", ".gpkg", ".sqlite", ".fgb", ".gdb", ".mif"),
    *(".kml", ".gml", ".gpx", ".topojson"),
}
"""The files that are read from a folder or a zip archive."""
LINE, POLYGON = 1, 2
"""Shapely's dimensions."""
UNREADABLE = (
    pyogrio.errors.DataSourceError,
    pyogrio.errors.DataLayerError,
    shapely.errors.ShapelyError,
    ProjError,
    UnicodeError,
)


class Shapes(NamedTuple):
    shapes: Any
    """Shapely geometries in longitude and latitude."""
    properties: dict[str, Any]
    """An array for each property, with a value for each shape."""


def read_polygons(path: str | os.PathLike[str], datum: str = WGS84) -> Shapes:
    """Read a file whose every feature is a polygon, in WGS-84."""
    layers = _layers_in_wgs84(path, datum)
    if len({frozenset(layer.properties) for layer in layers.values()}) > 1:
        raise InputError(
            f"{path}: holds layers of different kinds ({', '.join(layers)}). "
            "Save the one that is meant as a file of its own."
        )
    found = _joined(list(layers.values()))
    if (shapely.get_dimensions(found.shapes) != POLYGON).any():
        raise InputError(f"{path}: not every feature is a polygon. Draw each zone as one.")
    return found


def read_lines(path: str | os.PathLike[str], datum: str = WGS84) -> Shapes:
    """Read those of a file's features that are lines, in WGS-84."""
    shapes, properties = read_shapes(path, datum)
    lines = shapely.get_dimensions(shapes) == LINE
    if not lines.any():
        raise InputError(f"{path}: no feature is a line. Give a file of lines.")
    return Shapes(shapes[lines], {key: values[lines] for key, values in properties.items()})


def read_shapes(path: str | os.PathLike[str], datum: str = WGS84) -> Shapes:
    """Read the features of every layer of a file, folder or zip archive, in WGS-84."""
    return _joined(list(_layers_in_wgs84(path, datum).values()))


def vector_files(path: Path) -> dict[str, str]:
    """The vector files that a path is or holds: by their names, what GDAL opens them as."""
    if path.suffix.lower() in SUFFIXES:
        return {str(path): str(path)}
    if path.is_dir():
        inside = (file for file in sorted(path.iterdir()) if not _hidden(PurePath(file.name)))
        return {name: gdal for file in inside for name, gdal in vector_files(file).items()}
    if not path.is_file() or not zipfile.is_zipfile(path):
        return {}
    return {f"{path}/{name}": f"/vsizip/{{{path.absolute()}}}/{name}" for name in _members(path)}


def read_layers(name: str, gdal_path: str) -> Iterator[tuple[str, Shapes]]:
    """Each layer of one vector file that has a geometry, taken from its own CRS to degrees."""
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            layers = [layer for layer, _ in pyogrio.list_layers(gdal_path)]
            contents = [pyogrio.raw.read(gdal_path, layer, force_2d=True) for layer in layers]
        for layer, (meta, _, geometry, values) in zip(layers, contents, strict=True):
            if geometry is not None:
                shapes = in_degrees(shapely.from_wkb(geometry, on_invalid="fix"), meta["crs"])
                yield layer, Shapes(shapes, dict(zip(meta["fields"], values, strict=True)))
    except UNREADABLE as error:
        raise InputError(f"{name}: cannot be read ({error}). Save it as GeoJSON.") from error


def in_degrees(shapes: Any, crs: Any) -> Any:
    """Shapes in a coordinate reference system, as longitude and latitude."""
    if not crs:
        return shapes
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    return shapely.transform(shapes, to_degrees.transform, interleaved=False)


def _members(path: Path) -> list[str]:
    """The vector files in a zip archive. A geodatabase is a folder of files."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Copy or export it again.") from error
    most_bytes = max(limits.PACKING * path.stat().st_size, limits.FREELY_UNPACKED_BYTES)
    if sum(member.file_size for member in members) > most_bytes:
        raise InputError(
            f"{path}: unpacks to over {limits.PACKING} times its size, which real data does not. "
            "If it is sound, unpack it yourself and give the result."
        )
    files = [PurePath(member.filename) for member in members if not member.is_dir()]
    sets = {file.parent if file.parent.suffix.lower() == ".gdb" else file for file in files}
    return sorted(
        file.as_posix() for file in sets if file.suffix.lower() in SUFFIXES and not _hidden(file)
    )


def _hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _layers_in_wgs84(path: str | os.PathLike[str], datum: str) -> dict[str, Shapes]:
    """The layers by name, without the empty ones unless all are."""
    # GDAL would also follow a URL. Only files are meant.
    if not Path(path).exists():
        raise InputError(f"{path}: no such file. Name a GeoJSON file or a shapefile.")
    files = vector_files(Path(path)) or {str(path): str(path)}
    # Beside a shapefile, a .json file is a description of it.
    files = {name: gdal for name, gdal in files.items() if not name.endswith(".json")} or files
    layers = {
        f"{layer} in {name}": Shapes(_in_wgs84(name, shapes, datum), properties)
        for name, gdal_path in files.items()
        for layer, (shapes, properties) in read_layers(name, gdal_path)
    }
    if not layers:
        raise InputError(f"{path}: has no point or polygon. Save it as GeoJSON.")
    return {name: layer for name, layer in layers.items() if len(layer.shapes)} or layers


def _in_wgs84(name: str, shapes: Any, datum: str) -> Any:
    if not (np.abs(shapely.get_coordinates(shapes)) <= [180, 90]).all():
        raise InputError(
            f"{name}: its coordinates are off the globe. Save it as WGS-84, longitude first."
        )
    shapes = shapely.transform(
        shapes, lambda lon, lat: to_wgs84(lat, lon, datum)[::-1], interleaved=False
    )
    return shapely.make_valid(shapes)


def _joined(layers: list[Shapes]) -> Shapes:
    """One layer of all. A property that a layer lacks is None there."""
    keys = dict.fromkeys(key for layer in layers for key in layer.properties)
    properties = {
        key: np.concatenate([own.get(key, np.full(len(shapes), None)) for shapes, own in layers])
        for key in keys
    }
    return Shapes(np.concatenate([layer.shapes for layer in layers]), properties)
