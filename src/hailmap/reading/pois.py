"""Read points of interest from Overture, OpenStreetMap, Amap, any vector file or any table."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath
from typing import Any

import polars as pl
import shapely

from hailmap.errors import InputError
from hailmap.geo.datums import GCJ02, WGS84
from hailmap.geo.shapes import GEOJSON_SUFFIXES, SUFFIXES, vector_files
from hailmap.reading import osm, poi_columns
from hailmap.reading.formats.open_table import nothing_usable, tables_of
from hailmap.reading.formats.sources import Input, Source, find_files, find_sources
from hailmap.reading.formats.table import Table, not_empty
from hailmap.reading.layout.by_name import named_datum, require
from hailmap.reading.layout.position_columns import axis_order
from hailmap.reading.parse.positions import LON_FIRST, in_wgs84, on_the_globe, pairs
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_degrees, as_text
from hailmap.reading.poi_classes import classify, listed_tags
from hailmap.reading.poi_records import Records, as_table, is_json, json_records, layer_records
from hailmap.settings import Classing, Format

POI = pl.Schema({"lat": pl.Float64, "lon": pl.Float64, "name": pl.String, "category": pl.String})
SIDECARS = {
    *(".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx"),
    *(".qpj", ".qmd", ".xml", ".xsd", ".gfs", ".mid"),
}
"""The files that go with a vector file of the same name."""
NOTES = re.compile(r"(?i)(readme|licen[cs]e)(\.(txt|md|html))?$")
OTHER_VECTOR_JSON = rb'"esriGeometry|"type":\s*"Topology"'


def read_pois(source: Input, settings: Classing) -> pl.DataFrame:
    """One row a place, in WGS-84.

    An OSM feature's category is its tags, 'amenity=bar;name=Tosca', Amap's is its type code, and
    Overture's is its hierarchy from the narrowest level up, 'hotel;lodging'.
    """
    return kept_pois(read_poi_records(source, settings))


def kept_pois(records: pl.DataFrame) -> pl.DataFrame:
    return records.filter(pl.col("left_out").is_null()).drop("left_out")


def read_poi_records(source: Input, settings: Classing) -> pl.DataFrame:
    """One row a record. `left_out` is 'closed', 'repeated', or null for a place that counts."""
    listed = listed_tags(settings.poi_classes)
    keys = {*osm.KEYS, *dict(listed)}
    found, others, skipped = [], [], {}
    for one in _contents(source, listed):
        if not isinstance(one, Records):
            others.append(one)
        elif one.properties:
            table, tags = as_table(one, keys, settings.poi_columns)
            found.append(_from_table(table, settings, keys, one.shapes, tags))
        elif one.shapes is not None:
            found.append(pl.DataFrame(schema={**POI, "closed": pl.Boolean, "amap_id": pl.String}))
        else:
            skipped[one.name] = "no records"
    # The reading settings describe the traces, and POIs come from elsewhere.
    tables, no_tables = tables_of(others, Format())
    found += [_from_table(table, settings, keys) for table in tables]
    if not found:
        raise nothing_usable(skipped | no_tables, "POIs")
    repeated = pl.col("amap_id").is_not_null() & ~pl.col("amap_id").is_first_distinct()
    reason = pl.when("closed").then(pl.lit("closed")).when(repeated).then(pl.lit("repeated"))
    return pl.concat(found).select(*POI, left_out=reason)


def _contents(
    source: Input, listed: list[tuple[str, str]]
) -> Iterator[Records | Source | pl.LazyFrame]:
    """The records of each vector, OSM and JSON file, and each other file or frame as it is."""
    files = list(find_files(source))
    vectors = {
        name: gdal_path
        for file in files
        if isinstance(file, Path)
        for name, gdal_path in vector_files(file.parent if _in_geodatabase(file) else file).items()
        if PurePath(name).suffix.lower() not in GEOJSON_SUFFIXES
    }
    for name, gdal_path in vectors.items():
        yield from layer_records(name, gdal_path)
    for one in find_sources(files):
        if not isinstance(one, Source):
            yield one
        elif _is_part_of(vectors, PurePath(one.name)) or NOTES.match(PurePath(one.name).name):
            continue
        elif PurePath(one.name).suffix.lower() in SUFFIXES - GEOJSON_SUFFIXES:
            raise InputError(f"{one.name}: is packed twice, or not as a zip. Unpack it first.")
        elif is_json(one) and one.path and re.search(OTHER_VECTOR_JSON, one.head):
            yield from layer_records(one.name, str(one.path))
        elif is_json(one):
            yield json_records(one)
        elif osm.osm_format(one):
            shapes, properties = osm.read_osm(one, listed)
            yield Records(one.name, properties, shapes)
        else:
            yield one


def _in_geodatabase(file: PurePath) -> bool:
    return file.parent.suffix.lower() == ".gdb"


def _is_part_of(vectors: Collection[str], file: PurePath) -> bool:
    """Whether a file was read as one of the vector files, or with one."""
    if file.suffix.lower() in SIDECARS:
        return any(str(file).startswith(str(PurePath(name).with_suffix(""))) for name in vectors)
    return _in_geodatabase(file) or file in map(PurePath, vectors)


def _from_table(
    table: Table,
    settings: Classing,
    osm_keys: Collection[str],
    shapes: Any = None,
    tags: pl.Series | None = None,
) -> pl.DataFrame:
    """A table's POIs. Records bring the `shapes` and the OSM `tags` of their rows."""
    rows = pl.concat(table.chunks(table.sample.columns, ()))
    if tags is None:
        rows = not_empty(rows)
        tags = osm.tags_in_columns(table, rows, osm_keys)
    try:
        roles = poi_columns.poi_roles(
            table, settings.poi_columns, shapes is not None, tags.count() > 0
        )
        if shapes is None or "lat" in roles or "position" in roles:
            lat, lon, datum = _positions(table, rows, roles, settings.poi_datum, tags.count() > 0)
        else:
            lat, lon, datum = *_inner_points(shapes), settings.poi_datum or WGS84
    except InputError as error:
        # The search for columns is that of the traces, whose option it names.
        raise InputError(str(error).replace("--columns", "--poi-columns")) from None
    lat, lon = in_wgs84(lat, lon, datum)
    category = poi_columns.categories(rows, roles)
    if tags.count():
        has_no_class = classify(category, settings.poi_classes).is_null()
        category = tags.zip_with(has_no_class & tags.is_not_null(), category)
    pois = pl.DataFrame([lat, lon, poi_columns.names(rows, roles), category], POI)
    _check_degrees(table.name, pois)
    amap_id = poi_columns.amap_ids(rows, roles) if "typecode" in roles else pl.lit(None, pl.String)
    return pois.with_columns(closed=poi_columns.closed(rows, roles), amap_id=amap_id)


def _positions(
    table: Table, rows: pl.DataFrame, roles: Roles, given_datum: str | None, tagged: bool
) -> tuple[pl.Series, pl.Series, str]:
    """The latitudes and longitudes in a table's columns, and their datum."""
    amap = "typecode" in roles
    geometries = [column for column, dtype in rows.schema.items() if dtype == pl.Binary]
    in_one_cell = not {"lat", "lon"} <= roles.keys() and (geometries or "position" in roles)
    used = ["position"] if in_one_cell else ["lat", "lon"]
    described = tagged or roles.keys() & {"typecode", "hierarchy"}
    require(table, roles, [*([] if in_one_cell else used), *([] if described else ["category"])])
    if not in_one_cell:
        lat, lon = as_degrees(rows[roles["lat"]]), as_degrees(rows[roles["lon"]])
    elif geometries:
        column = roles["position"] if roles.get("position") in geometries else geometries[0]
        lat, lon = _inner_points(shapely.from_wkb(rows[column].to_list(), on_invalid="ignore"))
    elif (cells := as_text(rows[roles["position"]])).str.contains("(?i)^(MULTI|POLYGON)").any():
        lat, lon = _inner_points(shapely.from_wkt(cells.to_list(), on_invalid="ignore"))
    else:
        remedy = "Name that column lon_lat or lat_lon."
        in_cell = {"position": roles["position"]}
        lat, lon = pairs(cells, axis_order(table, in_cell, LON_FIRST if amap else None, remedy))
    columns = {role: roles[role] for role in used if role in roles}
    datum = named_datum(table, columns, given_datum, "--poi-datum")
    return lat, lon, datum or (GCJ02 if amap else WGS84)


def _inner_points(shapes: Any) -> tuple[pl.Series, pl.Series]:
    points = shapely.point_on_surface(shapes)
    points[shapely.is_empty(points)] = None
    lat, lon = pl.Series(shapely.get_y(points)), pl.Series(shapely.get_x(points))
    return as_degrees(lat), as_degrees(lon)


def _check_degrees(file: str, pois: pl.DataFrame) -> None:
    if pois.height and pois.filter(on_the_globe(pl.col("lat"), pl.col("lon"))).is_empty():
        raise InputError(
            f"{file}: no position is in decimal degrees. Check that latitude and longitude are "
            "not swapped, and export them as WGS-84."
        )
