"""Bringing the manifest of an earlier format up to the present one."""

from typing import Any

import numpy as np

from hailmap.advice.model_file.container import Contents
from hailmap.advice.model_file.manifest import VERSION
from hailmap.models.registry import SCORERS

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
        "waits": waits and waits | {"roads": waits["roads"]["items"]},
        "map": atlas | {"shown": model["pickups"] > 0},
        "inferred": "stay" in facts["evidence"],
        "facts": facts,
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
