"""The generated city's streets, with names, as a file for `build --streets`."""

import json
from itertools import product
from pathlib import Path

import numpy as np

from hailmap.atomic_write import replacing
from hailmap.demo.city import to_degrees
from hailmap.demo.streets import Points, streets

ROAD_NAMES = (
    "West Bridge Road", "East Bridge Road", "Grand Avenue", "Southern Avenue", "Northern Avenue",
    "South Bank", "North Bank", "Park Circuit", "Airport Motorway",
)  # fmt: skip
"""In the order of `Streets.roads`."""
WORDS = (
    "Acacia", "Amber", "Banksia", "Barley", "Beacon", "Brolga", "Canal", "Cedar", "Chapel",
    "Copper", "Coral", "Drover", "Elm", "Emu", "Fern", "Fig", "Forge", "Garden", "Granite", "Heron",
    "Ibis", "Ironbark", "Jasmine", "Kestrel", "Lemon", "Lily", "Magpie", "Mango", "Meadow", "Mill",
    "Myrtle", "Olive", "Opal", "Orchard", "Palm", "Pelican", "Quarry", "Saddle", "Silver", "Spring",
    "Teal", "Tower", "Wattle", "Well", "Willow", "Wool", "Wren",
)  # fmt: skip
KINDS = ("St", "Rd", "Way", "Tce", "Lane", "Pl", "Walk", "Ct")
MAX_BEND = np.radians(35)
"""A street keeps its name through a corner at which it bends less than this."""


def write_streets(path: Path) -> None:
    """Write the streets as GeoJSON, with OpenStreetMap's classes of road."""
    city = streets()
    lines = [
        _feature(name, "motorway" if road is city.roads[-1] else "primary", road)
        for name, road in zip(ROAD_NAMES, city.roads, strict=True)
    ]
    on_roads = sum(map(len, city.roads))
    blocks = [(a, b) for a, b in city.blocks.tolist() if b >= on_roads or b > a + 1]
    side_streets = sorted(_joined(blocks, city.points), key=len, reverse=True)
    for (kind, word), nodes in zip(product(KINDS, WORDS), side_streets, strict=False):
        lines.append(_feature(f"{word} {kind}", "residential", city.points[nodes]))
    with replacing(path) as file:
        file.write(json.dumps({"type": "FeatureCollection", "features": lines}).encode())


def _joined(blocks: list[tuple[int, int]], points: Points) -> list[list[int]]:
    """The nodes of each street: blocks that follow one another nearly straight."""
    unused: dict[int, set[int]] = {node: set() for block in blocks for node in block}
    for a, b in blocks:
        unused[a].add(b)
        unused[b].add(a)

    def extend(nodes: list[int], ahead: int | None) -> None:
        while ahead is not None:
            last = nodes[-1]
            unused[last].discard(ahead)
            unused[ahead].discard(last)
            nodes.append(ahead)
            heading = points[ahead] - points[last]
            bends = {n: abs(np.angle((points[n] - points[ahead]) / heading)) for n in unused[ahead]}
            ahead = min((n for n in bends if bends[n] < MAX_BEND), default=None)

    joined = []
    for a, b in blocks:
        if b in unused[a]:
            forwards, backwards = [a], [b]
            extend(forwards, b)
            extend(backwards, a)
            joined.append(backwards[::-1] + forwards[2:])
    return joined


def _feature(name: str, road_class: str, course: Points) -> dict[str, object]:
    lat, lon = to_degrees(course)
    return {
        "type": "Feature",
        "properties": {"name": name, "highway": road_class},
        "geometry": {"type": "LineString", "coordinates": np.c_[lon, lat].round(6).tolist()},
    }
