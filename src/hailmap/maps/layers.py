"""A model's map layers and best stands, as plain data. None of it names a driver."""

from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.notes import THIN_PICKUPS
from hailmap.arrays import Floats, Ints
from hailmap.geo.grid import STREETS
from hailmap.geo.slots import SLOTS

MAP_AREAS = 6000
STANDS = 3
OUTLINE_DEGREES = 0.0001


def layers(model: Model) -> dict[str, Floats]:
    """Slots x areas, NaN where there is nothing to tell."""
    seen = np.where(model.advisable & (model.counts.pickups > 0), 1, np.nan)
    found = {"pickups": seen * model.counts.pickups / np.maximum(model.counts.days, 1)[:, None]}
    if model.waits:
        found["wait"] = seen * model.waits.stay_min
    return found | {"trip_value": seen * model.map_info.trip_value}


def outlines(model: Model, area: Ints) -> list[dict[str, Any]]:
    """GeoJSON geometries."""
    import shapely

    shapes = model.areas.tiling.outlines(model.areas.keys[area])
    shapes = shapely.simplify(shapes, OUTLINE_DEGREES)
    rounded = shapely.transform(shapes, lambda degrees: degrees.round(6))
    return [shape.__geo_interface__ for shape in rounded]


def geojson(model: Model, layer: str, slot: int) -> dict[str, Any]:
    values = layers(model)[layer][slot]
    area = np.flatnonzero(np.isfinite(values))
    features = [
        {
            "type": "Feature",
            "geometry": outline,
            "properties": {
                "area": key,
                "name": model.map_info.names[n] or None,
                "value": round(float(values[n]), 2),
            },
        }
        for n, key, outline in zip(
            area, model.areas.names(area), outlines(model, area), strict=True
        )
    ]
    return {"type": "FeatureCollection", "features": features}


def map_data(model: Model) -> dict[str, Any]:
    """Everything that the page draws, for all slots."""
    counts = model.counts.pickups.sum(0) * model.advisable
    area = np.sort(np.argsort(-counts, kind="stable")[: min(MAP_AREAS, np.count_nonzero(counts))])
    lats, lons = model.areas.centres
    busy = np.repeat(
        np.arange(len(counts)),
        np.ceil(counts / counts.max(initial=1) * 100).astype(int) * (counts > counts.mean()),
    )
    busy = busy if len(busy) else np.arange(len(counts))
    street_lat, street_lon = (
        np.rint(x * 1e5).astype(int) for x in STREETS.centre(model.map_info.streets)
    )
    shade = (
        np.argsort(np.argsort(model.map_info.street_counts, kind="stable"))
        * 4
        // max(len(street_lat), 1)
    )
    return {
        "timezone": model.clock.timezone,
        "generated": model.facts.get("generated", False),
        "basis": model.map_info.basis,
        "view": np.quantile([lats[busy], lons[busy]], [0.06, 0.97], axis=1).tolist(),
        "areas": model.areas.names(area),
        "names": [model.map_info.names[n] for n in area],
        "outlines": outlines(model, area),
        "layers": {name: _listed(table[:, area]) for name, table in layers(model).items()},
        # Steps from the square before, in hundred-thousandths of a degree, are short to write.
        "streets": [np.diff(x, prepend=0).tolist() for x in (street_lat, street_lon)],
        "shades": shade.tolist(),
    }


def _listed(table: Floats) -> list[list[float]]:
    return np.nan_to_num(table.astype(float)).round(2).tolist()


def best_stands(model: Model) -> list[list[dict[str, Any]]]:
    """For each slot, the quickest well-observed areas; without searches, the busiest."""
    found, stands = layers(model), []
    cost = np.where(
        model.counts.pickups >= 2 * THIN_PICKUPS, found.get("wait", -found["pickups"]), np.nan
    )
    for slot in range(SLOTS):
        area = np.argsort(cost[slot], kind="stable")[: min(STANDS, np.isfinite(cost[slot]).sum())]
        point = model.points.ranked(0 * area, 0 * area + slot, area)[:, 0]
        stands.append(
            [
                {
                    "name": model.map_info.names[n] or key,
                    "lat": model.points.lat[p] if p >= 0 else model.areas.centres[0][n],
                    "lon": model.points.lon[p] if p >= 0 else model.areas.centres[1][n],
                    **{name: table[slot, n] for name, table in found.items()},
                }
                for n, p, key in zip(area, point, model.areas.names(area), strict=True)
            ]
        )
    return stands
