"""Recognise the public layouts of `vocabulary.toml`."""

from fnmatch import fnmatch
from pathlib import PurePath
from typing import Any

from hailmap.reading.formats.table import Table
from hailmap.reading.layout.by_value import content_of, median_degrees
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.positions import read_positions
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_text, most
from hailmap.reading.parse.vocabulary import KNOWN_LAYOUTS

CONTENTS = {
    "time": "time",
    "lat": "degrees",
    "lon": "degrees",
    "position": "position",
    "polyline": "polyline",
}


def known_by_name(table: Table) -> list[int]:
    name = PurePath(table.name).name
    return [
        at
        for at, known in enumerate(KNOWN_LAYOUTS)
        if "files" not in known or fnmatch(name, known["files"])
    ]


def known_layout(table: Table) -> dict[str, Any]:
    """The public layout that a table has, if any, with `columns` as they lie in this table."""
    for known in (KNOWN_LAYOUTS[at] for at in known_by_name(table)):
        roles = _roles(table, known)
        if roles and _fits(table, known, roles):
            return known | {"columns": roles}
    return {}


def _roles(table: Table, known: dict[str, Any]) -> Roles:
    usual = {role: str(column) for role, column in known["columns"].items()}
    if table.header and "within" not in known:
        return {}  # too little is known of its values to tell it from another fleet's
    named = {
        role: column
        for column, name in zip(table.sample.columns, table.header or (), strict=False)
        if (role := role_of(name))
    }
    if usual.keys() <= named.keys():
        return {role: named[role] for role in usual}
    agreed = all(usual.get(role, column) == column for role, column in named.items())
    return usual if agreed and table.sample.width in known["widths"] else {}


def _fits(table: Table, known: dict[str, Any], roles: Roles) -> bool:
    for role, column in roles.items():
        cells, content = table.sample[column], CONTENTS.get(role.rpartition("_")[2])
        pattern = known.get("patterns", {}).get(role)
        if pattern and not most(as_text(cells).str.contains(pattern)):
            return False
        if content and content_of(cells) != content:
            return False
    if "within" not in known:
        return True
    south, west, north, east = known["within"]
    found = read_positions(table.sample, roles, known.get("axis_order"))
    lat, lon = (
        median_degrees(found[name if name in found else f"start_{name}"]) for name in ("lat", "lon")
    )
    return south < lat < north and west < lon < east
