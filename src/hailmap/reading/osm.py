"""The features of an OpenStreetMap .pbf file that may be points of interest."""

from typing import Any

import numpy as np

from hailmap.errors import InputError
from hailmap.reading.formats.sources import Source

PBF = b"OSMHeader"
KEYS = ("amenity", "shop", "tourism", "leisure", "office", "healthcare", "craft", "historic")
TAGS = (
    ("public_transport", "station"),
    ("railway", "station"),
    ("railway", "subway_entrance"),
    ("highway", "bus_stop"),
    ("aeroway", "terminal"),
    ("building", "apartments"),
    ("building", "office"),
)
"""Under these keys most features are tracks, roads and sheds."""


def read_pbf(source: Source) -> tuple[Any, list[dict[str, Any]]]:
    """A point and the properties of each such node and way. A way stands at its nodes' mean."""
    import osmium
    import shapely

    file: Any = (
        osmium.io.File(str(source.path), "pbf")
        if source.path
        else osmium.io.FileBuffer(source.read(), "pbf")
    )
    features: Any = (
        osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.WAY)
        .with_locations()
        .with_filter(osmium.filter.KeyFilter(*KEYS, *dict(TAGS)))
    )
    points, properties = [], []
    try:
        for feature in features:
            tags = dict(feature.tags)
            if tags.keys() & KEYS or tags.items() & TAGS:
                nodes = [feature] if feature.is_node() else feature.nodes
                corners = {(node.lon, node.lat) for node in nodes if node.location.valid()}
                points.append(shapely.Point(np.mean(sorted(corners), 0)) if corners else None)
                properties.append({"tags": tags})
    except RuntimeError as error:
        raise InputError(f"{source.name}: cannot be read ({error}). Download it again.") from error
    return np.array(points, object), properties
