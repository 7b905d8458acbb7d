"""Which columns give a position, and which of its numbers is the latitude."""

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_name import require
from hailmap.reading.layout.by_value import content_of, could_be_latitude, median_degrees
from hailmap.reading.parse.positions import AXIS_ORDERS, LAT_FIRST, LON_FIRST, pairs, polylines
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_degrees, as_text, most
from hailmap.reading.parse.vocabulary import plain

REMEDY = f"Give --axis-order {LON_FIRST} or --axis-order {LAT_FIRST}."
FORMS = (("lat", "lon"), ("position",), ("zone",))
"""The ways to give a position, the most exact first."""


def keep_one_form(table: Table, roles: Roles, prefixes: tuple[str, ...], given: Roles) -> None:
    """Leave in `roles` only the user's or else the most exact way to each position."""
    for prefix in prefixes:
        forms = [[prefix + role for role in form] for form in FORMS]
        forms.insert(2, ["polyline"])
        usable = [form for form in forms if all(_holds(table, roles, role, given) for role in form)]
        if not usable:
            require(table, roles, forms[0])
        best = next((form for form in usable if given.keys() & form), usable[0])
        for role in {role for form in forms for role in form} - {*best, "polyline"}:
            roles.pop(role, None)
        if best == forms[0]:
            _check_degrees(table, roles, prefix)
    if {"start_lat", "start_position", "start_zone"} & roles.keys():
        roles.pop("polyline", None)


def _holds(table: Table, roles: Roles, role: str, given: Roles) -> bool:
    """Whether a role has a usable column. One named 'location' may hold only addresses."""
    content = role.rpartition("_")[2]
    if role not in roles or role in given or content not in ("position", "polyline"):
        return role in roles
    return content_of(table.sample[roles[role]]) == content


def _check_degrees(table: Table, roles: Roles, prefix: str) -> None:
    lat, lon = roles[f"{prefix}lat"], roles[f"{prefix}lon"]
    for column in (lat, lon):
        cells = table.sample[column].drop_nulls()
        if len(cells) and (not as_degrees(cells).count() or abs(median_degrees(cells)) > 180):
            raise InputError(
                f"{table.name}: {label(table, column)} holds values such as {cells[0]!r}, not "
                "decimal degrees. Convert them, or name another column with --columns."
            )
    if abs(median_degrees(table.sample[lat])) > 90:
        raise InputError(
            f"{table.name}: the latitudes in {label(table, lat)} are beyond 90. If they are "
            f"longitudes, give --columns {prefix}lat={lon},{prefix}lon={lat}."
        )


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
