"""Read a table of context, such as rain or events: when each row holds, where, and its values."""

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.datums import WGS84
from hailmap.reading.formats.open_table import open_tables
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.table import HEADER_ONLY, NO_POSITIONS, Table, label, not_empty, title
from hailmap.reading.layout.by_name import named_datum, named_roles, require
from hailmap.reading.layout.time_columns import check_utc_marks, date_orders, time_column
from hailmap.reading.parse.daylight_saving import first_reading
from hailmap.reading.parse.names import words_of
from hailmap.reading.parse.positions import on_the_globe, read_positions
from hailmap.reading.parse.times import read_times, with_dates
from hailmap.reading.parse.values import as_metres, as_number, as_text, most
from hailmap.reading.parse.vocabulary import UNITS_M, plain
from hailmap.settings import Format

HOLDS_S = 3 * HOUR_S
"""How long a row without an end holds at the most."""
WHEN_AND_WHERE = pl.Schema(
    {"time": pl.Int64, "end_time": pl.Int64} | dict.fromkeys(("lat", "lon", "radius_m"), pl.Float64)
)
ROLES = ("time", "date", "start_time", "start_date", "end_time", "end_date", "lat", "lon")
YES_NO = {"yes": "1", "true": "1", "y": "1", "no": "0", "false": "0", "n": "0"}
WITH_UNIT = r"^[-+]?\d+([.,]\d+)?\s*[^\d\s]{1,5}$"
BLANKS = ("na", "n/a", "nan", "null", "-", "")


def read_context_rows(source: Input, timezone: str) -> pl.DataFrame:
    """The columns of `WHEN_AND_WHERE`, and then the others as numbers or words, in order of time.

    Raises:
        InputError: A row has no readable time, or only part of a place.
    """
    tables, skipped = open_tables(source, Format())
    if not tables and not {HEADER_ONLY, NO_POSITIONS} & {*skipped.values()}:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in skipped.items())
        raise InputError(f"{reasons}. Give context as a table with a header, a time and a value.")
    parts = [WHEN_AND_WHERE.to_frame(), *(_rows(table, timezone) for table in tables)]
    rows = pl.concat(parts, how="diagonal").sort("time", maintain_order=True)
    return rows.with_columns(map(_typed, rows.drop(*WHEN_AND_WHERE)))


def _rows(table: Table, timezone: str) -> pl.DataFrame:
    chunks, count = [], 0
    for chunk in map(not_empty, table.chunks(table.sample.columns, ())):
        if (count := count + chunk.height) * table.sample.width > limits.CONTEXT_CELLS:
            raise InputError(
                f"{table.name}: over {limits.CONTEXT_CELLS:,} cells of context. Keep a row an "
                "hour, and only the columns that matter."
            )
        chunks.append(chunk)
    rows, roles = pl.concat(chunks), _roles(table)
    start, whole_days = _times(table, rows, roles, "", timezone)
    _refuse(table, rows, start.is_null(), "has no readable time. Write it as 2024-05-17 18:30")
    end = start + (DAY_S if whole_days else HOLDS_S)
    if roles.keys() & {"end_time", "end_date"}:
        given, whole_days = _times(table, rows, roles, "end_", timezone)
        # The last day is included, and a time of day before the start is on the next day.
        on_start_date = "date" in roles and "end_date" not in roles
        given += (whole_days | (on_start_date & (given <= start))).cast(pl.Int64) * DAY_S
        written = rows[roles.get("end_time") or roles["end_date"]].is_not_null()
        wrong = written & ~(given > start).fill_null(False)
        _refuse(table, rows, wrong, "has no readable end after its start. Mend or empty its end")
        end = given.fill_null(end)
    found = _places(table, rows, roles).with_columns(time=start, end_time=end)
    for column in table.sample.columns:
        name = "_".join(title(table, column).lower().split())
        if name and column not in roles.values() and name not in WHEN_AND_WHERE:
            if name in found.columns:
                raise InputError(f"{table.name}: {label(table, column)} comes twice. Rename it.")
            found = found.with_columns(as_text(rows[column]).alias(name))
    return found


def _roles(table: Table) -> dict[str, str]:
    roles = named_roles(table, ROLES)
    for column in table.sample.columns:
        name = plain(title(table, column))
        if name.startswith("radius"):
            roles["radius"] = column
        elif name in ("start", "from", "end", "until", "to"):
            roles.setdefault("start_time" if name in ("start", "from") else "end_time", column)
    for role in ("time", "date"):
        if f"start_{role}" in roles:
            roles[role] = roles.pop(f"start_{role}")
    require(table, roles, [] if "date" in roles else ["time"], option=False)
    if roles.keys() & {"lat", "lon", "radius"}:
        require(table, roles, ["lat", "lon", "radius"], option=False)
    return roles


def _times(
    table: Table, rows: pl.DataFrame, roles: dict[str, str], prefix: str, timezone: str
) -> tuple[pl.Series, bool]:
    """Each row's start or end in Unix seconds, and whether the column has only dates."""
    column = roles.get(f"{prefix}time") or roles[f"{prefix}date"]
    time = time_column(table, roles | {f"{prefix}time": column}, None, prefix)
    check_utc_marks(table, time, timezone)
    try:
        (order,) = date_orders([table], [time], Format())
    except InputError:
        raise InputError(
            f"{table.name}: its dates can be read in more than one order. Write them as 2024-05-17."
        ) from None
    times = time.read(rows, order, None)
    whole_days = not times["seconds"].count()
    if whole_days:
        times = read_times(with_dates(rows[column], pl.Series(["00:00"])), order)
    return first_reading(times, time.zone or timezone), whole_days


def _places(table: Table, rows: pl.DataFrame, roles: dict[str, str]) -> pl.DataFrame:
    """`lat`, `lon` and `radius_m`, which are null in a row for the whole city."""
    if "radius" not in roles:
        return WHEN_AND_WHERE.to_frame().clear(rows.height)
    units = (UNITS_M[word] for word in words_of(title(table, roles["radius"])) if word in UNITS_M)
    datum = named_datum(table, roles, None) or WGS84
    places = pl.DataFrame(read_positions(rows, roles, None, datum)).with_columns(
        radius_m=as_metres(rows[roles["radius"]], ".", next(units, 1.0))
    )
    sound = on_the_globe(pl.col("lat"), pl.col("lon")) & (pl.col("radius_m") > 0)
    written = rows.select(
        pl.any_horizontal(pl.col(roles["lat"], roles["lon"], roles["radius"]).is_not_null())
    )
    wrong = written.to_series() & ~places.select(sound.fill_null(False)).to_series()
    _refuse(table, rows, wrong, "has no whole place. Give lat, lon and a radius, or none of them")
    return places


def _refuse(table: Table, rows: pl.DataFrame, wrong: pl.Series, cause_and_remedy: str) -> None:
    if wrong.any():
        raise InputError(f"{table.name}: line {rows['line'].filter(wrong)[0]} {cause_and_remedy}.")


def _typed(cells: pl.Series) -> pl.Series:
    """Numbers where most cells are, with yes as 1 and no as 0. Otherwise words in lower case."""
    words = cells.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    words = words.set(words.is_in(BLANKS).fill_null(False), None)
    numbers = as_number(words.replace(YES_NO))
    unread = words.filter(numbers.is_null()).drop_nulls()
    if unread.is_empty():
        return numbers
    if most(as_number(words).is_not_null().filter(words.is_not_null())):
        raise InputError(
            f"The context's {cells.name} has {unread[0]!r} among numbers. Write a number, or "
            "leave the cell empty."
        )
    if most(unread.str.contains(WITH_UNIT)):
        raise InputError(
            f"The context's {cells.name} has amounts with a unit, such as {unread[0]!r}. Write "
            "plain numbers, and put the unit in the column's name."
        )
    return words
