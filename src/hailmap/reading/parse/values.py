"""Cells of any type as IDs, degrees and amounts. What is unreadable becomes null."""

from hashlib import blake2b

import numpy as np
import polars as pl

from hailmap.reading.parse.vocabulary import NO_ORDER, UNITS_M, UNITS_S

FORMULA = r"('*[=+\-@\t\r])"
"""The start of a cell that a spreadsheet would run. An apostrophe before it keeps it text."""


def as_text(cells: pl.Series) -> pl.Series:
    """Text as it is, and 17 or 17.0 as '17'. A geometry in WKB becomes WKT."""
    if cells.dtype == pl.Binary:
        import shapely

        shapes = shapely.from_wkb(cells.to_numpy(), on_invalid="ignore")
        single = shapely.get_num_geometries(shapes) == 1
        shapes[single] = shapely.get_geometry(shapes[single], 0)
        texts = shapely.to_wkt(shapes, rounding_precision=-1, output_dimension=2)
        return pl.Series(cells.name, texts.tolist(), pl.String)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        return pl.Series(cells.name, [None] * len(cells), pl.String)
    if not cells.dtype.is_float():
        return cells.cast(pl.String)
    cells = cells.fill_nan(None)
    whole = cells.cast(pl.Int64, strict=False)
    return whole.cast(pl.String).zip_with((whole == cells).fill_null(False), cells.cast(pl.String))


def as_id(cells: pl.Series, separator: str | None) -> pl.Series:
    """Text. In a delimited file, an apostrophe that keeps it from running as a formula is cut."""
    text = as_text(cells)
    if separator and text.str.starts_with("'").any():
        return text.str.replace(f"^'{FORMULA}", "$1")
    return text


def as_order(cells: pl.Series) -> pl.Series:
    """A hash of each order's ID that is never 0, and 0 for no order.

    Prepared days store it, so it is BLAKE2, which no release of a library can change.
    """
    ids = as_text(cells).fill_null("")
    distinct = ids.unique()
    distinct = distinct.filter(~distinct.is_in(NO_ORDER))
    digests = b"".join(blake2b(text.encode(), digest_size=8).digest() for text in distinct)
    hashes = pl.Series(np.frombuffer(digests, "<u8") | 1)
    return ids.replace_strict(distinct, hashes, default=0, return_dtype=pl.UInt64)


def as_zone(cells: pl.Series) -> pl.Series:
    """A zone's ID without what spreadsheets vary: '007' and '7.0' are '7'."""
    return as_text(cells).str.replace(r"^0*(\d+?)(?:[.,]0+)?$", "$1")


def as_number(cells: pl.Series) -> pl.Series:
    """Finite numbers, with a decimal point or a decimal comma."""
    if not cells.dtype.is_numeric():
        text = as_text(cells)
        cells = text.cast(pl.Float64, strict=False)
        if cells.null_count() > text.null_count():
            spellings = {",": ".", "\N{MINUS SIGN}": "-", "'": ""}
            cells = (
                text.str.normalize("NFKC")
                .str.replace_many(spellings)
                .cast(pl.Float64, strict=False)
            )
    numbers = cells.cast(pl.Float64)
    finite = numbers.is_finite()
    return numbers if finite.all() else numbers.set(~finite, None)


def as_degrees(cells: pl.Series) -> pl.Series:
    """Numbers, or '122.4° W', or an accountant's '(122.4)' and '122.4-'."""
    numbers = as_number(cells)
    if cells.dtype != pl.String or numbers.null_count() == cells.null_count():
        return numbers
    signed = cells.str.replace(r"^\(?([\d.,]+)[\s°]*[SW)-]$", "-$1").str.strip_chars_end("° NE")
    return as_number(signed)


def as_amount(cells: pl.Series, decimal: str) -> pl.Series:
    """Fares and distances, which may have a currency sign and their thousands grouped."""
    if cells.dtype != pl.String:
        return as_number(cells)
    bare = cells.str.replace_all(r"[\p{Sc}\s'\u2019元]|^[A-Z]{1,3}|[A-Z]{3}$", "")
    group = "." if decimal == "," else ","
    grouped = bare.str.contains(rf"^-?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{decimal}\d*)?$")
    joined = bare.str.replace_all(group, "", literal=True)
    return as_number(joined.zip_with(grouped.fill_null(False), bare))


def as_metres(cells: pl.Series, decimal: str, unit_m: float | None) -> pl.Series:
    """Distances in units of `unit_m`, unless a cell has its own: '1.2 km'."""
    return _measured(cells, decimal, unit_m, UNITS_M)


def _measured(
    cells: pl.Series, decimal: str, unit: float | None, sizes: dict[str, float]
) -> pl.Series:
    units = pl.repeat(unit, len(cells), dtype=pl.Float64, eager=True)
    if cells.dtype == pl.String:
        own = cells.str.to_lowercase().str.extract(r"(\pL+)$")
        units = units.zip_with(
            own.is_null(), own.replace_strict(sizes, default=None, return_dtype=pl.Float64)
        )
        cells = cells.str.replace(r"\pL+$", "")
    return as_amount(cells, decimal) * units


def as_seconds(cells: pl.Series, decimal: str, unit_s: float) -> pl.Series:
    """Durations in units of `unit_s`, or as '12 min' or '0:12:30'."""
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds()
    seconds = _measured(cells, decimal, unit_s, UNITS_S)
    if not cells.dtype.is_numeric():
        parts = as_text(cells).str.extract_groups(r"(\d+):(\d\d):(\d\d)").struct.unnest()
        hour, minute, second = map(as_number, parts)
        seconds = seconds.fill_null(hour * 3600 + minute * 60 + second)
    return seconds.round().cast(pl.Int64, strict=False)


def most(found: pl.Series) -> bool:
    """Whether something holds for most of the cells that it could be asked of."""
    return found.sum() > found.count() / 2


def decimal_mark(degrees: pl.Series) -> str:
    """The mark that a file's coordinates use, since they never group their thousands."""
    return "," if most(as_text(degrees).str.contains(",", literal=True)) else "."
