"""Open a fleet's files, and stream them as fixes and trip records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath

import polars as pl
import polars.selectors as cs

from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S
from hailmap.geo.timezones import checked_timezone, timezone_at
from hailmap.geo.zones import Zones
from hailmap.progress import Progress, silent
from hailmap.reading.formats.database import open_databases, split_databases
from hailmap.reading.formats.open_table import nothing_usable, open_tables
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.table import BATCH_ROWS, NO_POSITIONS, Table, label
from hailmap.reading.layout.by_value import median_degrees
from hailmap.reading.layout.decide import decide_layouts
from hailmap.reading.layout.layout import Layout
from hailmap.reading.layout.time_columns import check_utc_marks
from hailmap.reading.parse import daylight_saving
from hailmap.reading.parse.positions import on_the_globe
from hailmap.reading.parse.schemas import BARE_FIX, FIX, ORDER_FIX, TRIP_RECORD, UNNAMED_TRACK
from hailmap.reading.parse.values import as_amount, as_id, as_metres, as_order, as_seconds
from hailmap.settings import Reading
from hailmap.status import Status

STAGE = "Reading"
LOCATING_FILES = 5
POLYLINE_ROWS = 20_000
SCHEMAS = {"flag": FIX, "order": ORDER_FIX, "stay": BARE_FIX}
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True)
class InputFile:
    """One table of fixes or trips, with the decisions on how to read it."""

    name: str
    layout: Layout
    table: Table = field(repr=False, compare=False)

    @property
    def driver(self) -> str:
        """The driver of rows that name none."""
        if self.layout.kind == "trips":
            return ""
        path = PurePath(self.name)
        stem = PurePath(path.stem).stem if path.suffix in COMPRESSED else path.stem
        return stem.removeprefix(self.layout.driver_prefix)

    def chunks(self) -> Iterator[pl.DataFrame]:
        columns = list(dict.fromkeys(self.layout.roles.values()))
        return self.table.chunks(columns, self.layout.numeric)


@dataclass(frozen=True)
class Inputs:
    """A fleet's files, ready to be read. `skipped` says why each other file was left out."""

    timezone: str
    files: list[InputFile]
    skipped: dict[str, str]
    rows_estimate: int
    zones: Zones | None = None
    zone_id: str | None = None

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].name + (f" and {more:,} more" if more else "")

    @property
    def encodings(self) -> Counter[str]:
        """How many text files are read in each encoding other than UTF-8."""
        used = (file.layout.encoding for file in self.files)
        return Counter(name for name in used if name and name != "utf-8")

    def batches(
        self, progress: Progress = silent, only: Iterable[int] | None = None
    ) -> Iterator[pl.DataFrame]:
        """A row for every line of data, in WGS-84, as `TRIP_RECORD` or one of `SCHEMAS`.

        Rows keep their order, but fixes in a repeated hour of local time come last. `only`
        picks files by their number.
        """
        done = 0
        repeats: dict[str, list[pl.DataFrame]] = {}
        for file, cells in self._joined_chunks(range(len(self.files)) if only is None else only):
            layout = file.layout
            common = _common_columns(cells, layout, self.zones)
            if layout.kind == "trips":
                trips = _trips(cells, common, layout, self.timezone)
                trips = _with_is_trip(trips, cells, self.files)
                yield _with_booked(trips, cells, self.files)
            else:
                fixes = _fixes(cells, common, self.files, self.timezone)
                fixes = _with_booked(fixes, cells, self.files)
                fixes, repeated = daylight_saving.set_aside_repeats(fixes)
                if repeated.height:
                    repeats.setdefault(layout.evidence, []).append(repeated)
                if fixes.height:
                    yield _in_schema(fixes, layout.evidence)
            done += cells.height
            progress(STAGE, done, max(self.rows_estimate, done + 1))
        for evidence, parts in repeats.items():
            settled = daylight_saving.settle_repeats(pl.concat(parts, how="diagonal"))
            yield _in_schema(settled, evidence)
        progress(STAGE, done, done)

    def _joined_chunks(self, numbers: Iterable[int]) -> Iterator[tuple[InputFile, pl.DataFrame]]:
        """Chunks joined across files of one layout, since small frames are slow to convert."""
        pending: list[pl.DataFrame] = []
        first, rows = self.files[0], 0
        for index in numbers:
            file = self.files[index]
            for chunk in filter(len, file.chunks()):
                chunk = chunk.with_columns(file=pl.lit(index, pl.UInt32), stem=pl.lit(file.driver))
                if file.layout.file_per_trip:
                    chunk = chunk.with_columns(path=pl.lit(file.name))
                if pending and (
                    rows >= (POLYLINE_ROWS if "polyline" in first.layout.roles else BATCH_ROWS)
                    or (file.layout, chunk.schema) != (first.layout, pending[0].schema)
                ):
                    yield first, pl.concat(pending, rechunk=True)
                    pending, rows = [], 0
                if not pending:
                    first = file
                pending.append(chunk)
                rows += chunk.height
        if pending:
            yield first, pl.concat(pending, rechunk=True)


def open_inputs(inputs: Input, settings: Reading) -> Inputs:
    """Decide how to read each file, mostly from its first rows."""
    urls, others = split_databases(inputs)
    tables, skipped = open_tables(others, settings)
    tables += open_databases(urls, settings.query, getattr(settings, "temp_dir", None))
    layouts, zones, zone_id = decide_layouts(tables, settings)
    skipped |= {table.name: NO_POSITIONS for table in tables if table not in layouts}
    if not layouts:
        raise nothing_usable(skipped, "fixes or trips")
    files = [InputFile(table.name, layout, table) for table, layout in layouts.items()]
    timezone = checked_timezone(settings.timezone) if settings.timezone else _timezone(files, zones)
    for file in files:
        for time in file.layout.times:
            check_utc_marks(file.table, time, timezone)
    rows = sum(table.rows_estimate for table in layouts)
    return Inputs(timezone, files, skipped, rows, zones, zone_id)


def _timezone(files: list[InputFile], zones: Zones | None) -> str:
    """The time zone at the median position."""
    for rows in _samples(files, zones):
        lat, lon = median_degrees(rows["lat"]), median_degrees(rows["lon"])
        if lat and lon and pl.select(on_the_globe(pl.lit(lat), pl.lit(lon))).item():
            return timezone_at(lat, lon)
    raise InputError(
        f"{files[0].name}: no row has a usable position. Check the export, or give --columns."
    )


def _samples(files: list[InputFile], zones: Zones | None) -> Iterator[pl.DataFrame]:
    """Positions from the tops of some files, and then, if more are asked for, from all rows."""

    def positions(file: InputFile, rows: pl.DataFrame) -> pl.DataFrame:
        found = file.layout.positions(rows, zones)
        prefix = "start_" if file.layout.kind == "trips" else ""
        return pl.DataFrame({name: found[prefix + name] for name in ("lat", "lon")})

    some_files = files[:: max(len(files) // LOCATING_FILES, 1)]
    yield pl.concat(positions(file, file.table.sample) for file in some_files)
    yield from (positions(file, chunk) for file in files for chunk in file.chunks())


def _common_columns(
    cells: pl.DataFrame, layout: Layout, zones: Zones | None
) -> dict[str, pl.Series]:
    """The columns that fixes and trips read alike."""
    return {
        "driver": _drivers(cells, layout),
        **layout.positions(cells, zones),
        "file": cells["file"],
        "line": cells["line"],
    }


def _drivers(cells: pl.DataFrame, layout: Layout) -> pl.Series:
    """Each row's driver. Where none is known, each order's fixes are a track of their own."""
    if layout.track_per_order:
        return UNNAMED_TRACK + _orders(cells, layout).replace(0, None).cast(pl.String)
    return as_id(cells[layout.roles.get("driver", "stem")], layout.separator)


def _orders(cells: pl.DataFrame, layout: Layout) -> pl.Series:
    """Each fix's order, as `ORDER_FIX` describes it."""
    if layout.file_per_trip:
        return as_order(cells["path"]) - 1
    return as_order(cells[layout.roles["order"]])


def _fixes(
    cells: pl.DataFrame, common: dict[str, pl.Series], files: list[InputFile], timezone: str
) -> pl.DataFrame:
    layout = files[cells["file"][0]].layout
    times = layout.times[0].read(cells, layout.date_order, layout.time_format)
    early, late = daylight_saving.readings(times, layout.times[0].zone or timezone)
    fixes = pl.DataFrame(common | {"time": early, "late": late})
    if layout.evidence == "order":
        return fixes.with_columns(order=_orders(cells, layout))
    if layout.status_codes:
        column = layout.status_column
        where = partial(_at_fault, cells, files, column)
        return fixes.with_columns(status=layout.status_codes.read(cells[column], where))
    return fixes


def _with_booked(rows: pl.DataFrame, cells: pl.DataFrame, files: list[InputFile]) -> pl.DataFrame:
    """Add `booked` to the fixes or trips made of `cells`, if a column tells it."""
    layout = files[cells["file"][0]].layout
    codes = layout.job_codes
    if codes is None:
        return rows
    column = layout.roles[codes.role]
    timed = rows["start_time" if layout.kind == "trips" else "time"].is_not_null()
    booked = codes.read(cells[column], partial(_at_fault, cells, files, column), usable=timed)
    if codes.role == "booked" and layout.status_codes:
        # Unlike a job type, which may be that of the last job, this says what the cab is doing now.
        on_the_way = booked & (rows["status"] == Status.VACANT)
        rows = rows.with_columns(rows["status"].set(on_the_way.fill_null(False), Status.BOOKED))
    return rows.with_columns(booked=booked)


def _with_is_trip(trips: pl.DataFrame, cells: pl.DataFrame, files: list[InputFile]) -> pl.DataFrame:
    """Add `is_trip` to the records made of `cells`, if a column tells it."""
    layout = files[cells["file"][0]].layout
    if layout.trip_states is None:
        return trips
    column = layout.status_column
    where = partial(_at_fault, cells, files, column)
    return trips.with_columns(is_trip=layout.trip_states.read(cells[column], where))


def _at_fault(cells: pl.DataFrame, files: list[InputFile], column: str, faulty: pl.Series) -> str:
    """Name a column, and the file of the first faulty row. The cells may be of several files."""
    table = files[cells["file"][faulty.arg_max() or 0]].table
    return f"{table.name}: {label(table, column)}"


def _in_schema(fixes: pl.DataFrame, evidence: str) -> pl.DataFrame:
    return fixes.select(*SCHEMAS[evidence], cs.by_name("booked", require_all=False))


def _trips(
    cells: pl.DataFrame, common: dict[str, pl.Series], layout: Layout, timezone: str
) -> pl.DataFrame:
    roles = layout.roles

    def optional(role: str) -> pl.Series:
        return (
            cells[roles[role]] if role in roles else pl.Series(dtype=pl.Float64).clear(len(cells))
        )

    start, end = _trip_times(cells, common, layout, timezone)
    distance_m = as_metres(optional("distance"), layout.decimal, layout.distance_unit_m)
    unknown_end = {name: optional(name) for name in ("end_lat", "end_lon") if name not in common}
    trips = pl.DataFrame(common | unknown_end).with_columns(
        # A trip without a driver still shows demand.
        driver=pl.coalesce(
            "driver", pl.when(cells[roles["start_time"]].is_not_null()).then(pl.lit(""))
        ),
        start_time=start,
        end_time=end,
        distance_m=distance_m.fill_null(common["length_m"]) if "polyline" in roles else distance_m,
        fare=as_amount(optional("fare"), layout.decimal),
    )
    return trips.select(TRIP_RECORD.names())


def _trip_times(
    cells: pl.DataFrame, common: dict[str, pl.Series], layout: Layout, timezone: str
) -> tuple[pl.Series, pl.Series]:
    times = [time.read(cells, layout.date_order, layout.time_format) for time in layout.times]
    zones = [time.zone or timezone for time in layout.times]
    if len(times) == 1:
        start, _ = daylight_saving.readings(times[0], zones[0])
        if layout.duration_unit_s:
            durations = cells[layout.roles["duration"]]
            return start, start + as_seconds(durations, layout.decimal, layout.duration_unit_s)
        if not layout.step_s:
            return start, start.clear(len(start))
        return start, start + (common["steps"].fill_null(0) * layout.step_s).round().cast(pl.Int64)
    starts, ends = times
    days = [time.day or time.date for time in layout.times]
    if days[0] and days[0] == days[1]:
        # With one date for both ends, an end long before the start is past midnight.
        overnight = starts["seconds"] - ends["seconds"] > DAY_S / 2
        ends = ends.with_columns(pl.col("seconds") + DAY_S * overnight.fill_null(False).cast(int))
    return daylight_saving.shortest_trips(
        daylight_saving.readings(starts, zones[0]), daylight_saving.readings(ends, zones[1])
    )
