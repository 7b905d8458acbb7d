"""Read a block of delimited text into cells, with the line number of each row.

Polars reads every block. It needs standard quoting (RFC 4180), and can take all that follows a
stray quote for one cell, so the quoting is put right first.
"""

import re

import numpy as np
import polars as pl

from hailmap.reading.formats.table import column_numbers

QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_block(text: str, separator: str, width: int, columns: list[str]) -> pl.DataFrame:
    """The `columns` of each record as text, and the `line` on which it starts, from 0.

    A record with over `width` cells may be shifted, so all its cells are null.
    """
    text = standard_quoting(text, separator)
    if separator == " ":
        text = _without_alignment(text, width)
    *_, surplus = names = column_numbers(width + 1)
    scan = pl.scan_csv(
        text.encode(),
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    cells = scan.select(*columns, surplus).collect()
    if cells[surplus].count():
        fits = pl.col(surplus).str.strip_chars().fill_null("") == ""
        cells = cells.with_columns(pl.when(fits).then(pl.col(columns)))
    return pl.DataFrame(
        {name: cells[name] for name in columns} | {"line": _first_lines(text, cells.height)}
    )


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


def _first_lines(text: str, records: int) -> pl.Series:
    """The line on which each record starts. A quoted cell may span several."""
    if '"' not in text or text.count("\n", 0, -1) + 1 == records:
        return pl.Series(np.arange(records, dtype=np.uint32))
    quotes = pl.Series([text]).str.split("\n").explode().str.count_matches('"', literal=True)
    quotes_before = np.append(0, quotes.cum_sum())
    return pl.Series(np.flatnonzero(quotes_before % 2 == 0)[:records], dtype=pl.UInt32)
