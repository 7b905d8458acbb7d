"""A folder of prepared days, so that a weekly rebuild reads each day's traces only once.

What lies before `settled_s` is final. The last hours are open, as the next day may continue their
trips: their rows are carried over, and their tables are made again by the next addition. Files are
never changed, and the index that lists them is replaced last, so an interrupted addition
has no effect.
"""

import json
import os
import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from datetime import date, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from hailmap.atomic_write import replacing
from hailmap.errors import InputError
from hailmap.features.activity import TABLES, Activity, Detail, collected, digest, regular_tiling
from hailmap.geo.clock import DAY_S, HOUR_S, Clock
from hailmap.geo.holidays import city_clock
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.write import write_table
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Cleaning, Preparing, Settings
from hailmap.signatures import on_source_and_folder
from hailmap.trips.checks import check_sound, nothing_left
from hailmap.trips.engines.local import digest_shelf, read_ahead
from hailmap.trips.engines.partition import BucketStore, bucket_count, dealt, screened, shelf_in
from hailmap.trips.extent import Extent, ExtentCounter
from hailmap.trips.tally import ALWAYS, CARRIED, TIME, Tally, Window

VERSION = 1
INDEX = "hailmap-days.json"
TOO_EARLY = "before the prepared days"
FIXED = [*(item.name for item in fields(Cleaning)), "cell_m", "h3"]
"""Days can be added together only if these settings are the same."""


def is_prepared(source: Input) -> bool:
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
            "Prepared days use the grid and the local engine: drop --zones and --engine."
        )
    with FileLock(folder / ".lock"), shelf_in(settings.temp_dir) as shelf:
        index = (
            _index(folder, settings)
            if is_prepared(folder)
            else {"days": [], "carried": [], "additions": []}
        )
        inputs = open_inputs(
            source, replace(settings, timezone=index.get("timezone", settings.timezone))
        )
        tally, census, start_s = (
            Tally(skipped=inputs.skipped, encodings=inputs.encodings),
            ExtentCounter(),
            index.get("settled_s", 0),
        )
        new = screened(read_ahead(inputs.batches(progress)), tally, census)
        new = (tally.reject(batch, {TOO_EARLY: start_s > TIME}) for batch in new)
        carried = (_read(folder, name) for name in index["carried"])
        shelf.add(dealt(chain(new, carried), bucket_count(inputs.rows_estimate)))
        if tally.rejected[TOO_EARLY] > tally.kept:
            raise InputError(
                f"{inputs.name}: most rows are from before the end of {folder}. Add days in order, "
                "and each once; to change an earlier day, prepare a new folder."
            )
        if not tally.kept:
            raise nothing_left(inputs.name, tally)

        extent = census.extent()
        if index["additions"]:
            _check_sequel(inputs.name, index["additions"][-1], extent, shelf, settings)
        extent = Extent(
            **(index.get("extent") or asdict(extent)) | {"stray_days": extent.stray_days}
        )
        settled_s = max(start_s, census.bulk_end_s() - settings.context_s)
        clock, days = city_clock(inputs.timezone), [day for day in index["days"] if day["final"]]
        reduce = partial(digest, regular_tiling(settings), clock, inputs.rows_estimate, Detail.DAYS)
        for final, window in (
            (True, Window(start_s, settled_s)),
            (False, Window(settled_s, ALWAYS.stop_s)),
        ):
            counted = Tally()
            tables = collected(
                digest_shelf(shelf, extent, settings, reduce, counted, progress, window)
            )
            days += ({**day, "final": final} for day in _write_days(folder, tables, clock))
            # Open stretches are counted when they are final.
            tally.add(counted if final else replace(counted, stretches=Counter()))
        index = {
            "version": VERSION,
            "timezone": inputs.timezone,
            "settings": {name: getattr(settings, name) for name in FIXED},
            "extent": asdict(extent),
            "settled_s": settled_s,
            "days": days,
            "carried": list(_carry(folder, shelf, settled_s - settings.context_s)),
            "additions": [
                *index["additions"],
                {"last_s": settled_s + settings.context_s, **tally.summary()},
            ],
        }
        with replacing(folder / INDEX) as file:
            file.write(json.dumps(index, indent=1).encode())
        listed = {*index["carried"], *(day["file"] for day in days)}
        for path in folder.glob("*/*.hailmap.parquet"):
            if path.relative_to(folder).as_posix() not in listed:
                path.unlink()
    return tally


def _check_sequel(
    name: str, last: dict[str, Any], extent: Extent, shelf: BucketStore, settings: Preparing
) -> None:
    """An addition cannot be taken back, so one that looks like a mistake is refused."""
    if (gap_s := extent.first_s - last["last_s"]) > DAY_S and not settings.after_gap:
        raise InputError(
            f"{name}: starts about {gap_s // HOUR_S} hours after the prepared days end, and a "
            "skipped day cannot be added later. Add that first, or give --after-gap."
        )
    if "stay" not in last["evidence"] and any(key.startswith("stay") for key in shelf.rows):
        raise InputError(f"{name}: has no status, unlike the prepared days. Export it again.")


def read_prepared(source: Any, settings: Settings) -> Activity:
    folder = Path(source[0] if isinstance(source, list | tuple) else source)
    index = _index(folder, settings)
    clock = city_clock(index["timezone"], settings.country)
    last = max((day["day"] for day in index["days"] if day["table"] == "trips"), default=0)
    first = last - settings.days + 1 if settings.days else 0
    tables: dict[str, list[pl.DataFrame]] = {name: [] for name in TABLES}
    for day in reversed(index["days"]):
        # One file of each table is read in any case, for its columns.
        if day["day"] >= first or not tables[day["table"]]:
            rows = _read(folder, day["file"])
            tables[day["table"]].append(rows if day["day"] >= first else rows.clear())
    tally = Tally.of(one for one in index["additions"] if one["last_s"] > clock.midnight(first))
    joined = collected([[pl.concat(parts) for parts in tables.values()]])
    check_sound(str(folder), tally, joined[0])
    return Activity(regular_tiling(settings), clock, tally, *joined)


def _index(folder: Path, settings: Preparing | Settings) -> dict[str, Any]:
    try:
        index = json.loads((folder / INDEX).read_bytes())
        newer = index["version"] > VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / INDEX}: damaged ({error}). Prepare a new folder.") from error
    if newer:
        raise InputError(f"{folder}: has format version {index['version']}. Upgrade hailmap.")
    for name, value in ({"h3": None} | index["settings"]).items():
        if getattr(settings, name) != value:
            raise InputError(
                f"{folder}: was prepared with --{name.replace('_', '-')} {value}. Give the same."
            )
    return index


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


def _write_days(folder: Path, tables: list[pl.DataFrame], clock: Clock) -> Iterator[dict[str, Any]]:
    last = 0
    for name, rows in zip(TABLES, tables, strict=True):
        days: Any = last  # The streets have no time, and go with the last day.
        if "day" in rows.columns:
            days = rows["day"]
        elif name != "streets":
            days = clock.day(rows.select(TIME).to_series().to_numpy())
        parts = rows.with_columns(_day=days).partition_by("_day", as_dict=True, include_key=False)
        for (day,), part in (parts or {(last,): rows}).items():
            last = max(last, day)
            group = str(date(1970, 1, 1) + timedelta(day)) if day else "none"
            yield {"table": name, "day": day, "file": _write(folder, group, name, part)}


def _carry(folder: Path, shelf: BucketStore, start_s: int) -> Iterator[str]:
    for key in shelf.rows:
        rows = pl.concat(frame.filter(start_s <= TIME) for frame in shelf.frames(key))
        if rows.height:
            yield _write(folder, "carried", key, rows.with_columns(file=pl.lit(CARRIED, pl.UInt32)))
