"""A folder of prepared days, so that a weekly rebuild reads each day's traces only once.

Time is cut into periods, one for each addition, and each period has its own tables. What lies
before `settled_s` is final. Later periods are open: their rows are carried, and their tables are
made again when an addition brings rows for them. Files are never changed, and the index that lists
them is replaced last, so an interrupted addition has no effect.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from filelock import FileLock
from polars import col

from hailmap.arrays import Ints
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
from hailmap.features.carried_rows import (
    KnownRows,
    carry,
    drop_carried,
    read_carried,
    upgrade_carried,
)
from hailmap.features.prepared_index import (
    Addition,
    DayFile,
    Index,
    StoredExtent,
    StoredTiling,
    read_file,
    read_index,
    stored_cleaning,
    write_file,
)
from hailmap.geo.clock import DAY_S, HOUR_S, Clock
from hailmap.geo.holidays import city_clock
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import PREPARED_INDEX, Input
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.settings import Preparing, Settings
from hailmap.signatures import on_source_and_folder
from hailmap.trips.bulk import full_days
from hailmap.trips.checks import check_devices, check_sound, nothing_left
from hailmap.trips.days_off import fleet_clock
from hailmap.trips.engines.local import read_into, summarise_store
from hailmap.trips.engines.partition import BucketStore, bucket_count, partition, temporary_store
from hailmap.trips.extent import Dates, Extent
from hailmap.trips.tally import ALWAYS, CARRIED, TIME, Tally, Window

TOO_EARLY = "before the prepared days"
REPEATED = "prepared already"
TABLES = ("trips", "searches", "vacancy", "traffic", "streets")
"""The tables that are read. A folder may hold others."""


def is_prepared(source: Input) -> bool:
    """Whether the input is a folder of prepared days."""
    items = source if isinstance(source, list | tuple) else [source]
    found = [
        x for x in items if isinstance(x, str | os.PathLike) and Path(x, PREPARED_INDEX).is_file()
    ]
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
    """Add the next days, or late rows, to `folder`. The options are those of `Preparing`."""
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
        with temporary_store(settings.temp_dir) as new:
            counter = read_into(new, inputs, tally, progress)
            if not tally.kept:
                raise nothing_left(inputs.name, tally)
            if index:
                counter.known_days = range(index.extent.first_s // DAY_S, index.last_s // DAY_S + 1)
                _check_continues(inputs.name, index, counter.dates(), tally, settings)
                upgrade_carried(folder, index, inputs)
            else:
                index = _new_index(inputs, counter.extent(), settings)
            first_s = _gather(store, new, counter.extent(), folder, index, settings, tally)
        _check_rows(inputs.name, folder, tally)
        index.extent.first_s = min(index.extent.first_s, first_s)

        dates = counter.dates()
        open_s = dates.main_end_s - settings.context_s
        late_s = open_s - settings.late_days * DAY_S
        # Only an addition of more than the late days needs a cut where those begin.
        cuts = {late_s, open_s} if late_s > first_s else {open_s}
        for period in _reopen(index, first_s - settings.context_s, cuts):
            _add_period(folder, index, store, period, settings, tally, progress)
        check_devices(inputs.name, tally)
        _settle(folder, index, store, index.period_of(late_s), settings)
        summary = replace(tally, stretches=Counter()).summary()  # The periods count those.
        index.additions.append(Addition(last_s=dates.end_s, **summary))
        index.write(folder)
        _delete_unlisted(folder, index)
    return tally


def read_prepared(source: Any, settings: Settings) -> Activity:
    """Read a folder of prepared days. With `settings.days`, only the last days are opened."""
    folder = Path(source[0] if isinstance(source, list | tuple) else source)
    tiling = regular_tiling(settings)
    index = read_index(folder, settings)
    clock = city_clock(index.timezone, settings.country)
    first = first_of_last_days(_full_days(folder, index), settings.days) if settings.days else 0
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for day in reversed(index.days):
        # One file of each table is read in any case, for its columns.
        if day.table in TABLES and (day.day >= first or day.table not in parts):
            rows = read_file(folder, day.file)
            parts[day.table].append(rows if day.day >= first else rows.clear())
    tables = join_summaries([{name: pl.concat(parts[name], how="diagonal") for name in parts}])
    start_s = clock.midnight(first)
    tally = Tally.of(one.model_dump() for one in index.additions if one.last_s > start_s)
    for stop_s, counts in index.set_aside.items():
        if stop_s > start_s:
            tally.stretches.update(counts)
    check_sound(str(folder), tally, tables.get("trips"), tiling.size_m)
    clock = fleet_clock(clock.timezone, settings.country, tables["trips"])
    activity = Activity(tiling, clock, tally, **tables)
    return (activity.days(first) if settings.days else activity).without_strays()


def _full_days(folder: Path, index: Index) -> Ints:
    """The full days among those that the user has not deleted, by their files' numbers of trips."""
    files = [day for day in index.days if day.table == "trips" and (folder / day.file).exists()]
    trips = [read_file(folder, day.file, pl.len()).item() for day in files]
    return full_days(np.array([day.day for day in files], int), np.array(trips, int))


def _gather(
    store: BucketStore,
    new: BucketStore,
    extent: Extent,
    folder: Path,
    index: Index,
    settings: Preparing,
    tally: Tally,
) -> int:
    """Fill `store` with the `new` rows that the folder lacks, and the carried rows around them.

    Returns the time before which no new row lies.
    """
    earliest_s = max(index.settled_s, index.extent.first_s - settings.late_days * DAY_S)
    first_s = max(extent.first_s, earliest_s)
    known = KnownRows(read_carried(folder, index, first_s))
    tests = {"stray date": extent.is_stray(TIME), TOO_EARLY: earliest_s > TIME}
    unknown = (
        tally.reject(rows, tests | {REPEATED: known.holds(rows)})
        for key in new.rows
        for rows in new.frames(key)
    )
    start_s = index.period_of(first_s - settings.context_s) - settings.context_s
    size = new.rows.total() + sum(map(len, read_carried(folder, index, start_s)))
    store.add(partition(chain(read_carried(folder, index, start_s), unknown), bucket_count(size)))
    return first_s


def _check_rows(name: str, folder: Path, tally: Tally) -> None:
    """Refuse an addition that brings nothing new, or whose rows are mostly too early."""
    if tally.rejected[TOO_EARLY] > tally.kept + tally.rejected[REPEATED]:
        raise InputError(
            f"{name}: most rows are from days that are final in {folder}. Add days in order, or "
            "within --late-days; to change an earlier day, prepare a new folder."
        )
    if not tally.kept:
        raise InputError(f"{name}: is in {folder} already. Add days in order, and each once.")


def _check_continues(
    name: str, index: Index, dates: Dates, tally: Tally, settings: Preparing
) -> None:
    """Refuse an addition that skips a day or has lost its status, as none can be taken back."""
    gap_s = dates.start_s - index.last_s
    if gap_s > DAY_S and not settings.after_gap:
        raise InputError(
            f"{name}: starts about {gap_s // HOUR_S} hours after the prepared days end, and a "
            "skipped day can be added only within --late-days. Add that first, or give --after-gap."
        )
    if "stay" in tally.evidence and "stay" not in index.additions[-1].evidence:
        raise InputError(f"{name}: has no status, unlike the prepared days. Export it again.")


def _new_index(inputs: Inputs, extent: Extent, settings: Preparing) -> Index:
    return Index(
        timezone=inputs.timezone,
        tiling=StoredTiling.of(settings),
        cleaning=stored_cleaning(settings),
        extent=StoredExtent.of(extent),
    )


def _reopen(index: Index, start_s: int, cuts: set[int]) -> list[Window]:
    """Take the periods from `start_s` on off the index, and return them, the last one cut anew."""
    start_s = index.period_of(start_s)
    starts = [one for one in index.periods() if one >= start_s]
    starts += sorted(cut for cut in cuts if cut > starts[-1])
    index.days = [day for day in index.days if day.final or index.start_s(day) < start_s]
    return list(map(Window, starts, [*starts[1:], ALWAYS.stop_s]))


def _add_period(
    folder: Path,
    index: Index,
    store: BucketStore,
    period: Window,
    settings: Preparing,
    tally: Tally,
    progress: Progress,
) -> None:
    """Write the tables of what begins in a period, and list them in the index."""
    clock, extent, counted = city_clock(index.timezone), index.extent.as_extent(), Tally()
    to_tables = partial(summarise, regular_tiling(settings), clock, store.rows.total(), Detail.DAYS)
    summaries = summarise_store(store, extent, settings, to_tables, counted, progress, period)
    index.days += _write_days(folder, join_summaries(summaries), clock, period.start_s)
    if period.stop_s == ALWAYS.stop_s:
        counted.stretches.clear()  # The next addition may continue them.
    else:
        earlier = Counter(index.set_aside.get(period.stop_s, {}))
        index.set_aside[period.stop_s] = dict(counted.stretches)
        counted.stretches -= earlier
    tally.add(counted)


def _settle(
    folder: Path, index: Index, store: BucketStore, settled_s: int, settings: Preparing
) -> None:
    """Make the periods before `settled_s` final, and carry the rows that the others need."""
    for day in index.days:
        day.final = day.final or index.start_s(day) < settled_s
    index.settled_s = settled_s
    start_s = settled_s - settings.context_s
    drop_carried(index, start_s)
    for key in store.rows:
        new = (rows.filter(start_s <= TIME, col("file") != CARRIED) for rows in store.frames(key))
        carry(folder, index, pl.concat(new, how="diagonal"))


def _delete_unlisted(folder: Path, index: Index) -> None:
    listed = {*index.carried, *(day.file for day in index.days)}
    for path in folder.glob("*/*.hailmap.parquet"):
        if path.relative_to(folder).as_posix() not in listed:
            path.unlink()


def _write_days(folder: Path, tables: Tables, clock: Clock, period_s: int) -> Iterator[DayFile]:
    """Write each table of a period as a file for each local day."""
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
            file = write_file(folder, group, name, part)
            yield DayFile(table=name, day=day, file=file, final=False, period_s=period_s)
