"""The answer of `/v1/fleet`: the cabs, the queues, the shortages and the feed's age."""

import time
from typing import Any

from hailmap.advice.formatting import DEGREE_DIGITS
from hailmap.advice.model import Model
from hailmap.arrays import Ints
from hailmap.fleet.state import FleetState
from hailmap.geo.clock import LAST_QUERY_S
from hailmap.planning.supply import supply


def fleet_view(model: Model, fleet: FleetState) -> dict[str, Any]:
    """Describe the fleet now, with the fields of `Fleet`."""
    age_s = None if fleet.fed_at_s is None else round(max(time.time() - fleet.fed_at_s, 0), 1)
    view: dict[str, Any] = {"time": fleet.now_s, "feed_age_s": age_s, "cabs": fleet.listing()}
    if not model.waits or fleet.now_s is None or fleet.now_s > LAST_QUERY_S:
        return view | {"stands": [], "short": []}
    queues, short = supply(model.wait_planner, fleet, int(fleet.now_s))
    return view | {
        "stands": _places(model, queues.area, cabs=queues.cabs, wait_min=queues.wait_min.round(1)),
        "short": _places(
            model,
            short.area,
            cabs_short=short.cabs.round().astype(int),
            pickups_an_hour=short.pickups_an_hour.round(1),
        ),
    }


def _places(model: Model, area: Ints, **figures: Any) -> list[dict[str, Any]]:
    """Some areas at their busiest points, each with its figures."""
    lat, lon = model.points.position(model.points.of_area[area, 0], area, model.areas)
    columns = {
        "area": model.areas.names(area),
        "name": [model.map_info.names[one] or None for one in area],
        "lat": lat.round(DEGREE_DIGITS).tolist(),
        "lon": lon.round(DEGREE_DIGITS).tolist(),
        **{name: values.tolist() for name, values in figures.items()},
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
