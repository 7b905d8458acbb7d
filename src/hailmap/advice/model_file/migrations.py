"""Bringing the manifest of an earlier format up to the present one."""

from datetime import datetime
from typing import Any

import numpy as np

from hailmap.advice.model_file.container import Contents
from hailmap.advice.model_file.manifest import VERSION
from hailmap.arrays import Floats, Ints
from hailmap.geo.slots import SLOT_OF_WEEK_HOUR, SLOT_WEIGHTS, SLOTS
from hailmap.models.registry import SCORERS
from hailmap.planning.tables import reach_m

FORMAT_1_TAGS = {
    "Network": "deepfm/network",
    "Code": "deepfm/code",
    "Constant": "constant",
    "Nearest": "nearest",
    "Busiest": "busiest",
    "History": "history",
    "BusiestNearby": "busiest_decay",
    "DeepFM": "DGTA",
    "PositionedDeepFM": "demand",
    "TopK": "Top-k",
    "TopKIBCF": "Top-k+IBCF",
    **{name: name for name in ("DG", "DGT", "DGA", "UBCF", "ATLA", "RTLR", "GeoLFM", "FM", "IBCF")},
}
"""Format 1 named each part by its class."""


def migrated(contents: Contents) -> dict[str, Any]:
    """The manifest in the present format."""
    if contents.version == VERSION:
        return contents.manifest
    if contents.version == 1:
        return _from_format_1(contents)
    raise ValueError(f"there is no format {contents.version}")


def _from_format_1(contents: Contents) -> dict[str, Any]:
    model = contents.manifest["items"]
    areas, clock, points, atlas = (
        model[name]["items"] for name in ("areas", "clock", "stops", "atlas")
    )
    waits = model["prospects"] and model["prospects"]["items"]
    facts = _plain(model["facts"])
    # It kept the vacant cabs usually in an area, which are its vacant hours a day.
    cabs = waits["cabs"] if waits else np.zeros(model["pickups"].shape, np.float32)
    days = atlas.pop("days")
    return {
        "id": contents.sha256[:16],
        "tiling": _tiling(areas["tiling"]),
        "area_keys": areas["keys"],
        "advisable": model["advisable"],
        "clock": {
            "timezone": clock["timezone"],
            "first_day": clock["first_day"],
            "days_off": clock["rest_days"],
        },
        "drivers": model["drivers"],
        "counts": {
            "pickups": model["pickups"],
            "vacant_min": (60 * cabs * np.maximum(days, 1)[:, None]).astype(np.float32),
            "days": days,
        },
        "demand": _tagged(model["demand"]),
        "points": points | {"scorer": _tagged(points["scorer"])},
        "waits": waits and _waits(waits, model["pickups"], days),
        "map": atlas | {"shown": model["pickups"] > 0},
        "inferred": "stay" in facts["evidence"],
        "last_pickup_s": int(datetime.fromisoformat(facts["last_pickup"]).timestamp()),
        "facts": facts,
    }


def _waits(old: dict[str, Any], pickups: Ints, days: Ints) -> dict[str, Any]:
    """Today's tables from format 1's counts, which know no day of the week and no stands."""
    like_slots = SLOT_WEIGHTS["slot"] + 0.5 * SLOT_WEIGHTS["adjacent"] + 0.01
    like_slots /= (like_slots @ days)[:, None]

    def usual(sums: Floats) -> Floats:
        return (like_slots @ sums)[SLOT_OF_WEEK_HOUR].astype(np.float32)

    roads, no_stands = old["roads"]["items"], np.zeros((SLOTS, 0))
    return {
        "reach_m": reach_m(roads["min_a_m"]),
        "market_factor": None,
        "prior": None,
        "half_life_days": None,
        "roads": roads,
        "near": None,
        # Its rate was 0 where pick-ups are forbidden.
        "demand": usual(pickups * old["rate"].any(0) / 60),
        "vacant": usual(old["cabs"] * np.maximum(days, 1)[:, None]),
        "local_factor": np.ones_like(old["rate"]),
        "gain_min": old["gain"] / np.maximum(old["worth_a_min"], 1e-9)[:, None],
        "worth_a_min": old["worth_a_min"],
        "stands": {
            "area": np.zeros(0, int),
            "wait_min": no_stands,
            "min_a_cab": no_stands,
            "range": np.zeros((0, 2)),
            "grounds": np.zeros(pickups.shape[1], bool),
        },
        "tracked": old["tracked"],
    }


def _tiling(node: dict[str, Any]) -> dict[str, Any]:
    items = node["items"]
    if node["type"] == "Grid":
        return {"kind": "grid", **items}
    size_m = items.pop("cell_m")
    return {"kind": "zones", "size_m": size_m, **items}


def _tagged(node: Any) -> Any:
    """A scorer's tree, with tags for class names. A user's class is looked up in the registry."""
    if not isinstance(node, dict):
        return node
    tree = {"items": {key: _tagged(item) for key, item in node["items"].items()}}
    tags = {kind.__name__: tag for tag, kind in SCORERS.items()} | FORMAT_1_TAGS
    return {"tag": tags.get(node["type"], node["type"]), **tree} if "type" in node else tree


def _plain(node: Any) -> Any:
    """Format 1 wrapped every dict in `items`."""
    if not isinstance(node, dict):
        return node
    return {key: _plain(item) for key, item in node["items"].items()}
