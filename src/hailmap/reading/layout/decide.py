"""Decide how each table of fixes or trips is to be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.datums import WGS84, checked_datum
from hailmap.geo.zones import Zones
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_name import (
    ABSENT,
    ALL_ROLES,
    END_ROLES,
    FIX_ROLES,
    TRIP_ROLES,
    Roles,
    given_roles,
    named_roles,
    require,
)
from hailmap.reading.layout.by_value import Contents, content_of
from hailmap.reading.layout.position_columns import axis_order, keep_one_form
from hailmap.reading.layout.public_datasets import known_by_name, known_layout
from hailmap.reading.layout.time_columns import (
    TimeColumn,
    check_times,
    date_orders,
    dated,
    promote_date,
    time_column,
)
from hailmap.reading.layout.units import distance_unit_m, duration_unit_s, unknown_duration
from hailmap.reading.layout.zone_ids import read_zones
from hailmap.reading.parse.positions import read_positions
from hailmap.reading.parse.statuses import read_statuses
from hailmap.reading.parse.times import read_times
from hailmap.reading.parse.values import as_amount, as_number, as_text, decimal_mark, most
from hailmap.reading.parse.vocabulary import role_of
from hailmap.settings import Reading

ROUNDED_S = 300
POOLED_TABLES = 4


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Every decision about a file. `columns` pairs each role with a position, from "1"."""

    kind: Literal["fixes", "trips"]
    columns: tuple[tuple[str, str], ...]
    times: tuple[TimeColumn, ...]
    header: tuple[str, ...] | None
    known_as: str | None
    driver_prefix: str
    numeric: tuple[str, ...]
    encoding: str | None = None
    separator: str | None = None
    decimal: str = "."
    date_order: str | None = None
    time_format: str | None = None
    occupied: str | None = None
    distance_unit_m: float | None = None
    duration_unit_s: float | None = None
    step_s: float | None = None
    axis_order: str | None = None
    datum: str = WGS84

    @property
    def roles(self) -> Roles:
        return dict(self.columns)

    @property
    def evidence(self) -> Literal["flag", "order", "stay", "records"]:
        """What shows a pick-up."""
        if self.kind == "trips":
            return "records"
        if self.roles.keys() & {"occupied", "vacant"}:
            return "flag"
        return "order" if "order" in self.roles else "stay"

    def positions(self, rows: pl.DataFrame, zones: Zones | None) -> dict[str, pl.Series]:
        return read_positions(rows, self.roles, self.axis_order, self.datum, zones)

    def statuses(self, table: Table, rows: pl.DataFrame) -> pl.Series:
        inverted = "occupied" not in self.roles
        column = self.roles["vacant" if inverted else "occupied"]
        where = f"{table.name}: {label(table, column)}"
        return read_statuses(rows[column], self.occupied, inverted, where)


def decide_layouts(
    tables: Sequence[Table], settings: Reading
) -> tuple[dict[Table, Layout], Zones | None, str | None]:
    """The layout of each table that holds positions, the zones, and their ID property."""
    alike: dict[tuple[Reading, object], list[Table]] = {}
    for table in tables:
        key = settings.for_file(table.name), (table.likeness, *known_by_name(table))
        alike.setdefault(key, []).append(table)
    drafts: dict[Table, Layout] = {}
    siblings: dict[tuple[Reading, object], list[Table]] = {}
    for (own, _), group in alike.items():
        if _looks_like_data(group[0], own):
            draft = _draft(group, own)
            drafts |= dict.fromkeys(group, draft)
            siblings.setdefault((own, (draft.header, draft.columns, draft.times)), []).extend(group)
    uses = {
        table: column
        for table, draft in drafts.items()
        if (column := draft.roles.get("start_zone") or draft.roles.get("end_zone"))
    }
    zones, zone_id = read_zones(settings, uses)

    layouts = {}
    checked = {group[0] for group in alike.values()}
    for (own, _), group in siblings.items():
        shared = drafts[group[0]]
        if shared.evidence == "flag":
            _check_statuses(group, shared)
        unit_m = _distance_unit_m({one: drafts[one] for one in group[:POOLED_TABLES]}, zones, own)
        for table, order in zip(group, date_orders(group, shared.times, own), strict=True):
            times = tuple(dated(table, time, own.date) for time in shared.times)
            for time in times if table in checked else ():
                check_times(table, time, order, own.time_format)
            layouts[table] = replace(
                drafts[table],
                times=times,
                encoding=table.encoding,
                separator=table.separator,
                date_order=order,
                distance_unit_m=unit_m,
            )
    return {table: layouts[table] for table in tables if table in layouts}, zones, zone_id


def _distance_unit_m(
    drafts: dict[Table, Layout], zones: Zones | None, settings: Reading
) -> float | None:
    first = next(iter(drafts))
    if not (column := drafts[first].roles.get("distance")):
        return None
    trips = pl.concat(
        pl.DataFrame(draft.positions(table.sample, zones)).with_columns(
            distance=as_amount(table.sample[column], draft.decimal)
        )
        for table, draft in drafts.items()
    )
    return distance_unit_m(title(first, column), settings.distance_unit, trips)


def _looks_like_data(table: Table, settings: Reading) -> bool:
    named = {found[0] for name in table.header or () if (found := role_of(name))}
    if named & {"lat", "lon", "start_lat", "start_lon", "start_time", "start_zone"} or (
        "time" in named and named & {"occupied", "polyline"}
    ):
        return True
    cells = pl.DataFrame([as_text(column) for column in table.sample])
    rows = cells.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    coordinates = rows.str.count_matches(r"\d[.,]\d{3}|\d{9}") >= 2
    return coordinates.sum() > len(rows) / 4


def _draft(group: list[Table], settings: Reading) -> Layout:
    """What the first rows of some tables that are alike can tell."""
    table, known = group[0], known_layout(group[0])
    told = given_roles(table, settings.columns)
    given = {r: c for r, c in known.get("columns", {}).items() if c not in told.values()} | told
    sample = pl.concat(one.sample for one in group[:POOLED_TABLES])
    contents = Contents(table, sample, given)
    trips = _holds_trips(table, given, contents)
    contents.roles = named_roles(table, TRIP_ROLES if trips else FIX_ROLES, given)
    prefixes = ("start_", "end_") if trips else ("",)
    for prefix in prefixes:
        promote_date(table, contents.roles, prefix)
    found = contents.of_trips() if trips else contents.of_fixes()
    if trips and (time := found.pop("time", None)):
        found.setdefault("start_time", time)
    roles = {role: found[role] for role in ALL_ROLES if found.get(role, ABSENT) != ABSENT}
    require(table, roles, [f"{prefixes[0]}time"])
    keep_one_form(table, roles, prefixes, given)
    step_s = settings.step_s or known.get("step_s") if "polyline" in roles else None
    unit_s = None
    if trips:
        unit_s = _keep_one_ending(table, roles, step_s, settings)
    else:
        _keep_one_evidence(roles, given)
        if settings.occupied and not {"occupied", "vacant"} & (roles | given).keys():
            require(table, roles, ["occupied"])
    measure = next((roles[r] for r in ("lat", "start_lat") if r in roles), None)
    decimal = decimal_mark(sample[measure]) if measure else _amounts_mark(sample, roles)
    return Layout(
        kind="trips" if trips else "fixes",
        columns=tuple(roles.items()),
        times=tuple(time_column(table, roles, p) for p in prefixes if f"{p}time" in roles),
        header=table.header,
        known_as=known.get("name"),
        driver_prefix=known.get("driver_prefix", ""),
        numeric=tuple(_numeric(sample, roles, decimal, settings)),
        decimal=decimal,
        time_format=settings.time_format,
        occupied=settings.occupied,
        duration_unit_s=unit_s,
        step_s=step_s,
        axis_order=axis_order(table, roles, settings.axis_order or known.get("axis_order")),
        datum=checked_datum(settings.datum or known.get("datum", WGS84)),
    )


def _amounts_mark(sample: pl.DataFrame, roles: Roles) -> str:
    """Without coordinates, the decimal mark shows in amounts that cannot be grouped thousands."""
    amounts = (as_text(sample[roles[role]]) for role in ("distance", "fare") if role in roles)
    return "," if any(cells.str.contains(r"\d,\d\d?\b").any() for cells in amounts) else "."


def _holds_trips(table: Table, given: Roles, contents: Contents) -> bool:
    named = named_roles(table, (*END_ROLES, "lat"), given)
    if "lat" in named:
        return "lat" not in given and len(named) > 4
    return (
        len(named) >= 2
        or "polyline" in given
        or len(contents.free("degrees")) + 2 * len(contents.free("position")) >= 4
        or any(content_of(cells) == "polyline" for cells in table.sample.head(5))
    )


def _keep_one_evidence(roles: Roles, given: Roles) -> None:
    """The user's choice, or else a status before an order ID."""
    if given.get("occupied") == ABSENT and "vacant" not in given:
        roles.pop("vacant", None)
    present = [role for role in ("occupied", "vacant", "order") if role in roles]
    for role in sorted(present, key=lambda role: role not in given)[1:]:
        del roles[role]


def _keep_one_ending(
    table: Table, roles: Roles, step_s: float | None, settings: Reading
) -> float | None:
    """Leave one way to a trip's end time. If that is a duration, return its unit."""
    if column := roles.pop("duration", None):
        unit_s = duration_unit_s(table, column, settings.duration_unit)
        if "end_time" not in roles and not unit_s:
            raise unknown_duration(table, column)
        if unit_s and ("end_time" not in roles or _rounded(table.sample[roles["end_time"]])):
            roles.pop("end_time", None)
            roles["duration"] = column
            return unit_s
    if "polyline" not in roles:
        require(table, roles, ["end_time"])
    elif "end_time" not in roles and not step_s:
        raise InputError(
            f"{table.name}: nothing says how long the trips in {label(table, roles['polyline'])} "
            "took. Give --step-s, the seconds between points, or --columns end_time=COLUMN."
        )
    return None


def _rounded(times: pl.Series) -> bool:
    seconds = read_times(times)["seconds"]
    return seconds.count() > 0 and (seconds % ROUNDED_S == 0).all()


def _numeric(sample: pl.DataFrame, roles: Roles, decimal: str, settings: Reading) -> Iterator[str]:
    """The columns that the CSV parser can turn into numbers itself, which is much faster."""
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


def _check_statuses(group: list[Table], layout: Layout) -> None:
    """Read on until both states have been seen: a file of 1s may turn out to use 1 and 2."""
    column = layout.roles.get("occupied") or layout.roles["vacant"]
    seen: set[bool] = set()
    for table in group:
        for rows in chain([table.sample], table.chunks([column], ())):
            seen.update(layout.statuses(table, rows).drop_nulls().unique())
            if len(seen) == 2:
                return
    if layout.occupied is not None and True not in seen:
        values = as_text(group[0].sample[column]).drop_nulls().unique().sort().head(8)
        raise InputError(
            f"{group[0].name}: {label(group[0], column)} never holds {layout.occupied!r}. "
            f"Give --occupied some of its values: {', '.join(values)}."
        )
