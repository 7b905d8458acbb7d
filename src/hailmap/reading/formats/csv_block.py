"""Read blocks of delimited text into cells, with the line number of each row.

Polars reads every block. It needs standard quoting (RFC 4180), and can take all that follows a
stray quote for one cell, so the quoting is put right first.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from hailmap.reading.formats.table import column_numbers

QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_blocks(
    blocks: Sequence[str],
    separator: str,
    width: int,
    columns: list[str],
    numeric: Collection[str] = (),
) -> pl.DataFrame:
    """The `columns` of each record, the number of its `block`, and its `line` there, both from 0.

    Cells are text, but for each column in `numeric` that holds only numbers. A record with over
    `width` cells may be shifted, so all its cells are null.
    """
    parts = [_standard(block, separator, width) for block in blocks]
    content = b"".join(parts)
    try:
        cells = _cells(content, separator, width, columns, numeric)
    except pl.exceptions.ComputeError:
        cells = _cells(content, separator, width, columns, ())
        cells = cells.with_columns(_numbers_if_all_are(cells[name]) for name in numeric)
    line = _first_lines(content, cells.height)
    starts = np.cumsum([0, *map(line_breaks, parts[:-1])], dtype=np.uint32)
    records = np.diff(line.searchsorted(starts), append=cells.height)
    block = np.arange(len(parts), dtype=np.uint32).repeat(records)
    places = {"line": line - starts.repeat(records), "block": block}
    return pl.DataFrame({name: cells[name] for name in columns} | places)


def _standard(text: str, separator: str, width: int) -> bytes:
    """Text as Polars needs it. It ends with a line break, so that more can follow."""
    text = standard_quoting(text, separator)
    if separator == " ":
        text = _without_alignment(text, width)
    return (text + "\n" if text and not text.endswith("\n") else text).encode()


def _cells(
    content: bytes, separator: str, width: int, columns: list[str], numeric: Collection[str]
) -> pl.DataFrame:
    """Parse the records. Raises `ComputeError` if a column in `numeric` holds other text."""
    *_, surplus = names = column_numbers(width + 1)
    scan = pl.scan_csv(
        content,
        has_header=False,
        separator=separator,
        schema={name: pl.Float64 if name in numeric else pl.String for name in names},
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    cells = scan.select(*columns, surplus).collect()
    if cells[surplus].count():
        fits = pl.col(surplus).str.strip_chars().fill_null("") == ""
        cells = cells.with_columns(pl.when(fits).then(pl.col(columns)))
    return cells


def _numbers_if_all_are(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else cells


def line_breaks(content: bytes) -> int:
    """The number of line breaks. NumPy counts several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))


def standard_quoting(text: str, separator: str) -> str:
    """Drop the padding around quoted cells, and keep a stray quote inside its own cell."""
    if '"' not in text:
        return text
    ends = rf"\x{ord(separator):02x}\n"
    cell = rf'(?:{QUOTED}|[^"{ends}]*)'
    if pl.Series([text]).str.contains(rf"^{cell}(?:[{ends}]{cell})*$").item():
        return text

    def requoted(match: re.Match[str]) -> str:
        if match["quoted"]:
            return match["quoted"]
        content = match[0].strip()
        if content.startswith('"'):
            content = content.strip('"')
        return '"' + content.replace('"', '""') + '"'

    padding = "" if separator == " " else " *+"
    quoted = rf"{padding}(?P<quoted>{QUOTED}){padding}(?![^{ends}])"
    stray = rf'[^"{ends}]*+"[^{ends}]*'
    return re.sub(rf"(?<![^{ends}])(?:{quoted}|{stray})", requoted, text)


def _without_alignment(text: str, width: int) -> str:
    """Close up the runs of spaces in each line that would otherwise have over `width` cells."""
    blank = np.frombuffer(f"\n{text}".encode(), np.uint8) <= ord(" ")
    if not (blank[1:] & blank[:-1]).any():
        return text
    line = pl.col("line")
    closed_up = line.str.replace_all(rf"({QUOTED})|( ) +", "$1$2").str.strip_chars_start(" ")
    too_wide = line.str.count_matches(" ", literal=True) >= width
    lines = pl.DataFrame({"line": text.split("\n")})
    return lines.select(pl.when(too_wide).then(closed_up).otherwise(line).str.join("\n")).item()


def _first_lines(content: bytes, records: int) -> np.ndarray:
    """The line on which each record starts. A quoted cell may span several."""
    if b'"' not in content or line_breaks(content) == records:
        return np.arange(records, dtype=np.uint32)
    lines = pl.Series([content.decode()]).str.split("\n").explode()
    quotes_before = np.append(0, lines.str.count_matches('"', literal=True).cum_sum())
    return np.flatnonzero(quotes_before % 2 == 0)[:records].astype(np.uint32)
