"""Read points of interest from GeoJSON, Overture Parquet or any table."""

import json
from typing import Any

import numpy as np
import polars as pl

from hailmap.errors import InputError
from hailmap.ingest.cells import Table, not_empty
from hailmap.ingest.roles import named_roles, require
from hailmap.ingest.sources import Input, Source, find_sources
from hailmap.ingest.tables import nothing_usable, tables_of
from hailmap.ingest.values import as_degrees, as_text
from hailmap.settings import Reading, Settings

POI = pl.Schema({"lat": pl.Float64, "lon": pl.Float64, "name": pl.String, "category": pl.String})
CATEGORY_KEYS = ("category", "categories", "taxonomy", "fclass")
OSM_KEYS = {"@id", "osm_id", "amenity", "shop"}


def read_pois(source: Input, settings: Settings) -> pl.DataFrame:
    """One row a record. An OSM feature's category is its tags: 'amenity=bar;name=Tosca'."""
    found, others = [], []
    for one in find_sources(source):
        if (
            isinstance(one, Source)
            and one.head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] == b"{"
        ):
            found.append(_from_geojson(one))
        else:
            others.append(one)
    # The reading settings describe the traces, and POIs come from elsewhere.
    tables, skipped = tables_of(others, Reading())
    found += map(_from_table, tables)
    if not found:
        raise nothing_usable(skipped, "POIs")
    return pl.concat(found)


def _from_table(table: Table) -> pl.DataFrame:
    roles = named_roles(table, POI.names())
    shapes = [column for column, dtype in table.sample.schema.items() if dtype == pl.Binary]
    from_shapes = bool(shapes) and "lat" not in roles
    require(table, roles, ["category"] if from_shapes else ["lat", "lon", "category"], option=False)
    rows = not_empty(pl.concat(table.chunks(table.sample.columns, ())))
    if from_shapes:
        import shapely

        lat, lon = _inner_points(shapely.from_wkb(rows[shapes[0]].to_list(), on_invalid="ignore"))
    else:
        lat, lon = as_degrees(rows[roles["lat"]]), as_degrees(rows[roles["lon"]])
    name = _primary(rows[roles["name"]]) if "name" in roles else pl.Series([None] * rows.height)
    return _pois(table.name, lat, lon, name, _primary(rows[roles["category"]]))


def _primary(cells: pl.Series) -> pl.Series:
    """Overture keeps a name or category as the `primary` field of a struct."""
    if isinstance(cells.dtype, pl.Struct) and "primary" in cells.struct.fields:
        cells = cells.struct.field("primary")
    return as_text(cells)


def _from_geojson(source: Source) -> pl.DataFrame:
    import shapely

    try:
        features = json.loads(source.read())["features"]
        shapes = [json.dumps(feature.get("geometry")) for feature in features]
        described = [_described(feature.get("properties") or {}) for feature in features]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{source.name}: not a GeoJSON FeatureCollection in UTF-8 ({error}). "
            "Export it again as GeoJSON, or as a table with lat, lon and category."
        ) from error
    lat, lon = _inner_points(shapely.from_geojson(np.array(shapes, object), on_invalid="ignore"))
    name, category = (pl.Series([pair[at] for pair in described], dtype=pl.String) for at in (0, 1))
    return _pois(source.name, lat, lon, name, category)


def _described(properties: dict[str, Any]) -> tuple[str | None, str | None]:
    """A feature's name and category."""
    tags = properties["tags"] if isinstance(properties.get("tags"), dict) else properties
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
    return as_degrees(pl.Series(shapely.get_y(points))), as_degrees(
        pl.Series(shapely.get_x(points))
    )


def _pois(file: str, *columns: pl.Series) -> pl.DataFrame:
    pois = pl.DataFrame(dict(zip(POI, columns, strict=True)), POI)
    usable = pois.select(((pl.col("lat").abs() <= 90) & (pl.col("lon").abs() <= 180)).any()).item()
    if pois.height and not usable:
        raise InputError(
            f"{file}: no position is in decimal degrees. Check that latitude and longitude are "
            "not swapped, and export them as WGS-84."
        )
    return pois
