"""Which columns give a position, and which of its numbers is the latitude."""

import re

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_name import ABSENT
from hailmap.reading.layout.by_value import (
    RolesByValue,
    content_of,
    could_be_latitude,
    has_taxis,
    median_degrees,
)
from hailmap.reading.parse.positions import AXIS_ORDERS, LAT_FIRST, LON_FIRST, pairs, polylines
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_degrees, as_text, most
from hailmap.reading.parse.vocabulary import plain

REMEDY = f"Give --axis-order {LON_FIRST} or --axis-order {LAT_FIRST}."
FORMS = (("lat", "lon"), ("position",), ("zone",))
"""The ways to give a position, the most exact first."""
PREFIXES = ("", "start_", "end_")
SCALES = {
    "micro|udeg|e6": 1e6,
    "e7": 1e7,
    "e5": 1e5,
    "milliarcsec|mas$": 3.6e6,
    "semicircle": 2**31 / 180,
}
"""The usual multiples of a degree, the commonest first, under what a column's name calls them."""


def keep_one_form(found: RolesByValue, prefix: str, given: Roles) -> bool:
    """Leave only the user's or else the most exact way to a position, and say if there is one."""
    table, roles = found.table, found.roles
    forms = [[prefix + role for role in form] for form in FORMS]
    forms.insert(2, ["polyline"])
    usable = [form for form in forms if all(_holds(table, roles, role, given) for role in form)]
    best = next((form for form in usable if given.keys() & form), usable[0] if usable else forms[0])
    for role in {role for form in forms for role in form} - {*best, "polyline"}:
        roles.pop(role, None)
    return bool(usable)


def _holds(table: Table, roles: Roles, role: str, given: Roles) -> bool:
    """Whether a role has a usable column. One named 'location' may hold only addresses."""
    content = role.rpartition("_")[2]
    if roles.get(role, ABSENT) == ABSENT:
        return False
    if role in given or content not in ("position", "polyline"):
        return True
    return content_of(table.sample[roles[role]]) == content


def degree_scale(found: RolesByValue, given: float | None) -> float | None:
    """What to divide coordinates by: the user's number, the name's, or the only one that fits."""
    table, roles = found.table, found.roles
    prefix = next((p for p in PREFIXES if {f"{p}lat", f"{p}lon"} <= roles.keys()), None)
    if prefix is None:
        return None
    columns = roles[f"{prefix}lat"], roles[f"{prefix}lon"]
    lat, lon = (median_degrees(found.sample[column]) for column in columns)
    if given or min(abs(lat), abs(lon)) <= 180:
        return given
    name = plain(title(table, columns[0]))
    for pattern, scale in SCALES.items():
        if re.search(pattern, name):
            return scale
    fitting = [scale for scale in SCALES.values() if has_taxis(lat / scale, lon / scale)]
    if not fitting:
        return None
    # Columns such as x and y may as well hold the metres of a map projection.
    if len(fitting) > 1 or "lat" not in name:
        places = (f"{s:.0f} gives {lat / s:.2f}, {lon / s:.2f}" for s in fitting)
        found.doubts.add(
            f"{label(table, columns[0])} holds numbers such as {lat:.0f}, not decimal degrees",
            option=f"--degree-scale {fitting[0]:.0f}",
            otherwise=f"Dividing by {' and by '.join(places)}. Convert projected metres first.",
        )
    return fitting[0]


def check_degrees(found: RolesByValue, prefix: str, scale: float | None) -> None:
    """Refuse columns of latitudes and longitudes that hold something else."""
    table, roles = found.table, found.roles
    if not {f"{prefix}lat", f"{prefix}lon"} <= roles.keys():
        return
    lat, lon = roles[f"{prefix}lat"], roles[f"{prefix}lon"]
    for column in (lat, lon):
        cells = table.sample[column].drop_nulls()
        too_large = abs(median_degrees(cells)) > 180 * (scale or 1)
        if len(cells) and (not as_degrees(cells).count() or too_large):
            raise InputError(
                f"{table.name}: {label(table, column)} holds values such as {cells[0]!r}, not "
                "decimal degrees. Convert them, give --degree-scale if they are a multiple of "
                "degrees, or name another column with --columns."
            )
    if abs(median_degrees(table.sample[lat])) > 90 * (scale or 1):
        cause = f"the latitudes in {label(table, lat)} are beyond 90, as longitudes may be"
        found.doubts.add(cause, {f"{prefix}lat": lon, f"{prefix}lon": lat})
        roles[f"{prefix}lat"], roles[f"{prefix}lon"] = lon, lat


def axis_order(table: Table, roles: Roles, given: str | None, remedy: str = REMEDY) -> str | None:
    """The order of the numbers in a cell, by the user, the name, the values or the standard."""
    role = next((role for role in roles if role.endswith(("position", "polyline"))), None)
    if role is None:
        return None
    column = roles[role]
    if table.sample[column].dtype == pl.Binary:  # a geometry, whose format fixes the order
        return LON_FIRST
    if given:
        return given
    cells, name = table.sample[column], plain(title(table, column))
    if "lat" in name and (lon := max(name.find("lon"), name.find("lng"))) >= 0:
        return LAT_FIRST if name.find("lat") < lon else LON_FIRST
    fitting = [order for order in AXIS_ORDERS if could_be_latitude(_latitudes(cells, role, order))]
    if len(fitting) == 1:
        return fitting[0]
    if most(as_text(cells).str.contains("(?i)POINT|LINESTRING")):
        return LON_FIRST
    raise InputError(
        f"{table.name}: either number in {label(table, column)} could be the latitude. {remedy}"
    )


def _latitudes(cells: pl.Series, role: str, order: str) -> pl.Series:
    return polylines(cells, order)["start_lat"] if role == "polyline" else pairs(cells, order)[0]
