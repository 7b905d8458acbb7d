"""Geometry columns, in any encoding and CRS, as plain WKB in WGS-84."""

import json
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.derived import DerivedTable, columns_of
from hailmap.reading.formats.table import Table

WGS84 = "OGC:CRS84"
GEOARROW = "geoarrow."
SHAPES = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")
ENCODINGS = ("wkb", "wkt", *SHAPES)

Geometries = dict[str, tuple[str, Any]]
"""The encoding and the CRS of each geometry column. Without a CRS it is taken as WGS-84."""


def parquet_geometries(metadata: Any) -> Geometries:
    """The columns that PyArrow's `metadata` marks as GEOMETRY, GEOGRAPHY or GeoParquet."""
    notes = metadata.metadata or {}
    found = {}
    for column in typed_geometries(metadata):
        crs = json.loads(column.logical_type.to_json()).get("crs") or WGS84
        if crs.startswith("projjson:"):
            crs = notes.get(crs.removeprefix("projjson:").encode(), b"").decode()
        found[column.path] = "wkb", crs.replace("srid:", "EPSG:")
    for name, column in json.loads(notes.get(b"geo", "{}")).get("columns", {}).items():
        found[name] = column.get("encoding", "wkb").lower(), column.get("crs")
    return found


def typed_geometries(metadata: Any) -> list[Any]:
    """The columns of Parquet's own geometry types. Polars cannot open a file that has one."""
    columns = map(metadata.schema.column, range(metadata.num_columns))
    return [column for column in columns if column.logical_type.type in ("GEOMETRY", "GEOGRAPHY")]


def without_extension_types(frame: pl.LazyFrame) -> tuple[pl.LazyFrame, Geometries]:
    """A frame with each extension type as it is stored, and the columns that were GeoArrow's."""
    found = {}
    for column, dtype in frame.collect_schema().items():
        if isinstance(dtype, pl.BaseExtension):
            frame = frame.with_columns(pl.selectors.by_name(column).ext.storage())
            if dtype.ext_name().startswith(GEOARROW):
                crs = json.loads(dtype.ext_metadata() or "{}").get("crs")
                found[column] = dtype.ext_name().removeprefix(GEOARROW), crs
    return frame, found


def with_plain_geometries(table: Table, geometries: Geometries) -> Table:
    """A table whose `geometries` are WKB in WGS-84.

    They are not converted inside a Polars query, on whose threads pyproj crashes.
    """
    if not geometries:
        return table
    columns = columns_of(table)
    for at, column in enumerate(columns):
        encoding, crs = geometries.get(column.name, (None, None))
        if encoding in ENCODINGS:
            transformer = transformer_from(table.name, crs)
            columns[at] = column.then(partial(as_wkb, encoding=encoding, transformer=transformer))
    return DerivedTable(table, columns)


def transformer_from(name: str, crs: Any) -> Any:
    """A pyproj transformer from `crs` to WGS-84, or None if there is nothing to transform."""
    if not crs:
        return None
    import pyproj

    try:
        if pyproj.CRS(crs).equals(WGS84, ignore_axis_order=True):
            return None
        return pyproj.Transformer.from_crs(crs, WGS84, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{name}: cannot convert from its CRS, {str(crs)[:80]}. Export it in WGS-84."
        ) from None


def as_wkb(cells: pl.Series, encoding: str, transformer: Any = None) -> pl.Series:
    """Geometries in one of `ENCODINGS`, or "geojson", as WKB. A damaged one becomes null."""
    if encoding == "wkb" and transformer is None:
        return cells
    import shapely

    if encoding in SHAPES:
        shapes = _from_coordinates(cells, encoding)
    else:
        parse = {"wkb": shapely.from_wkb, "wkt": shapely.from_wkt, "geojson": shapely.from_geojson}
        shapes = parse[encoding](cells.to_numpy(), on_invalid="ignore")
    if transformer is not None:
        shapes = shapely.transform(shapes, transformer.transform, interleaved=False)
    return pl.Series(cells.name, shapely.to_wkb(shapes).tolist(), pl.Binary)


def _from_coordinates(cells: pl.Series, shape: str) -> Any:
    """Shapely's geometries from GeoArrow's nested lists of coordinates."""
    import shapely

    missing = cells.is_null().to_numpy()
    offsets: list[Any] = []
    while isinstance(cells.dtype, pl.List):
        lengths = cells.list.len().fill_null(0).cast(pl.Int64)
        offsets.insert(0, np.append(0, lengths.cum_sum()))
        cells = cells.filter(lengths > 0).explode()
    xy = cells.struct.unnest() if cells.dtype == pl.Struct else cells
    coordinates = np.ascontiguousarray(xy.to_numpy()[:, :2])
    shapes = shapely.from_ragged_array(shapely.GeometryType[shape.upper()], coordinates, offsets)
    shapes[missing] = None
    return shapes
