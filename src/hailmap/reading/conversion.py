"""Convert a batch of cells to fixes or trip records, as its layout says."""

from functools import partial

import polars as pl
import polars.selectors as cs

from hailmap.geo.clock import DAY_S
from hailmap.geo.zones import Zones
from hailmap.reading.formats.table import label
from hailmap.reading.input_files import InputFile
from hailmap.reading.layout.layout import Layout
from hailmap.reading.parse import daylight_saving
from hailmap.reading.parse.schemas import BARE_FIX, FIX, ORDER_FIX, TRIP_RECORD, UNNAMED_TRACK
from hailmap.reading.parse.values import as_amount, as_id, as_metres, as_order, as_seconds
from hailmap.status import Status

SCHEMAS = {"flag": FIX, "order": ORDER_FIX, "stay": BARE_FIX}


def as_trip_records(
    cells: pl.DataFrame, files: list[InputFile], zones: Zones | None, timezone: str
) -> pl.DataFrame:
    """A row of `TRIP_RECORD` for each row of `cells`."""
    layout = files[cells["file"][0]].layout
    trips = _trips(cells, _common_columns(cells, layout, zones), layout, timezone)
    return _with_booked(_with_is_trip(trips, cells, files), cells, files)


def as_fixes(
    cells: pl.DataFrame, files: list[InputFile], zones: Zones | None, timezone: str
) -> pl.DataFrame:
    """A fix for each row of `cells`. `late` is the other reading of a time in a repeated hour."""
    layout = files[cells["file"][0]].layout
    fixes = _fixes(cells, _common_columns(cells, layout, zones), files, timezone)
    return _with_booked(fixes, cells, files)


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


def in_schema(fixes: pl.DataFrame, evidence: str) -> pl.DataFrame:
    """Keep the columns that fixes with this evidence have."""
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
