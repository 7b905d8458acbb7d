"""A first layout for a table, from its header and first rows alone."""

from collections.abc import Iterator

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.datums import WGS84
from hailmap.reading.formats.table import Table, label
from hailmap.reading.layout.axes import check_axes
from hailmap.reading.layout.by_name import (
    ABSENT,
    ALL_ROLES,
    given_roles,
    named_datum,
    require,
)
from hailmap.reading.layout.by_value import RolesByValue
from hailmap.reading.layout.doubts import Doubts
from hailmap.reading.layout.find_roles import find_fix_roles, find_trip_roles, holds_trips
from hailmap.reading.layout.job_column import keep_one_job_column
from hailmap.reading.layout.layout import Layout
from hailmap.reading.layout.position_columns import (
    axis_order,
    check_degrees,
    degree_scale,
)
from hailmap.reading.layout.public_datasets import known_layout
from hailmap.reading.layout.state_column import find_trip_states
from hailmap.reading.layout.status_column import Peers, check_codes
from hailmap.reading.layout.time_columns import (
    time_column,
)
from hailmap.reading.layout.tracks import check_trip_driver
from hailmap.reading.layout.units import are_rounded, duration_unit_s
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.schemas import Roles, fix_evidence
from hailmap.reading.parse.statuses import StatusCodes
from hailmap.reading.parse.values import as_number, as_text, decimal_mark, most
from hailmap.settings import Reading

SAMPLED_TABLES = 4
"""Of tables that are alike, so many give their first rows to a decision."""


def looks_like_data(table: Table) -> bool:
    """Whether the header names positions or times, or many rows hold two long numbers."""
    named = set(map(role_of, table.header or ()))
    if named & {"lat", "lon", "start_lat", "start_lon", "start_time", "start_zone"} or (
        "time" in named and named & {"occupied", "polyline"}
    ):
        return True
    cells = pl.DataFrame([as_text(column) for column in table.sample])
    rows = cells.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    coordinates = rows.str.count_matches(r"\d[.,]\d{3}|\d{9}") >= 2
    return coordinates.sum() > len(rows) / 4


def draft_layout(group: list[Table], peers: Peers, settings: Reading, doubts: Doubts) -> Layout:
    """The layout of tables that are alike, as far as their first rows show it.

    What they leave open is added to `doubts`, and the layout then has the likeliest answer.
    """
    table, known = group[0], known_layout(group[0])
    from_user = given_roles(table, settings.columns)
    given = {
        r: c for r, c in known.get("columns", {}).items() if c not in from_user.values()
    } | from_user
    sample = pl.concat(one.sample for one in group[:SAMPLED_TABLES])
    found = RolesByValue(table, sample, given, doubts)
    trips = holds_trips(table, given, found)
    prefixes = ("start_", "end_") if trips else ("",)
    if trips:
        find_trip_roles(found, given)
    else:
        find_fix_roles(found, given, peers, settings)
    if not doubts.all_offered:
        doubts.refuse()
    found.roles = {r: found.roles[r] for r in ALL_ROLES if found.roles.get(r, ABSENT) != ABSENT}
    roles = found.roles
    scale = degree_scale(found, settings.degree_scale)
    for prefix in prefixes:
        check_degrees(found, prefix, scale)
    step_s = settings.step_s or known.get("step_s") if "polyline" in roles else None
    unit_s = status_codes = trip_states = None
    if trips:
        trip_states = find_trip_states(found, given, settings.occupied)
        unit_s = _keep_one_ending(table, roles, step_s, settings)
    elif not settings.file_per_trip:
        _keep_one_evidence(roles, given)
        status_codes = _status_codes(table, roles, given, settings)
    if doubts and status_codes:
        check_codes(found, peers, roles.get("occupied") or roles["vacant"], status_codes)
    job_codes = keep_one_job_column(table, sample, roles, given, settings.street)
    lat_column = next((roles[r] for r in ("lat", "start_lat") if r in roles), None)
    decimal = (
        decimal_mark(sample[lat_column]) if lat_column else _decimal_mark_of_amounts(sample, roles)
    )
    layout = Layout(
        kind="trips" if trips else "fixes",
        columns=tuple(roles.items()),
        times=tuple(
            time_column(table, roles, settings.input_timezone, prefix)
            for prefix in prefixes
            if f"{prefix}time" in roles
        ),
        header=table.header,
        known_as=known.get("name"),
        driver_prefix=known.get("driver_prefix", ""),
        numeric=tuple(_numeric_columns(sample, roles, decimal, settings)),
        decimal=decimal,
        time_format=settings.time_format,
        status_codes=status_codes,
        job_codes=job_codes,
        duration_unit_s=unit_s,
        step_s=step_s,
        axis_order=axis_order(table, roles, settings.axis_order or known.get("axis_order")),
        datum=named_datum(table, roles, settings.datum) or known.get("datum", WGS84),
        degree_scale=scale,
        trip_states=trip_states,
        file_per_trip=settings.file_per_trip and not trips,
    )
    if not known:
        check_axes(found, layout, from_user, settings)
    if trips and not known and "driver" not in roles | given:
        check_trip_driver(found, layout)
    return layout


def _decimal_mark_of_amounts(sample: pl.DataFrame, roles: Roles) -> str:
    """The decimal mark of a table without coordinates: a comma before one or two digits."""
    amounts = (as_text(sample[roles[role]]) for role in ("distance", "fare") if role in roles)
    return "," if any(cells.str.contains(r"\d,\d\d?\b").any() for cells in amounts) else "."


def _keep_one_evidence(roles: Roles, given: Roles) -> None:
    """Leave one role that shows pick-ups: the user's choice, or else a status, or an order ID."""
    if given.get("occupied") == ABSENT and "vacant" not in given:
        roles.pop("vacant", None)
    present = [role for role in ("occupied", "vacant", "order") if role in roles]
    for role in sorted(present, key=lambda role: role not in given)[1:]:
        del roles[role]


def _status_codes(
    table: Table, roles: Roles, given: Roles, settings: Reading
) -> StatusCodes | None:
    """How to read the status column, if there is one. Options that name statuses need one."""
    codes = StatusCodes.of(settings, inverted="vacant" in roles)
    if codes.named and not {"occupied", "vacant"} & (roles | given).keys():
        require(table, roles, ["occupied"])
    return codes if fix_evidence(roles) == "flag" else None


def _keep_one_ending(
    table: Table, roles: Roles, step_s: float | None, settings: Reading
) -> float | None:
    """Leave one way to a trip's end time. If that is a duration, return its unit."""
    if "duration" in roles and ("end_time" not in roles or are_rounded(table, roles, settings)):
        unit_s = duration_unit_s(table, roles, settings)
        roles.pop("end_time", None)
        return unit_s
    roles.pop("duration", None)
    if "polyline" in roles and "end_time" not in roles and not step_s:
        raise InputError(
            f"{table.name}: nothing says how long the trips in {label(table, roles['polyline'])} "
            "took. Give --step-s, the seconds between points, or --columns end_time=COLUMN."
        )
    return None


def _numeric_columns(
    sample: pl.DataFrame, roles: Roles, decimal: str, settings: Reading
) -> Iterator[str]:
    """The columns to turn into numbers as soon as they are read, which is much faster."""
    for role, column in roles.items():
        if (
            role.endswith(("lat", "lon"))
            or (role in ("distance", "fare") and decimal == ".")
            or (
                role.endswith(("time", "occupied", "vacant"))
                and not settings.time_format
                and most(as_number(sample[column]).is_not_null())
            )
        ):
            yield column
