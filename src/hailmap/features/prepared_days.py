"""A folder of prepared days, so that a weekly rebuild reads each day's traces only once.

What lies before `settled_s` is final. The last hours are open, as the next day may continue their
trips: their rows are carried over, and their tables are made again by the next addition. Files are
never changed, and the index that lists them is replaced last, so an interrupted addition
has no effect.
"""

import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock
from polars import col

from hailmap.errors import InputError
from hailmap.features.activity import (
    Activity,
    Detail,
    Tables,
    first_of_last_days,
    join_summaries,
    regular_tiling,
    summarise,
)
from hailmap.features.prepared_index import (
    INDEX,
    Addition,
    DayFile,
    Index,
    StoredExtent,
    StoredTiling,
    read_index,
    stored_cleaning,
)
from hailmap.geo.clock import DAY_S, HOUR_S, Clock
from hailmap.geo.holidays import city_clock
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.write import write_table
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.settings import Preparing, Settings
from hailmap.signatures import on_source_and_folder
from hailmap.trips.checks import check_sound, nothing_left
from hailmap.trips.days_off import fleet_clock
from hailmap.trips.engines.local import read_into, summarise_store
from hailmap.trips.engines.partition import BucketStore, bucket_count, partition, temporary_store
from hailmap.trips.extent import Extent
from hailmap.trips.tally import ALWAYS, CARRIED, TIME, Tally, Window

TOO_EARLY = "before the prepared days"
TABLES = ("trips", "searches", "vacancy", "traffic", "streets")
"""The tables that are read. A folder may hold others."""


def is_prepared(source: Input) -> bool:
    """Whether the input is a folder of prepared days."""
    items = source if isinstance(source, list | tuple) else [source]
    found = [x for x in items if isinstance(x, str | os.PathLike) and Path(x, INDEX).is_file()]
    if found and len(items) > 1:
        raise InputError(
            f"{found[0]}: prepared days must be the only input. Add the rest to them with "
            "`hailmap prepare`."
        )
    return bool(found)


@on_source_and_folder(Preparing)
def prepare(
    source: Input, folder: str | os.PathLike[str], *, progress: Progress = silent, **options: Any
) -> Tally:
    """Add the days that follow those in `folder`. The options are those of `Preparing`."""
    settings, folder = Preparing.of(options), Path(folder)
    if settings.zones or settings.engine != "local":
        raise InputError(
            "Prepared days use the grid or --h3, and the local engine: drop --zones and --engine."
        )
    with FileLock(folder / ".lock"), temporary_store(settings.temp_dir) as store:
        index = read_index(folder, settings) if is_prepared(folder) else None
        inputs = open_inputs(
            source, replace(settings, timezone=index.timezone) if index else settings
        )
        tally = Tally(skipped=inputs.skipped, encodings=inputs.encodings)
        tests = {TOO_EARLY: index.settled_s > TIME} if index else None
        counter = read_into(store, inputs, tally, progress, tests)
        _check_rows(inputs.name, folder, tally)
        extent = counter.extent()
        if index:
            _check_continues(inputs.name, index.additions[-1], extent, tally, settings)
            store.add(
                partition(_carried(folder, index, inputs), bucket_count(inputs.rows_estimate))
            )
            extent = index.extent.with_stray_days(extent.stray_days)
        else:
            index = _new_index(inputs, extent, settings)

        settled_s = max(index.settled_s, counter.bulk_end_s() - settings.context_s)
        settling = Window(index.settled_s, settled_s)
        days = _new_days(folder, store, inputs, extent, settings, settling, tally, progress)
        index.days = [day for day in index.days if day.final] + list(days)
        index.settled_s = settled_s
        index.carried = list(_write_carried(folder, store, settled_s - settings.context_s))
        index.order_hash = "blake2b"
        index.additions.append(Addition(last_s=settled_s + settings.context_s, **tally.summary()))
        index.write(folder)
        _delete_unlisted(folder, index)
    return tally


def read_prepared(source: Any, settings: Settings) -> Activity:
    """Read a folder of prepared days. With `settings.days`, only the last days are opened."""
    folder = Path(source[0] if isinstance(source, list | tuple) else source)
    tiling = regular_tiling(settings)
    index = read_index(folder, settings)
    clock = city_clock(index.timezone, settings.country)
    last = max((day.day for day in index.days if day.table == "trips"), default=0)
    first = first_of_last_days(last, settings.days)
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for day in reversed(index.days):
        # One file of each table is read in any case, for its columns.
        if day.table in TABLES and (day.day >= first or day.table not in parts):
            rows = _read(folder, day.file)
            parts[day.table].append(rows if day.day >= first else rows.clear())
    tables = join_summaries([{name: pl.concat(parts[name], how="diagonal") for name in parts}])
    start_s = clock.midnight(first)
    tally = Tally.of(one.model_dump() for one in index.additions if one.last_s > start_s)
    check_sound(str(folder), tally, tables.get("trips"))
    clock = fleet_clock(clock.timezone, settings.country, tables["trips"])
    return Activity(tiling, clock, tally, **tables).last_days(settings.days)


def _check_rows(name: str, folder: Path, tally: Tally) -> None:
    """Refuse an addition whose rows are mostly too early, or all rejected."""
    if tally.rejected[TOO_EARLY] > tally.kept:
        raise InputError(
            f"{name}: most rows are from before the end of {folder}. Add days in order, "
            "and each once; to change an earlier day, prepare a new folder."
        )
    if not tally.kept:
        raise nothing_left(name, tally)


def _check_continues(
    name: str, last: Addition, extent: Extent, tally: Tally, settings: Preparing
) -> None:
    """Refuse an addition that skips a day or has lost its status, as none can be taken back."""
    gap_s = extent.first_s - last.last_s
    if gap_s > DAY_S and not settings.after_gap:
        raise InputError(
            f"{name}: starts about {gap_s // HOUR_S} hours after the prepared days end, and a "
            "skipped day cannot be added later. Add that first, or give --after-gap."
        )
    if "stay" in tally.evidence and "stay" not in last.evidence:
        raise InputError(f"{name}: has no status, unlike the prepared days. Export it again.")


def _new_index(inputs: Inputs, extent: Extent, settings: Preparing) -> Index:
    return Index(
        timezone=inputs.timezone,
        tiling=StoredTiling.of(settings),
        cleaning=stored_cleaning(settings),
        extent=StoredExtent.of(extent),
    )


def _carried(folder: Path, index: Index, inputs: Inputs) -> Iterator[pl.DataFrame]:
    """The rows that the last addition left open, with order IDs that match those of `inputs`."""
    migrating = index.order_hash == "polars"
    hashes = _format_1_orders(inputs) if migrating else {}
    for name in index.carried:
        rows = _read(folder, name)
        if "occupied" in rows:  # Format 1 knew only two statuses.
            rows = rows.cast({"occupied": pl.UInt8}).rename({"occupied": "status"})
        yield (
            rows.with_columns(col("order").replace(hashes)) if hashes and "order" in rows else rows
        )


def _format_1_orders(inputs: Inputs) -> dict[int, int]:
    """For each order in the inputs, the hash of its ID in format 1, and the present one.

    Batches keep only the present hash, so they are read again with the order's ID as the driver.
    """
    files = []
    for file in inputs.files:
        if file.layout.evidence == "order":
            roles = file.layout.roles | {"driver": file.layout.roles["order"]}
            files.append(replace(file, layout=replace(file.layout, columns=tuple(roles.items()))))
    hashes: dict[int, int] = {}
    for batch in replace(inputs, files=files).batches() if files else []:
        orders = batch.filter(col("order") != 0).unique("order")
        hashes.update(orders.select(col("driver").hash() | 1, "order").rows())
    return hashes


def _new_days(
    folder: Path,
    store: BucketStore,
    inputs: Inputs,
    extent: Extent,
    settings: Preparing,
    settling: Window,
    tally: Tally,
    progress: Progress,
) -> Iterator[DayFile]:
    """Write the tables of the time that now becomes final, and then of the open hours after it."""
    clock = city_clock(inputs.timezone)
    to_tables = partial(
        summarise, regular_tiling(settings), clock, inputs.rows_estimate, Detail.DAYS
    )
    for final, window in ((True, settling), (False, Window(settling.stop_s, ALWAYS.stop_s))):
        counted = Tally()
        summaries = summarise_store(store, extent, settings, to_tables, counted, progress, window)
        yield from _write_days(folder, join_summaries(summaries), clock, final)
        if not final:
            counted.stretches.clear()  # They are counted when they become final.
        tally.add(counted)


def _delete_unlisted(folder: Path, index: Index) -> None:
    listed = {*index.carried, *(day.file for day in index.days)}
    for path in folder.glob("*/*.hailmap.parquet"):
        if path.relative_to(folder).as_posix() not in listed:
            path.unlink()


def _read(folder: Path, name: str) -> pl.DataFrame:
    try:
        return pl.read_parquet(folder / name, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{folder / name}: missing or damaged. Restore it, or prepare a new folder."
        ) from error


def _write(folder: Path, group: str, name: str, rows: pl.DataFrame) -> str:
    path = f"{group}/{name}-{secrets.token_hex(4)}.hailmap.parquet"
    write_table(rows, folder / path)
    return path


def _write_days(folder: Path, tables: Tables, clock: Clock, final: bool) -> Iterator[DayFile]:
    """Write each table as a file for each local day."""
    last = 0
    for name, rows in tables.items():
        days: Any = last  # The streets have no time, and go with the last day.
        if "day" in rows.columns:
            days = rows["day"]
        elif name != "streets":
            days = clock.day(rows.select(TIME).to_series().to_numpy())
        parts = rows.with_columns(_day=days).partition_by("_day", as_dict=True, include_key=False)
        for (day,), part in (parts or {(last,): rows}).items():
            last = max(last, day)
            group = str(date(1970, 1, 1) + timedelta(day)) if day else "none"
            yield DayFile(table=name, day=day, file=_write(folder, group, name, part), final=final)


def _write_carried(folder: Path, store: BucketStore, start_s: int) -> Iterator[str]:
    """Write the rows from `start_s` on, for the next addition. Yields the files' names."""
    for key in store.rows:
        rows = pl.concat(
            (frame.filter(start_s <= TIME) for frame in store.frames(key)), how="diagonal"
        )
        if rows.height:
            yield _write(folder, "carried", key, rows.with_columns(file=pl.lit(CARRIED, pl.UInt32)))
