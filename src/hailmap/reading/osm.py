"""The features of an OpenStreetMap file that may be points of interest."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.sources import Source
from hailmap.reading.formats.table import Table
from hailmap.reading.parse.values import as_text

KEYS = ("amenity", "shop", "tourism", "leisure", "office", "healthcare", "craft", "historic")
"""Any feature with such a key is a place. Under others, most are tracks, roads and sheds."""
TAG_MAP = pl.List(pl.Struct({"key": pl.String, "value": pl.String}))
"""How Polars reads a Parquet map of tags."""
Corners = set[tuple[float, float]]


def osm_format(source: Source) -> str | None:
    """Osmium's name for a file's format, or None if it is not OpenStreetMap's."""
    if b"OSMHeader" in source.head[:32]:
        return "pbf"
    return "osm" if re.match(rb"\W*(<\?xml[^>]*>\s*)?<osm\s", source.head) else None


def read_osm(source: Source, listed: list[tuple[str, str]]) -> tuple[Any, list[dict[str, Any]]]:
    """A point and the properties of each node, way and relation that is a place.

    `listed` are the keys and values that have a class, where * stands for any text.
    A way or relation stands at the mean of its nodes.
    """
    import osmium
    import shapely

    file: Any = (
        osmium.io.File(str(source.path), osm_format(source) or "")
        if source.path
        else osmium.io.FileBuffer(source.read(), osm_format(source) or "")
    )
    keys = {*KEYS, *(key for key, value in listed if "*" in value)}
    exact = set(listed)
    features: Any = osmium.FileProcessor(file).with_locations()
    features.with_filter(osmium.filter.KeyFilter(*keys, *dict(listed)))
    corners: list[Corners] = []
    properties = []
    awaited_ways: dict[int, list[Corners]] = {}
    try:
        for feature in features:
            tags = dict(feature.tags)
            if not (tags.keys() & keys or tags.items() & exact):
                continue
            own = _corners(feature, features.node_location_storage)
            for member in feature.members if feature.is_relation() else ():
                if member.type == "w" and member.ref > 0:  # Editors give unsaved ones less.
                    awaited_ways.setdefault(member.ref, []).append(own)
            corners.append(own)
            properties.append({"tags": tags})
        _add_ways(file, awaited_ways, features.node_location_storage)
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{source.name}: cannot be read ({error}). Download it again.") from error
    points = [shapely.Point(np.mean(sorted(own), 0)) if own else None for own in corners]
    return np.array(points, object), properties


def tags_in_columns(table: Table, rows: pl.DataFrame, keys: Collection[str]) -> pl.Series:
    """Each row's tags, 'amenity=bar;shop=wine', from a map or from columns named as `keys`."""
    tags = [pl.repeat(None, rows.height, dtype=pl.String, eager=True)]
    for column, name in zip(table.sample.columns, table.header or (), strict=False):
        if (key := name.lower().removeprefix("tags.")) in keys:
            tags.append(f"{key}=" + as_text(rows[column]))
        elif key == "tags" and rows[column].dtype == TAG_MAP:
            tag = pl.format("{}={}", *(pl.element().struct[at] for at in (0, 1)))
            tags.append(rows[column].list.eval(tag).list.join(";").replace("", None))
    joined = pl.concat_str(tags, separator=";", ignore_nulls=True).replace("", None)
    return pl.select(joined).to_series()


def _corners(feature: Any, locations: Any) -> Corners:
    """The longitude and latitude of a feature's own nodes, as far as the file holds them."""
    if feature.is_relation():
        found = _looked_up([one.ref for one in feature.members if one.type == "n"], locations)
    else:
        found = [node.location for node in ([feature] if feature.is_node() else feature.nodes)]
    return {(place.lon, place.lat) for place in found if place.valid()}


def _add_ways(file: Any, awaited: dict[int, list[Corners]], locations: Any) -> None:
    """Add each way's nodes to its relations. Ways come before those, so this is a second pass."""
    import osmium

    if not awaited:
        return
    ways: Any = osmium.FileProcessor(file, osmium.osm.WAY)
    for way in ways.with_filter(osmium.filter.IdFilter(awaited)):
        for relation in awaited[way.id]:
            found = _looked_up([node.ref for node in way.nodes], locations)
            relation.update((place.lon, place.lat) for place in found)


def _looked_up(nodes: list[int], locations: Any) -> list[Any]:
    """The locations of nodes by ID. An extract lacks those beyond its edge."""
    found = []
    for node in nodes:
        with suppress(KeyError, TypeError):
            found.append(locations.get(node))
    return found
