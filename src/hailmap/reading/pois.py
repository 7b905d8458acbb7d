"""Read points of interest from GeoJSON, OSM, Amap, Overture or any table."""

import ast
import json
import re
from typing import Any

import numpy as np
import polars as pl

from hailmap.errors import InputError
from hailmap.geo.datums import GCJ02, WGS84
from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.formats.open_table import nothing_usable, tables_of
from hailmap.reading.formats.sources import Input, Source, find_sources
from hailmap.reading.formats.table import Table, not_empty
from hailmap.reading.layout.by_name import named_roles, require
from hailmap.reading.layout.position_columns import axis_order
from hailmap.reading.osm import PBF, read_pbf
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.positions import LON_FIRST, in_wgs84, on_the_globe, pairs
from hailmap.reading.parse.values import as_degrees, as_text
from hailmap.settings import Classing, Format

POI = pl.Schema({"lat": pl.Float64, "lon": pl.Float64, "name": pl.String, "category": pl.String})
CATEGORY_KEYS = ("category", "categories", "taxonomy", "fclass")
JSON = rb"[\xef\xbb\xbf\xff\xfe\s]*(\{|\[\s*[{\]])"
OSM_KEYS = {"@id", "osm_id", "amenity", "shop"}


def read_pois(source: Input, settings: Classing) -> pl.DataFrame:
    """One row a record, in WGS-84.

    An OSM feature's category is its tags, 'amenity=bar;name=Tosca', and Amap's is its type code.
    """
    found, others = [], []
    for one in find_sources(source):
        head = one.head if isinstance(one, Source) else b""
        if isinstance(one, Source) and re.match(JSON, head.replace(b"\0", b"")):
            found.append(_from_json(one))
        elif isinstance(one, Source) and PBF in head[:32]:
            found.append((_from_features(one.name, *read_pbf(one)), WGS84))
        else:
            others.append(one)
    # The reading settings describe the traces, and POIs come from elsewhere.
    tables, skipped = tables_of(others, Format())
    found += map(_from_table, tables)
    if not found:
        raise nothing_usable(skipped, "POIs")
    return pl.concat(_in_wgs84(pois, settings.poi_datum or datum) for pois, datum in found)


def _in_wgs84(pois: pl.DataFrame, datum: str) -> pl.DataFrame:
    lat, lon = in_wgs84(pois["lat"], pois["lon"], datum)
    return pois.with_columns(lat=lat, lon=lon)


def _from_table(table: Table) -> tuple[pl.DataFrame, str]:
    """The POIs and the datum that their layout implies."""
    roles = named_roles(table, [*POI, "position", "typecode"])
    amap = "typecode" in roles
    shapes = [column for column, dtype in table.sample.schema.items() if dtype == pl.Binary]
    in_one_cell = "lat" not in roles and (shapes or "position" in roles)
    needs = [] if in_one_cell else ["lat", "lon"]
    require(table, roles, [*needs, "typecode" if amap else "category"], option=False)
    rows = not_empty(pl.concat(table.chunks(table.sample.columns, ())))
    if not in_one_cell:
        lat, lon = as_degrees(rows[roles["lat"]]), as_degrees(rows[roles["lon"]])
    elif shapes:
        import shapely

        lat, lon = _inner_points(shapely.from_wkb(rows[shapes[0]].to_list(), on_invalid="ignore"))
    else:
        remedy = "Name that column lon_lat or lat_lon."
        order = axis_order(table, roles, LON_FIRST if amap else None, remedy)
        lat, lon = pairs(rows[roles["position"]], order)
    name = _primary(rows[roles["name"]]) if "name" in roles else pl.Series([None] * rows.height)
    category = _amap_codes(rows[roles["typecode"]]) if amap else _primary(rows[roles["category"]])
    return _checked_pois(table.name, lat, lon, name, category), GCJ02 if amap else WGS84


def _amap_codes(cells: pl.Series) -> pl.Series:
    """Amap's six digits, of which a spreadsheet drops a leading zero."""
    return as_text(cells).str.replace(r"[.,]0+$", "").str.replace(r"^(\d{5})$", "0${1}")


def _primary(cells: pl.Series) -> pl.Series:
    """Overture keeps a name or category as the `primary` field of a struct."""
    if isinstance(cells.dtype, pl.Struct) and "primary" in cells.struct.fields:
        cells = cells.struct.field("primary")
    return as_text(cells)


def _from_json(source: Source) -> tuple[pl.DataFrame, str]:
    import shapely

    try:
        data = json.loads(source.read())
        if isinstance(data, list) or "pois" in data:
            return _from_records(source.name, data if isinstance(data, list) else [data])
        shapes = [json.dumps(feature.get("geometry")) for feature in data["features"]]
        shapes = shapely.from_geojson(np.array(shapes, object), on_invalid="ignore")
        properties = [feature.get("properties") or {} for feature in data["features"]]
        return _from_features(source.name, shapes, properties), WGS84
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, SyntaxError) as error:
        raise InputError(
            f"{source.name}: not a GeoJSON FeatureCollection or a list of records in UTF-8 "
            f"({error}). Export it again as GeoJSON, or as a table with lat, lon and category."
        ) from error


def _from_records(file: str, items: list[dict[str, Any]]) -> tuple[pl.DataFrame, str]:
    """Records, or pages of Amap's answers. Amap writes [] for a missing value."""
    records = [record for item in items for record in item.get("pois", [item])]
    keys = [key for key in dict.fromkeys(key for one in records for key in one) if role_of(key)]
    cells = {
        key: [
            str(v) if isinstance(v := one.get(key), str | int | float) else None for one in records
        ]
        for key in keys
    }
    if not cells:
        raise nothing_usable({file: "no record names a position"}, "POIs")
    return _from_table(
        FrameTable(file, pl.LazyFrame(cells, dict.fromkeys(keys, pl.String)), (*keys,))
    )


def _from_features(file: str, shapes: Any, properties: list[dict[str, Any]]) -> pl.DataFrame:
    described = list(map(_name_and_category, properties))
    name = pl.Series([name for name, _ in described], dtype=pl.String)
    category = pl.Series([category for _, category in described], dtype=pl.String)
    return _checked_pois(file, *_inner_points(shapes), name, category)


def _name_and_category(properties: dict[str, Any]) -> tuple[str | None, str | None]:
    """A feature's name and category."""
    tags = properties.get("tags")
    if isinstance(tags, str) and tags.startswith("{"):
        tags = ast.literal_eval(tags)  # GeoPandas writes some dicts as Python prints them
    if not isinstance(tags, dict):
        tags = properties
    flat = {
        key: str(text)
        for key, value in tags.items()
        if (text := value.get("primary") if isinstance(value, dict) else value) is not None
    }
    from_osm = tags is not properties or OSM_KEYS & flat.keys()
    category = None if from_osm else next(filter(None, map(flat.get, CATEGORY_KEYS)), None)
    joined = ";".join(f"{key}={value}" for key, value in flat.items())
    return flat.get("name") or flat.get("names"), category or joined or None


def _inner_points(shapes: Any) -> tuple[pl.Series, pl.Series]:
    import shapely

    points = shapely.point_on_surface(shapes)
    points[shapely.is_empty(points)] = None
    lat, lon = pl.Series(shapely.get_y(points)), pl.Series(shapely.get_x(points))
    return as_degrees(lat), as_degrees(lon)


def _checked_pois(file: str, *columns: pl.Series) -> pl.DataFrame:
    pois = pl.DataFrame(dict(zip(POI, columns, strict=True)), POI)
    if pois.height and pois.filter(on_the_globe(pl.col("lat"), pl.col("lon"))).is_empty():
        raise InputError(
            f"{file}: no position is in decimal degrees. Check that latitude and longitude are "
            "not swapped, and export them as WGS-84."
        )
    return pois
