"""The printed sheet of the best places to wait. It names no driver."""

from typing import Any

import jinja2
import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.notes import THIN_PICKUPS
from hailmap.arrays import Floats, Ints
from hailmap.features.task import ANYONE
from hailmap.geo.slots import SLOTS
from hailmap.maps.layers import layers

STANDS_A_SLOT = 3
STAND_PICKUPS = 2 * THIN_PICKUPS
"""A best stand has at least this many pick-ups in its slot."""


def sheet_html(model: Model) -> str:
    """The sheet with its style, as HTML to put in a page's body. All its text is escaped."""
    loader = jinja2.PackageLoader("hailmap.maps", "static/sheet")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    return environment.get_template("sheet.html").render(stands=best_stands(model))


def best_stands(model: Model) -> list[list[dict[str, Any]]]:
    """For each slot, the well-observed areas with the shortest wait, or else the most pick-ups."""
    values = layers(model)
    cost = values["wait"] if model.waits else -values["pickups"]
    cost = np.where(model.counts.pickups >= STAND_PICKUPS, cost, np.nan)
    stands = []
    for slot in range(SLOTS):
        best = np.argsort(cost[slot], kind="stable")[:STANDS_A_SLOT]  # NaN sorts last.
        best = best[np.isfinite(cost[slot, best])]
        stands.append(_stands(model, values, slot, best))
    return stands


def _stands(model: Model, values: dict[str, Floats], slot: int, best: Ints) -> list[dict[str, Any]]:
    """Describe some areas in one slot: the name, the best point and each layer's value."""
    points = model.points.ranked(np.full_like(best, ANYONE), np.full_like(best, slot), best)
    lats, lons = model.points.position(points[:, 0], best, model.areas)
    return [
        {
            "name": model.map_info.names[area] or area_id,
            "lat": lat,
            "lon": lon,
            **{name: table[slot, area] for name, table in values.items()},
        }
        for area, area_id, lat, lon in zip(best, model.areas.names(best), lats, lons, strict=True)
    ]
