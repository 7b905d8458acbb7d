"""POIs that come as records, not as a table: JSON, and the layers of vector files."""

import ast
import json
import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import shapely
from pyproj.exceptions import ProjError

from hailmap.errors import InputError
from hailmap.geo.shapes import LINE, in_degrees, read_layers
from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.formats.nested import values_in
from hailmap.reading.formats.sources import Source
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.vocabulary import plain
from hailmap.reading.poi_columns import PLACE_ROLES, may_have_role

JSON_START = rb"[\xef\xbb\xbf\xff\xfe\s\x1e]*(\{|\[\s*[{\]])"
BETWEEN_VALUES = re.compile(r"[\s\x1e]*")
"""A GeoJSON sequence has a record separator before each feature."""
OTHER_TAG = re.compile(r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"')
"""GDAL and QGIS keep most of OpenStreetMap's tags in one text: "shop"=>"bakery"."""
FEW_KEYS = 30
"""So many keys are all kept, for a refusal to list."""


class Records(NamedTuple):
    """The records of one file or layer."""

    name: str
    properties: list[dict[str, Any]]
    shapes: Any = None
    """A Shapely geometry for each, unless the position is among the properties."""


def is_json(source: Source) -> bool:
    return bool(re.match(JSON_START, source.head.replace(b"\0", b"")))


def json_records(source: Source) -> Records:
    """GeoJSON features, plain records or pages of Amap's answers: one, a list, or one a line."""
    try:
        items = list(_items(source.read()))
        if any(map(_is_geojson, items)):
            return _features(source.name, items)
        return Records(source.name, [one for item in items for one in _page(source.name, item)])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ProjError) as error:
        raise InputError(
            f"{source.name}: not a GeoJSON FeatureCollection or a list of records in UTF-8 "
            f"({error}). Export it again as GeoJSON, or as a table with lat, lon and category."
        ) from error


def layer_records(name: str, gdal_path: str) -> Iterator[Records]:
    """Each layer of a vector file, but for those of lines alone, such as roads and rivers."""
    for layer, (shapes, columns) in read_layers(name, gdal_path):
        if set(shapely.get_dimensions(shapes)) - {-1} != {LINE}:
            rows = zip(shapes, *(values.tolist() for values in columns.values()), strict=True)
            properties = [dict(zip(columns, row[1:], strict=True)) for row in rows]
            yield Records(f"{name}, layer {layer}", properties, shapes)


def as_table(
    records: Records, osm_keys: Collection[str], option: str | None
) -> tuple[FrameTable, pl.Series]:
    """The properties that could describe a POI as a table, and each record's OSM tags.

    OpenStreetMap has thousands of keys, so only those with a role, or in `option`, become columns.
    A record has tags, 'amenity=bar;name=Tosca', if any of its keys is among `osm_keys`.
    """
    flat = list(map(_flat, records.properties))
    tags = [
        ";".join(f"{key}={text}" for key, text in one.items()) if one.keys() & osm_keys else None
        for one in flat
    ]
    keys = list(dict.fromkeys(key for one in flat for key in one))
    if len(keys) > FEW_KEYS:
        given = {plain(pair.partition("=")[2]) for pair in (option or "").split(",")}
        keys = [key for key in keys if may_have_role(key) or plain(key) in given]
    keys = keys or ["name"]  # A table needs a column to have rows.
    columns = {str(at): [one.get(key) for one in flat] for at, key in enumerate(keys)}
    frame = pl.LazyFrame(columns, dict.fromkeys(columns, pl.String))
    return FrameTable(records.name, frame, tuple(keys)), pl.Series(tags, dtype=pl.String)


def _flat(properties: dict[str, Any]) -> dict[str, str]:
    """A record's values as text, with nested keys joined by dots. OSM's tags are not nested."""
    properties = {key: _parsed(value) for key, value in properties.items()}
    if isinstance(properties.get("tags"), dict):
        tags = properties.pop("tags")
        properties = {key: properties[key] for key in ("lat", "lon") if key in properties} | tags
    if isinstance(other_tags := properties.pop("other_tags", None), str):
        properties |= OTHER_TAG.findall(other_tags)
    texts = ((".".join(map(str, path)), _text(value)) for path, value in values_in(properties))
    return {key: text for key, text in texts if text}


def _parsed(value: Any) -> Any:
    """An object that was saved as text: as JSON, or by GeoPandas as Python prints it."""
    if isinstance(value, str) and value.startswith("{"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(value)
    return value


def _text(value: Any) -> str:
    """A value as text, which is empty if it is missing. Amap writes [] for that, and GDAL NaN."""
    if isinstance(value, list | np.ndarray):
        return ";".join(str(item) for item in value if isinstance(item, str | int | float))
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value).encode(errors="replace").decode()


def _items(content: bytes) -> Iterator[Any]:
    """The JSON values that follow one another in a file, with lists taken apart."""
    text, decoder, end = content.decode(json.detect_encoding(content)), json.JSONDecoder(), 0
    while (start := BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        yield from value if isinstance(value, list) else [value]


def _is_geojson(item: dict[str, Any]) -> bool:
    """Whether an item is a feature or a collection, and not a place that lists its `features`."""
    is_collection = "features" in item and not any(role_of(key) in PLACE_ROLES for key in item)
    return is_collection or item.get("type") == "Feature"


def _features(name: str, items: list[dict[str, Any]]) -> Records:
    shapes, properties = [], []
    for item in items:
        features = item.get("features", [item])
        texts = np.array([json.dumps(feature.get("geometry")) for feature in features], object)
        crs = (item.get("crs") or {}).get("properties", {}).get("name")
        shapes.append(in_degrees(shapely.from_geojson(texts, on_invalid="ignore"), crs))
        properties += [{**(feature.get("properties") or {})} for feature in features]
    return Records(name, properties, np.concatenate(shapes))


def _page(name: str, item: dict[str, Any]) -> list[dict[str, Any]]:
    """The records on a page of Amap's or Overpass's, or else the item as one record."""
    if {"status", "info"} <= item.keys() and str(item["status"]) == "0":
        raise InputError(
            f"{name}: holds Amap's error {item['info']!r} in place of a page of POIs. "
            "Fetch that page again, or remove it."
        )
    if "elements" in item:
        return [one | one.get("center", {}) for one in item["elements"] if "tags" in one]
    if "pois" in item or {"infocode", "count"} <= item.keys():
        return [{**one} for one in item.get("pois") or []]
    return [item]
