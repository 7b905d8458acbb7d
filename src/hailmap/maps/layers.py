"""A model's map layers, as plain data. None of it names a driver."""

from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.arrays import Floats, Ints
from hailmap.geo.grid import STREETS

MAP_AREAS = 6000
"""The page draws at most this many areas, the busiest."""
OUTLINE_DEGREES = 0.0001
"""Outlines are simplified to about this precision."""
VIEW_QUANTILES = (0.06, 0.97)
"""The page opens on this part of the busy areas' latitudes and longitudes."""
SHADES = 4
"""As many as `static/map/backdrop.js` has opacities for."""


def layers(model: Model) -> dict[str, Floats]:
    """Each layer's values, as slots x areas. NaN marks an area that is not shown in a slot."""
    days = np.maximum(model.counts.days, 1)
    values: dict[str, Floats] = {"pickups": model.counts.pickups / days[:, None]}
    if model.waits:
        values["wait"] = model.wait_planner.stay_min
    values["trip_value"] = model.map_info.trip_value
    shown = model.advisable & model.map_info.shown
    return {name: np.where(shown, table, np.nan) for name, table in values.items()}


def outlines(model: Model, area: Ints) -> list[dict[str, Any]]:
    """The outlines of some areas, as GeoJSON geometries."""
    import shapely

    shapes = model.areas.tiling.outlines(model.areas.keys[area])
    shapes = shapely.simplify(shapes, OUTLINE_DEGREES)
    rounded = shapely.transform(shapes, lambda degrees: degrees.round(6))
    return [shape.__geo_interface__ for shape in rounded]


def geojson(model: Model, layer: str, slot: int) -> dict[str, Any]:
    """One layer in one slot, as a GeoJSON feature for each area that is shown."""
    values = layers(model)[layer][slot]
    shown = np.flatnonzero(np.isfinite(values))
    ids, shapes = model.areas.names(shown), outlines(model, shown)
    features = [
        {
            "type": "Feature",
            "geometry": shape,
            "properties": {
                "area": area_id,
                "name": model.map_info.names[area] or None,
                "value": round(float(values[area]), 2),
            },
        }
        for area, area_id, shape in zip(shown, ids, shapes, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def map_data(model: Model) -> dict[str, Any]:
    """Everything that the page draws, for all slots."""
    pickups = model.counts.pickups.sum(0) * model.advisable
    busiest = np.argsort(-pickups, kind="stable")[:MAP_AREAS]
    drawn = np.sort(busiest[pickups[busiest] > 0])
    tables = {name: table[:, drawn] for name, table in layers(model).items()}
    return {
        "goals": model.summary()["goals"],
        "generated": model.facts.get("generated", False),
        "basis": model.map_info.basis,
        "view": _first_view(model, pickups),
        "areas": model.areas.names(drawn),
        "names": [model.map_info.names[area] for area in drawn],
        "addresses": [model.map_info.addresses[area] for area in drawn],
        "outlines": outlines(model, drawn),
        "layers": {name: _as_lists(table) for name, table in tables.items() if (table > 0).any()},
        "places": _named_places(model, busiest[pickups[busiest] > 0]),
        "street_lines": [
            {"name": line.name, "major": line.major, "steps": [_steps(line.lat), _steps(line.lon)]}
            for line in model.map_info.street_lines
        ],
        "streets": [_steps(degrees) for degrees in STREETS.centre(model.map_info.streets)],
        "shades": _shades(model.map_info.street_counts),
    }


def _named_places(model: Model, areas: Ints) -> list[dict[str, Any]]:
    """What can be searched for in some areas, in their order: each name and address once."""
    info, points = model.map_info, model.points
    lats, lons = points.position(points.of_area[areas, 0], areas, model.areas)
    positions: dict[tuple[str, str], tuple[float, float]] = {}
    for area, lat, lon in zip(areas, lats, lons, strict=True):
        positions.setdefault((info.names[area], info.addresses[area]), (lat, lon))
        for point in points.of_area[area][points.of_area[area] >= 0]:
            words = info.point_names[point], info.point_addresses[point]
            positions.setdefault(words, (points.lat[point], points.lon[point]))
    return [
        {"name": name, "address": address, "lat": round(float(lat), 5), "lon": round(float(lon), 5)}
        for (name, address), (lat, lon) in positions.items()
        if name or address
    ]


def _first_view(model: Model, pickups: Ints) -> list[list[float]]:
    """The south-west and north-east corners of a box around most of the pick-ups."""
    is_busy = pickups >= pickups.mean()
    percent_of_busiest = np.ceil(100 * pickups / pickups.max(initial=1)).astype(int)
    weights = is_busy * np.maximum(percent_of_busiest, 1)
    positions = np.repeat(model.areas.centres, weights, axis=1)
    return np.quantile(positions, VIEW_QUANTILES, axis=1).tolist()


def _as_lists(table: Floats) -> list[list[float]]:
    """A layer for JSON, where 0 stands for NaN."""
    return np.nan_to_num(table.astype(float)).round(2).tolist()


def _steps(degrees: Floats) -> list[int]:
    """Each value less the one before, in hundred-thousandths. These are short to write."""
    rounded = np.rint(degrees * 1e5).astype(int)
    return np.diff(rounded, prepend=0).tolist()


def _shades(counts: Ints) -> list[int]:
    """The shade of each backdrop square: 0 for the quietest quarter, 3 for the busiest."""
    quieter_squares = np.sort(counts).searchsorted(counts)
    return (SHADES * quieter_squares // max(len(counts), 1)).tolist()
