"""Parse dates and times into seconds. `daylight_saving` then puts the local ones in UTC."""

from datetime import UTC, datetime

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S, ISO_WITH_TIME
from hailmap.reading.parse.values import as_number, as_text

DATE_ORDERS = ("dmy", "mdy", "ymd")
EARLIEST_S = 631_152_000
"""1990. No fleet logged GPS before it, but a receiver without a clock reports 1970 or 1980."""
LATEST_S = 4_102_444_800
"""2100."""
EXCEL_EPOCH_DAYS = 25_569
EXCEL_DAYS = (EXCEL_EPOCH_DAYS + EARLIEST_S // DAY_S, EXCEL_EPOCH_DAYS + LATEST_S // DAY_S)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATES = {"ymd": ["%Y/%m/%d"], "dmy": ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"], "mdy": ["%m/%d/%Y"]}
_CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p"]
_ISO = [f"%Y-%m-%d{gap}%H:%M:%S{rest}" for gap in " T" for rest in ("", "%.f", "%.f%#z")]
_SPELLING = r"""(?x)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+)?
    (?<a>\d{4}|\d\d?|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.\s年]+
    (?<b>\d\d?|[a-z]{3,9}) (?:st|nd|rd|th)? [-/.,\s月]+
    (?<c>\d{4}|\d\d?) (?:[日t_,\s]|at)+ (?<before>上午|下午)? \s*
    (?<hour>\d\d?) [:.h时] (?<minute>\d\d?) 分? (?:[:.]?(?<second>\d\d) (?:[.,]\d+)? 秒?)? \s*
    (?:(?<after>[ap])\.?m\.?)? \s* (?<utc>z|utc|gmt)? \s*
    (?:(?<sign>[-+]) (?<hours>\d\d?) :? (?<minutes>\d\d)?)?
    (?<name>\s*[(\[] [^)\]]+ [)\]] | \s+[a-z][a-z_/]{2,} | \s+[-+]\d+)? $"""
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[t_\s]?(\d\d):?(\d\d):?(\d\d)?"


def read_times(
    cells: pl.Series, date_order: str | None = None, time_format: str | None = None
) -> pl.DataFrame:
    """`seconds` since 1970, and whether they count on the `local` clock rather than in UTC.

    An unreadable cell gives null, and so does a date without a time of day. Cells spelled like the
    first are parsed in one fast pass. Slower parsers then take the distinct cells that are left.
    """
    if isinstance(cells.dtype, pl.Datetime):
        return _from_datetimes(cells)
    if time_format:
        return _from_pattern(as_text(cells), time_format)
    if cells.dtype.is_numeric():
        return _from_numbers(as_number(cells))
    text = as_text(cells)
    times = _from_usual_spelling(text, date_order)
    if times["seconds"].null_count() == text.null_count():
        return times
    rest = text.filter(times["seconds"].is_null()).drop_nulls().unique()
    read = _filled(_from_parts(rest, date_order), _from_numbers(as_number(rest)))
    read = _filled(read, _from_rare_iso(rest.set(read["seconds"].is_not_null(), None)))
    rows = text.to_frame("text").join(
        read.with_columns(text=rest), on="text", how="left", maintain_order="left"
    )
    return _filled(times, rows)


def with_dates(dates: pl.Series, clocks: pl.Series) -> pl.Series:
    """Join two columns. A spreadsheet pads a date with midnight, and a time with a date."""
    day = as_text(dates).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    clock = as_text(clocks).str.replace(r"^(1899-12-3\d|1900-01-0\d) ", "")
    return day + " " + clock


def numeric_dates(cells: pl.Series) -> pl.DataFrame:
    """The numbers `a`, `b`, `c` of each distinct date that does not spell out its order."""
    pattern = r"^(?:[A-Za-z]+[.,\s]+)??(?<a>\d\d?)[-/.]\s?(?<b>\d\d?)[-/.]\s?(?<c>\d{4}|\d\d)\b"
    found = as_text(cells).str.extract(r"^(.*?\d[-/.]\s?\d+[-/.]\s?\d+)").unique()
    return found.str.extract_groups(pattern).struct.unnest().drop_nulls().cast(pl.Int32)


def _filled(times: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """`times`, with its unread rows taken from `others`."""
    read = times["seconds"].is_not_null()
    return pl.DataFrame([column.zip_with(read, others[column.name]) for column in times])


def _from_datetimes(times: pl.Series) -> pl.DataFrame:
    local = getattr(times.dtype, "time_zone", None) is None
    return times.dt.epoch("s").to_frame("seconds").with_columns(local=local)


def _from_pattern(text: pl.Series, pattern: str) -> pl.DataFrame:
    try:
        times = _from_datetimes(text.str.to_datetime(pattern, strict=False, cache=False))
    except (pl.exceptions.PolarsError, ValueError) as error:
        raise InputError(
            f"--time-format {pattern!r} is no strftime pattern. Give one like '%d/%m/%Y %H:%M'."
        ) from error
    return times.with_columns(local=False) if "%s" in pattern else times


def _from_usual_spelling(text: pl.Series, date_order: str | None) -> pl.DataFrame:
    """Read the cells that are spelled like the first, if that is a way with a fast parser."""
    first = text.drop_nulls().head(1)
    if not first.str.contains(":").any():
        return _from_numbers(text.cast(pl.Int64, strict=False).cast(pl.Float64))
    dates = _DATES[date_order or "ymd"]
    patterns = _ISO + [f"{date} {clock}" for date in dates for clock in _CLOCKS]
    fitting = (one for one in patterns if not _from_pattern(first, one)["seconds"].has_nulls())
    times = _from_pattern(text, next(fitting, _ISO[0]))
    # %Y also takes the 01 of 01-02-24.
    return times.with_columns(pl.when(pl.col("seconds") > -(10**10)).then("seconds"))


def _from_numbers(numbers: pl.Series) -> pl.DataFrame:
    """Unix time from seconds to nanoseconds, 20240102030405, or a spreadsheet's days."""
    number = pl.col("number")
    frame = numbers.to_frame("number")
    if frame.select((number.min() > 1e8) & (number.max() < 1e10)).item():
        return frame.select(seconds=number.cast(pl.Int64), local=False)
    compact = number.is_between(19e12, 21e12) | number.is_between(19e10, 21e10)
    days = number.is_between(*EXCEL_DAYS) & (number % 1 != 0).any()
    date_alone = number.is_between(19e6, 21e6)
    whole = number.cast(pl.Int64, strict=False)
    digits = pl.when(compact).then(whole).cast(pl.String).str.pad_end(14, "0")
    seconds = (
        pl.when(compact)
        .then(digits.str.to_datetime("%Y%m%d%H%M%S", strict=False).dt.epoch("s"))
        .when(days)
        .then(((number - EXCEL_EPOCH_DAYS) * DAY_S).round().cast(pl.Int64, strict=False))
        .when((number < 0) | date_alone)
        .then(None)
        .when(number < 1e11)
        .then(whole)
        .when(number < 1e14)
        .then(whole // 10**3)
        .when(number < 1e17)
        .then(whole // 10**6)
        .otherwise((whole + 512) // 10**9)  # a float this large is up to 512 short
    )
    return frame.lazy().select(seconds=seconds, local=compact | days).collect()


def _from_rare_iso(text: pl.Series) -> pl.DataFrame:
    """The other forms of ISO 8601 that Python reads, such as '2024-W20-2T08' or '20240514T08Z'."""

    def read(cell: str) -> tuple[int | None, bool]:
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            return None, False
        seconds = moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC).timestamp()
        return int(seconds), moment.tzinfo is None

    cells = text.set(~text.str.contains(ISO_WITH_TIME).fill_null(False), None)
    rows = [read(cell) if cell else (None, False) for cell in cells]
    return pl.DataFrame(rows, {"seconds": pl.Int64, "local": pl.Boolean}, orient="row")


def _from_parts(text: pl.Series, date_order: str | None) -> pl.DataFrame:
    """Any spelling that `_SPELLING` splits into a date `a b c`, a time of day and an offset."""
    spaced = text.str.to_lowercase().str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6")
    parts = spaced.str.strip_chars_end(":").str.extract_groups(_SPELLING).struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def month_of(name: str) -> pl.Expr:
        named = pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
        return pl.coalesce(number(name), named)

    order = (
        pl.when(pl.col("a").str.contains(r"^\d{4}"))
        .then(pl.lit("ymd"))
        .when(number("a").is_null())
        .then(pl.lit("mdy"))
        .when(number("b").is_null())
        .then(pl.lit("dmy"))
        .otherwise(pl.lit(date_order or "dmy"))
    )
    year = pl.when(order == "ymd").then("a").otherwise("c").str.replace(r"^(\d\d)$", "20$1")
    month = pl.when(order == "mdy").then(month_of("a")).otherwise(month_of("b"))
    day = pl.coalesce(
        pl.when(order == one).then(number(at)) for one, at in zip(DATE_ORDERS, "abc", strict=True)
    )
    date = pl.format("{}-{}-{}", year, month, day)

    half = pl.coalesce("before", "after")
    hour = number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["p", "下午"]))
    minute, second = number("minute"), number("second").fill_null(0)
    clock = pl.when(hour <= 24, minute < 60, second <= 60).then(hour * 3600 + minute * 60 + second)
    offset = (number("hours") * 3600 + number("minutes").fill_null(0) * 60).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    seconds = date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s") + clock - offset
    local = pl.coalesce("utc", "sign").is_null()
    # A zone's name is ambiguous, so it is allowed only after the offset that it stands for.
    seconds = pl.when(~local | pl.col("name").is_null()).then(seconds)
    return parts.lazy().select(seconds=seconds, local=local).collect()
