"""Scorers as trees of plain values, so that a model file holds any of them and no code.

A scorer is `{"tag": its name in the registry, "items": its fields}`, and a dict has no tag.
A field keeps its place in stored files through a rename with `field(metadata={"tag": "old"})`.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from hailmap.errors import InputError
from hailmap.features.context_factors import ContextFactors, Term
from hailmap.models.deepfm.network import Code, Network
from hailmap.models.deepfm.online_fields import OnlineFields
from hailmap.models.registry import BUILT_IN, SCORERS

SCORER_PARTS: dict[str, type] = {
    "context/factors": ContextFactors,
    "context/term": Term,
    "deepfm/network": Network,
    "deepfm/code": Code,
    "deepfm/online": OnlineFields,
}
PLAIN = str | int | float | None


class UnregisteredError(Exception):
    """A file names a scorer that is not in the registry."""


def user_tags(node: Any) -> list[str]:
    """The names of the scorers in a tree that are not hailmap's own."""
    if not isinstance(node, dict):
        return []
    tags = [tag for item in node["items"].values() for tag in user_tags(item)]
    if "tag" in node and node["tag"] not in BUILT_IN | SCORER_PARTS.keys():
        return [str(node["tag"]), *tags]
    return tags


def to_tree(value: Any, name: str) -> Any:
    """Turn a scorer, or one of its fields, into a tree. `name` says which, for messages."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"items": {key: to_tree(item, f"{name}.{key}") for key, item in value.items()}}
    for tag, kind in (SCORERS | SCORER_PARTS).items():
        if kind is type(value):
            items = {key: getattr(value, field) for key, field in _fields_by_tag(kind).items()}
            return {"tag": tag, **to_tree(items, name)}
    value = value.item() if isinstance(value, np.generic) else value
    if not all(isinstance(x, PLAIN) for x in (value if isinstance(value, list) else [value])):
        raise InputError(
            f"{name} cannot be stored, as this {type(value).__name__} would come back changed. "
            "Use NumPy arrays of numbers, numbers, text, dicts with text keys, or registered "
            "scorers."
        )
    return value


def from_tree(node: Any) -> Any:
    """The inverse of `to_tree`. It constructs only registered classes."""
    if not isinstance(node, dict):
        return node
    items = {key: from_tree(item) for key, item in node["items"].items()}
    if "tag" not in node:
        return items
    kind = (SCORERS | SCORER_PARTS).get(node["tag"])
    if kind is None:
        raise UnregisteredError(node["tag"])
    names = _fields_by_tag(kind)
    return kind(**{names[tag]: item for tag, item in items.items()})


def _fields_by_tag(kind: Any) -> dict[str, str]:
    if is_dataclass(kind):
        return {field.metadata.get("tag", field.name): field.name for field in fields(kind)}
    return {name: name for name in kind._fields}
