"""Decide each table's layout: its draft, completed by what its siblings and later rows show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.zones import Zones
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.doubts import Doubts
from hailmap.reading.layout.draft import SAMPLED_TABLES, draft_layout, looks_like_data
from hailmap.reading.layout.layout import Layout
from hailmap.reading.layout.public_datasets import known_by_name
from hailmap.reading.layout.status_column import Peers
from hailmap.reading.layout.time_columns import (
    check_times,
    date_orders,
    dated,
)
from hailmap.reading.layout.tracks import check_bare_fixes, holds_many_cabs
from hailmap.reading.layout.units import distance_unit_m
from hailmap.reading.layout.zone_ids import read_zones
from hailmap.reading.parse.statuses import StatusCodes, Values
from hailmap.reading.parse.values import as_amount, as_text
from hailmap.settings import Reading
from hailmap.status import Status


def decide_layouts(
    tables: Sequence[Table], settings: Reading
) -> tuple[dict[Table, Layout], Zones | None, str | None]:
    """The layout of each table that holds positions, the zones, and their ID property.

    Tables that start alike share a draft. Siblings, whose drafts have the same columns, share the
    evidence for the order of dates, the status codes and the unit of distance.
    """
    alike: dict[tuple[Reading, object], list[Table]] = {}
    for table in tables:
        key = settings.for_file(table.name), (table.likeness, *known_by_name(table))
        alike.setdefault(key, []).append(table)
    alike = {key: group for key, group in alike.items() if looks_like_data(group[0])}
    same_shape: dict[object, list[Table]] = {}
    for (file_settings, _), group in alike.items():
        same_shape.setdefault(_shape(group[0], file_settings), []).extend(group)
    peers = {shape: Peers(group) for shape, group in same_shape.items()}
    drafts: dict[Table, Layout] = {}
    siblings: dict[tuple[Reading, object], list[Table]] = {}
    for (file_settings, _), group in alike.items():
        draft = _checked_draft(group, peers[_shape(group[0], file_settings)], file_settings)
        drafts |= dict.fromkeys(group, draft)
        key = file_settings, (draft.header, draft.columns, draft.times)
        siblings.setdefault(key, []).extend(group)
    zone_columns = {
        table: column
        for table, draft in drafts.items()
        if (column := draft.roles.get("start_zone") or draft.roles.get("end_zone"))
    }
    zones, zone_id = read_zones(settings, zone_columns)

    layouts = {}
    checked = {group[0] for group in alike.values()}
    for (file_settings, _), group in siblings.items():
        shared = drafts[group[0]]
        track_per_order = holds_many_cabs(group, shared)
        status_codes = _status_codes(group, shared, file_settings)
        unit_m = _distance_unit_m(
            {one: drafts[one] for one in group[:SAMPLED_TABLES]}, zones, file_settings
        )
        for table, order in zip(
            group, date_orders(group, shared.times, file_settings), strict=True
        ):
            times = tuple(dated(table, time, file_settings.date) for time in shared.times)
            for time in times if table in checked else ():
                check_times(table, time, order, file_settings.time_format)
            layouts[table] = replace(
                drafts[table],
                times=times,
                encoding=table.encoding,
                separator=table.separator,
                date_order=order,
                status_codes=status_codes,
                distance_unit_m=unit_m,
                track_per_order=track_per_order,
            )
    return {table: layouts[table] for table in tables if table in layouts}, zones, zone_id


def _shape(table: Table, settings: Reading) -> object:
    return settings, table.header, table.sample.width


def _checked_draft(group: list[Table], peers: Peers, settings: Reading) -> Layout:
    """The draft of tables that are alike, or one refusal with all that they leave open."""
    with Doubts(group[0].name, settings.columns) as doubts:
        draft = draft_layout(group, peers, settings, doubts)
        check_bare_fixes(group[0], peers, draft, settings, doubts)
        if doubts:
            for time in draft.times:
                dated(group[0], time, settings.date)
            date_orders(peers.tables, draft.times, settings)
    return draft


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


def _named(table: Table, column: str, _: pl.Series) -> str:
    return f"{table.name}: {label(table, column)}"


def _status_codes(group: list[Table], layout: Layout, settings: Reading) -> StatusCodes | None:
    """Read on until both a vacant and an occupied row are seen, and refuse unknown codes."""
    codes = layout.status_codes
    if codes is None:
        return None
    column = layout.status_column
    for table in group:
        where = partial(_named, table, column)
        for rows in chain([table.sample], table.chunks([column], ())):
            codes = codes.having_seen(Values(rows[column]))
            if codes.seen - codes.meanings().keys():
                # It will be refused. Let that one message name the other files' codes too.
                for other in group:
                    codes = codes.having_seen(Values(other.sample[column]))
            codes.read(rows[column], where)
            if {Status.VACANT, Status.OCCUPIED} <= set(codes.meanings().values()):
                return codes
    if settings.occupied and Status.OCCUPIED not in codes.meanings().values():
        values = as_text(group[0].sample[column]).drop_nulls().unique().sort().head(8)
        raise InputError(
            f"{group[0].name}: {label(group[0], column)} never holds {settings.occupied!r}. "
            f"Give --occupied some of its values: {', '.join(values)}."
        )
    return codes
