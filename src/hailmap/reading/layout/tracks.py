"""Check that the rows which a layout gives to one cab could be one cab's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Ints
from hailmap.geo.clock import HOUR_S
from hailmap.geo.distance import distance_m
from hailmap.reading.formats.table import SAMPLE_ROWS, Table, label
from hailmap.reading.layout.by_name import ABSENT, given_roles
from hailmap.reading.layout.by_value import RolesByValue
from hailmap.reading.layout.doubts import Doubts
from hailmap.reading.layout.layout import Layout
from hailmap.reading.layout.likeliest import hints_at
from hailmap.reading.layout.status_column import PEER_TABLES, Peers
from hailmap.reading.layout.time_columns import TimeColumn
from hailmap.reading.parse.positions import impossible_position
from hailmap.reading.parse.values import as_order, most
from hailmap.settings import Reading

FAST_M_S, SLACK_M, FAST_SHARE = 33, 300, 0.2
"""No cab in a city makes this share of its moves this fast, in a straight line."""
FEWEST_MOVES = 10
FEWEST_TRIP_FILES = 3
OVERLAP_SHARE = 0.25
"""Of one cab's orders, fewer than this share begin during another, even with shared rides."""
CHANCE_OVERLAPS = 8
"""A column is no driver's by chance, if chance would give its values this many overlaps."""
CHECKED_TABLES = 4
CAB_ROLES = ("driver", "occupied", "vacant", "order")


def check_bare_fixes(
    table: Table, peers: Peers, layout: Layout, settings: Reading, doubts: Doubts
) -> None:
    """Doubt rows of a time and a position alone that look like pick-ups, or like single trips."""
    given = given_roles(table, settings.columns)
    known = layout.roles.keys() - doubts.columns.keys()
    if layout.kind == "trips" or layout.file_per_trip or known & {"occupied", "vacant", "order"}:
        return
    if "driver" not in known | given.keys() and _too_fast(table.sample, layout):
        starts = [
            role for role in ("time", "date", "lat", "lon", "position") if role in layout.roles
        ]
        doubts.withdraw(*CAB_ROLES)
        doubts.add(
            "the rows jump too far to be one cab's track, and could be pick-ups with no drop-off",
            {f"start_{role}": layout.roles[role] for role in starts},
            otherwise="If they are the fixes of many cabs, give --columns driver=COLUMN instead.",
        )
    elif "driver" not in known and "occupied" not in given and _are_brief(peers, layout):
        doubts.withdraw(*CAB_ROLES)
        doubts.add(
            "found no status, and most files cover under an hour, so each could be one trip",
            option="--file-per-trip",
            otherwise=f"If each is one cab, give --columns occupied={ABSENT} instead.",
        )


def _seconds(rows: pl.DataFrame, time: TimeColumn, layout: Layout) -> pl.Series:
    """Times that are good enough to compare, before the order of dates is decided."""
    if time.needs_day:
        time = replace(time, day="2000-01-01")
    return time.read(rows, "mdy", layout.time_format)["seconds"].fill_null(
        time.read(rows, "dmy", layout.time_format)["seconds"]
    )


def _too_fast(rows: pl.DataFrame, layout: Layout) -> bool:
    fixes = pl.DataFrame(layout.positions(rows, None))
    fixes = fixes.with_columns(time=_seconds(rows, layout.times[0], layout)).drop_nulls()
    fixes = fixes.filter(~impossible_position(col("lat"), col("lon"))).sort("time")
    move_m = distance_m(col("lat").shift(), col("lon").shift(), col("lat"), col("lon"))
    fast = fixes.select(move_m > SLACK_M + FAST_M_S * col("time").diff()).to_series()
    return fast.count() >= FEWEST_MOVES and fast.sum() > FAST_SHARE * fast.count()


def _are_brief(peers: Peers, layout: Layout) -> bool:
    """Whether there are several files, and most end within an hour."""
    if len(peers.tables) < FEWEST_TRIP_FILES:
        return False
    brief = []
    for table in peers.spread(PEER_TABLES):
        seconds = _seconds(table.sample, layout.times[0], layout).drop_nulls().to_numpy()
        brief.append(len(seconds) > 0 and np.ptp(seconds) < HOUR_S)
        brief[-1] &= table.rows_estimate < SAMPLE_ROWS
    return most(pl.Series(brief, dtype=pl.Boolean))


def holds_many_cabs(tables: Sequence[Table], layout: Layout) -> bool:
    """Whether fixes with orders but no driver are of many cabs, since the orders overlap."""
    if layout.evidence != "order" or "driver" in layout.roles:
        return False
    if layout.file_per_trip:
        return True
    for table in tables[:CHECKED_TABLES]:
        rows = next(table.chunks(set(layout.roles.values()), layout.numeric))
        fixes = pl.DataFrame(
            {
                "order": as_order(rows[layout.roles["order"]]),
                "time": _seconds(rows, layout.times[0], layout),
            }
        )
        on_order = fixes.drop_nulls().filter(col("order") != 0)
        orders = on_order.group_by("order").agg(start=pl.min("time"), end=pl.max("time"))
        orders = orders.sort("start")
        during_another = orders["start"] < orders["end"].cum_max().shift()
        if during_another.sum() > OVERLAP_SHARE * orders.height:
            return True
    return False


def check_trip_driver(found: RolesByValue, layout: Layout) -> None:
    """Doubt trips without a driver, if a spare column has no two trips of a value at once."""
    if len(layout.times) < 2 or not found.unassigned_ids():
        return
    start, end = (_seconds(found.sample, time, layout) for time in layout.times)
    for column in found.unassigned_ids():
        trips = pl.DataFrame({"id": found.sample[column].rank("dense"), "start": start, "end": end})
        ids, starts, ends = trips.drop_nulls().cast(pl.Int64).to_numpy().T
        sizes = np.bincount(ids)
        same_id = (sizes * (sizes - 1)).sum() / max(len(ids) * (len(ids) - 1), 1)
        by_chance = same_id * _overlapping_pairs(starts, ends)
        apart = ids * 2**34  # Puts each value's trips in an age of their own.
        observed = _overlapping_pairs(starts + apart, ends + apart)
        enough = 1 if hints_at(found.table, column, "driver") else CHANCE_OVERLAPS
        if by_chance >= enough and observed <= by_chance / 20:
            found.doubts.add(
                f"found no driver, but {label(found.table, column)} could be one",
                {"driver": column},
                otherwise=f"With driver={ABSENT} there are no searches, and so no waits.",
            )
            return


def _overlapping_pairs(starts: Ints, ends: Ints) -> int:
    order = starts.argsort()
    begun_by_the_end = starts[order].searchsorted(ends[order])
    return int((begun_by_the_end - np.arange(len(order)) - 1).clip(0).sum())
