"""How the times of a table are read, with evidence from all its rows and its siblings."""

import datetime
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl

from hailmap.errors import InputError
from hailmap.geo.clock import OFFSET_STEP_S
from hailmap.geo.timezones import checked_timezone
from hailmap.geo.zone_rules import offsets_s
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_value import content_of
from hailmap.reading.parse.names import words_of
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.times import DATE_ORDERS, numeric_dates, read_times, with_dates
from hailmap.reading.parse.values import as_text, most
from hailmap.settings import Format

DAY = r"((?:19|20)\d\d)[-_./年]?(\d\d)[-_./月]?(\d\d)"
UTC_WORDS = {"utc", "gmt"}
LOCAL_WORDS = {"local", "locale", "lokal", "localtime"}
UTC_MARK = r"(?i):\d\d([.,]\d+)?\s*([ap]m\s*)?(z|utc|gmt|\+00(:?00)?)(\W+(utc|gmt)\W?)?$"
DOUBTFUL_DAYS = 14
"""In unbroken data, every date is nearer than this to one that shows its order."""


@dataclass(frozen=True)
class TimeColumn:
    """Where a time is: in one column, or as a time of day with a column of dates or a `day`."""

    column: str
    date: str | None
    zone: str | None
    """That of times without an offset, if it is not the city's."""
    needs_day: bool = False
    day: str | None = None
    false_utc: bool = False
    """Whether times that are marked as UTC are read as if they had no offset."""
    doubtful: bool = False
    """Whether only the column's name says that those marks are false."""

    def cells(self, rows: pl.DataFrame) -> pl.Series:
        if self.day:
            return with_dates(pl.Series([self.day]), rows[self.column])
        return with_dates(rows[self.date], rows[self.column]) if self.date else rows[self.column]

    def read(self, rows: pl.DataFrame, date_order: str | None, pattern: str | None) -> pl.DataFrame:
        cells = self.cells(rows)
        times = read_times(cells, date_order, pattern)
        if self.false_utc:
            return times.with_columns(local=times["local"] | _marked_utc(cells))
        return times


def promote_date(table: Table, roles: Roles, prefix: str = "") -> None:
    """Take a column named as a date for the time, if it is all there is and has times of day."""
    date = roles.get(f"{prefix}date")
    if date and f"{prefix}time" not in roles and content_of(table.sample[date]) == "time":
        roles[f"{prefix}time"] = roles.pop(f"{prefix}date")


def time_column(table: Table, roles: Roles, given_zone: str | None, prefix: str = "") -> TimeColumn:
    """Find a time's date and zone. The user's zone outranks the column's name and type."""
    column = roles[f"{prefix}time"]
    cells = table.sample[column]
    clock = content_of(cells) == "clock"
    date = roles.get(f"{prefix}date") or roles.get("date") or roles.get("start_date")
    words = set(words_of(title(table, column)))
    stored_utc = title(table, column) in getattr(table, "utc_columns", ())
    zone = checked_timezone(given_zone) if given_zone else None
    time = TimeColumn(column, date if clock else None, zone, needs_day=clock and not date)
    if words & UTC_WORDS:
        return replace(time, zone=zone or "UTC")
    if words & LOCAL_WORDS and (stored_utc or _marked_utc(cells).any()):
        utc_twins = [
            other
            for other in table.sample
            if UTC_WORDS & set(words_of(title(table, other.name))) and other.dtype == cells.dtype
        ]
        return replace(time, false_utc=True, doubtful=not zone and not _differs(cells, utc_twins))
    return replace(time, zone=zone or "UTC") if stored_utc else time


def _marked_utc(cells: pl.Series) -> pl.Series:
    if isinstance(cells.dtype, pl.Datetime):
        return cells.is_not_null() & (cells.dtype.time_zone == "UTC")
    return as_text(cells).str.contains(UTC_MARK).fill_null(False)


def _differs(cells: pl.Series, others: list[pl.Series]) -> bool:
    """Whether some other column holds the same times, a zone's offset earlier or later."""
    seconds = read_times(cells)["seconds"]
    shifts = (seconds - read_times(other)["seconds"] for other in others)
    return any(most((shift != 0) & (shift % OFFSET_STEP_S == 0)) for shift in shifts)


def check_utc_marks(table: Table, time: TimeColumn, timezone: str) -> None:
    """Refuse times that are named local but marked as UTC, unless the two are the same there."""
    if not time.doubtful:
        return
    readings = pl.concat(time.read(table.sample, order, None) for order in DATE_ORDERS)
    seconds = readings["seconds"].drop_nulls().to_numpy()
    if not seconds.size or offsets_s(timezone, seconds).any():
        raise InputError(
            f"{table.name}: {label(table, time.column)} is named local, but its times are marked "
            f"as UTC. Give --input-timezone {timezone} if they are local, or --input-timezone UTC."
        )


def dated(table: Table, time: TimeColumn, given: str | None) -> TimeColumn:
    """Give times of day the user's date, or the one in the name of the file or of a folder."""
    if not time.needs_day:
        return time
    if given:
        found = re.findall(f"^{DAY}$", str(given))
    else:
        path = PurePath(table.name)
        # A folder counts only if it is nothing but a date: 'export-2024-06-01' dates the export.
        found = (
            re.findall(rf"(?<!\d){DAY}(?!\d)", path.name)
            or re.findall(rf"(?:^|[/=]){DAY}(?=/)", path.as_posix())[-1:]
        )
    try:
        (day,) = {datetime.date(*map(int, parts)) for parts in found}
    except ValueError:
        raise InputError(
            f"{table.name}: {label(table, time.column)} has times of day but no dates. Give --date "
            "YYYY-MM-DD, put that date in the file's name, or give --columns date=COLUMN."
        ) from None
    return replace(time, day=day.isoformat())


def check_times(table: Table, time: TimeColumn, order: str | None, pattern: str | None) -> None:
    """Refuse a column of which hardly anything reads as a time."""
    cells = time.cells(table.sample)
    seconds = time.read(table.sample, order, pattern)["seconds"]
    if cells.count() and (seconds > 10**8).sum() <= cells.count() / 10:
        raise InputError(
            f"{table.name}: cannot read {as_text(cells).drop_nulls().first()!r} in "
            f"{label(table, time.column)} as a date and time. Give its pattern with "
            "--time-format, such as '%d/%m/%Y %H:%M', or check --date-order and --columns."
        )


def date_orders(
    tables: Sequence[Table], times: Iterable[TimeColumn], settings: Format
) -> list[str | None]:
    """The order of day and month in each of some tables with the same columns."""
    if settings.date_order or settings.time_format:
        return [settings.date_order] * len(tables)
    columns = list(dict.fromkeys(time.date or time.column for time in times))
    examples = {table.likeness: table for table in reversed(tables)}
    numeric = {key for key, one in examples.items() if _numeric_dates(one.sample, columns).height}
    dates = [
        _dates_until_order_shows(one, columns) if one.likeness in numeric else None
        for one in tables
    ]
    shown = [None if found is None else _shown_order(found) for found in dates]
    agreed = set(shown) - {None}
    sure = [one for one, order in zip(dates, shown, strict=True) if order and one is not None]
    siblings = pl.concat(sure).unique() if sure else pl.DataFrame()
    orders = []
    for table, found, order in zip(tables, dates, shown, strict=True):
        if found is not None and order is None and (found["a"] != found["b"]).any():
            if len(agreed) != 1 or _fits_better_swapped(found, siblings, *agreed):
                raise InputError(
                    f"{table.name}: the dates in {label(table, columns[0])}, such as "
                    f"{table.sample[columns[0]].drop_nulls()[0]!r}, can be read in more than one "
                    "order. Give --date-order dmy or --date-order mdy."
                )
            (order,) = agreed
        orders.append(order)
    return orders


def _fits_better_swapped(dates: pl.DataFrame, siblings: pl.DataFrame, order: str | None) -> bool:
    """Whether a file would lie far from its siblings in their order, and nearer in the other."""

    def days(found: pl.DataFrame, day_first: bool) -> Any:
        a, b, year = (column.to_numpy() for column in found)
        return year % 100 * 365 + 30.4 * (b if day_first else a) + (a if day_first else b)

    known = np.unique(days(siblings, order == "dmy"))
    alike, swapped = (
        np.abs(days(dates, (order == "dmy") == same)[:, None] - known).min()
        for same in (True, False)
    )
    return alike > max(DOUBTFUL_DAYS, swapped)


def _numeric_dates(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    return pl.concat(numeric_dates(rows[column]) for column in columns)


def _dates_until_order_shows(table: Table, columns: list[str]) -> pl.DataFrame:
    """The dates of a table, as far into it as it takes to show their order."""
    dates = numeric_dates(pl.Series(dtype=pl.String))
    for chunk in table.chunks(columns, ()):
        dates = pl.concat([dates, _numeric_dates(chunk, columns)]).unique()
        if _shown_order(dates):
            break
    return dates


def _shown_order(dates: pl.DataFrame) -> str | None:
    a, b, c = dates
    if (c < 100).all() and c.n_unique() > a.n_unique():
        return None  # days change more often than years, so the year may come first
    day_first, month_first = (a.is_between(13, 31) & (b <= 12)), (b.is_between(13, 31) & (a <= 12))
    if day_first.any() == month_first.any():
        return None
    return "dmy" if day_first.any() else "mdy"
