"""Decide how each table of fixes or trips is to be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from itertools import chain
from pathlib import PurePath
from typing import Any, Literal

import polars as pl

from hailmap.errors import InputError
from hailmap.ingest.cells import Table, label
from hailmap.ingest.contents import Contents, content_of, middle
from hailmap.ingest.roles import (
    ABSENT,
    ALL_ROLES,
    FIX_NEEDS,
    FIX_ROLES,
    TRIP_NEEDS,
    TRIP_ROLES,
    Roles,
    given_roles,
    named_roles,
    require,
)
from hailmap.ingest.spelling import TimeColumn, check_times, date_orders, promote_date, time_column
from hailmap.ingest.statuses import read_statuses
from hailmap.ingest.units import distance_unit_m
from hailmap.ingest.values import as_degrees, as_number, as_text, decimal_mark, most
from hailmap.ingest.vocabulary import KNOWN_LAYOUTS, role_of
from hailmap.settings import Reading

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

    @property
    def roles(self) -> Roles:
        return dict(self.columns)

    @property
    def position(self) -> tuple[str, str]:
        """The columns of a fix's latitude and longitude, or of a trip's start."""
        prefix = "start_" if self.kind == "trips" else ""
        return self.roles[f"{prefix}lat"], self.roles[f"{prefix}lon"]

    def statuses(self, table: Table, rows: pl.DataFrame) -> pl.Series:
        inverted = "occupied" not in self.roles
        column = self.roles["vacant" if inverted else "occupied"]
        where = f"{table.name}: {label(table, column)}"
        return read_statuses(rows[column], self.occupied, inverted, where)


def decide_layouts(tables: Sequence[Table], settings: Reading) -> dict[Table, Layout]:
    """The layout of each table that holds positions."""
    alike: dict[object, list[Table]] = {}
    for table in tables:
        alike.setdefault((table.likeness, *_known_by_name(table)), []).append(table)
    drafts: dict[Table, Layout] = {}
    siblings: dict[object, list[Table]] = {}
    for group in alike.values():
        if _looks_like_data(group[0], settings):
            draft = _draft(group, settings)
            drafts |= dict.fromkeys(group, draft)
            siblings.setdefault((draft.header, draft.columns, draft.times), []).extend(group)

    layouts = {}
    checked = {group[0] for group in alike.values()}
    for group in siblings.values():
        shared = drafts[group[0]]
        if shared.kind == "fixes":
            _check_statuses(group, shared)
        pooled = {table: drafts[table].decimal for table in group[:POOLED_TABLES]}
        unit_m = distance_unit_m(pooled, shared.roles) if "distance" in shared.roles else None
        for table, order in zip(group, date_orders(group, shared.times, settings), strict=True):
            for time in shared.times if table in checked else ():
                check_times(table, time, order, settings.time_format)
            layouts[table] = replace(
                drafts[table],
                encoding=table.encoding,
                separator=table.separator,
                date_order=order,
                distance_unit_m=unit_m,
            )
    return {table: layouts[table] for table in tables if table in layouts}


def _looks_like_data(table: Table, settings: Reading) -> bool:
    named = {found[0] for name in table.header or () if (found := role_of(name))}
    if (
        named & {"lat", "lon", "start_lat", "start_lon", "start_time"}
        or {"time", "occupied"} <= named
    ):
        return True
    cells = pl.DataFrame([as_text(column) for column in table.sample])
    rows = cells.select(pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).to_series()
    coordinates = rows.str.count_matches(r"\d[.,]\d{3}|\d{9}") >= 2
    return coordinates.sum() > len(rows) / 4


def _known_by_name(table: Table) -> list[int]:
    name = PurePath(table.name).name
    return [at for at, known in enumerate(KNOWN_LAYOUTS) if fnmatch(name, known["files"])]


def _known(table: Table) -> dict[str, Any]:
    """The public layout that a table has, if any."""
    for known in (KNOWN_LAYOUTS[at] for at in _known_by_name(table)):
        if not table.header and table.sample.width == known["width"]:
            expected = {"time": "time", "lat": "degrees", "lon": "degrees"}
            if all(
                content_of(table.sample[str(column)]) == expected[ending]
                for role, column in known["columns"].items()
                if (ending := role.rpartition("_")[2]) in expected
            ):
                return known
    return {}


def _draft(group: list[Table], settings: Reading) -> Layout:
    """What the first rows of some tables that are alike can tell."""
    table, known = group[0], _known(group[0])
    given = {role: str(column) for role, column in known.get("columns", {}).items()}
    given |= given_roles(table, settings.columns)
    sample = pl.concat(one.sample for one in group[:POOLED_TABLES])
    contents = Contents(table, sample, given)
    trips = _holds_trips(table, given, contents)
    contents.roles = named_roles(table, TRIP_ROLES if trips else FIX_ROLES, given)
    prefixes = ("start_", "end_") if trips else ("",)
    for prefix in prefixes:
        promote_date(table, contents.roles, prefix)
    found = contents.of_trips() if trips else contents.of_fixes()
    roles = {role: found[role] for role in ALL_ROLES if found.get(role, ABSENT) != ABSENT}
    if "vacant" in given:
        roles.pop("occupied", None)
    require(table, roles, TRIP_NEEDS if trips else FIX_NEEDS[: 3 if "vacant" in roles else 4])
    for prefix in prefixes:
        _check_position(table, roles, prefix)
    decimal = decimal_mark(sample[roles[f"{prefixes[0]}lat"]])
    return Layout(
        kind="trips" if trips else "fixes",
        columns=tuple(roles.items()),
        times=tuple(time_column(table, roles, prefix) for prefix in prefixes),
        header=table.header,
        known_as=known.get("name"),
        driver_prefix=known.get("driver_prefix", ""),
        numeric=tuple(_numeric(sample, roles, decimal, settings)),
        decimal=decimal,
        time_format=settings.time_format,
        occupied=settings.occupied,
    )


def _holds_trips(table: Table, given: Roles, contents: Contents) -> bool:
    named = named_roles(table, (*TRIP_NEEDS, "lat"), given)
    if "lat" in named:
        return "lat" not in given and len(named) > 4
    return len(named) >= 2 or len(contents.free("degrees")) >= 4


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


def _check_position(table: Table, roles: Roles, prefix: str) -> None:
    lat, lon = roles[f"{prefix}lat"], roles[f"{prefix}lon"]
    for column in (lat, lon):
        cells = table.sample[column].drop_nulls()
        if len(cells) and (not as_degrees(cells).count() or abs(middle(cells)) > 180):
            raise InputError(
                f"{table.name}: {label(table, column)} holds values such as {cells[0]!r}, not "
                "decimal degrees. Convert them, or name another column with --columns."
            )
    if abs(middle(table.sample[lat])) > 90:
        raise InputError(
            f"{table.name}: the latitudes in {label(table, lat)} are beyond 90. If they are "
            f"longitudes, give --columns {prefix}lat={lon},{prefix}lon={lat}."
        )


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
