"""Delimited text as a table, read a block at a time."""

import csv
import io
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from statistics import mode

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.csv_block import read_block, standard_quoting
from hailmap.reading.formats.dialect import find_separator
from hailmap.reading.formats.sources import HEAD_BYTES, Source, check_unpacked
from hailmap.reading.formats.table import (
    SAMPLE_ROWS,
    TOP_ROWS,
    check_width,
    column_numbers,
    find_header,
    no_rows,
    not_empty,
    tidy,
)
from hailmap.settings import Format

BLOCK_CHARACTERS = 1 << 24
CELL_LINES = 100
"""The most lines that a block reads on for, to reach the end of a quoted cell."""
UNDECODED = "backslashreplace"  # unlike "replace", it keeps different IDs different
BOM = "\ufeff"


class TextTable:
    """A text file. `separators` remembers what was found in files that start alike."""

    def __init__(
        self, source: Source, encoding: str, settings: Format, separators: dict[str, str]
    ) -> None:
        self.name = source.name
        self.source = replace(source, head=b"")  # a fleet may have ten thousand files
        self.encoding = encoding
        lines = whole_lines(source.head, self.encoding)
        top = list(islice(filter(str.strip, lines), TOP_ROWS))
        if not top:
            raise no_rows(None)

        shape = _shape(top[0]) + _shape(top[-1]) + (settings.separator or "")
        if shape not in separators:
            separators[shape] = find_separator(top, settings.separator)
        self.separator = separators[shape]

        rows, starts = _top_rows(lines, self.separator, lines.index(top[0]) + TOP_ROWS)
        if not any(map(any, rows)):
            raise no_rows(None)
        header, first = find_header(rows)
        body = [row for row in rows[first:] if any(row)]
        if header and not body and len(rows) == len(lines):
            raise no_rows(header)
        self.width = max(len(header or ()), mode(map(len, body or [[""]])))
        check_width(self.name, self.width)
        self.header = (*header, *[""] * (self.width - len(header))) if header else None
        self.skip = starts[first]
        self.rows_estimate = round(len(lines) * source.size / len(source.head)) - self.skip
        self.likeness: Hashable = (self.header, self.width, shape)

    @cached_property
    def sample(self) -> pl.DataFrame:
        with self.source.open() as stream:
            lines = whole_lines(stream.read(HEAD_BYTES), self.encoding)
        text = "".join(lines[self.skip : self.skip + SAMPLE_ROWS])
        cells = read_block(text, self.separator, self.width, column_numbers(self.width))
        return not_empty(tidy(cells, self.header)).drop("line")

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        for line, block in text_blocks(self.source, self.encoding, self.skip):
            cells = read_block(block, self.separator, self.width, list(columns))
            numbers = {name: _numbers_if_all_are(cells[name]) for name in numeric}
            cells = pl.DataFrame(cells.to_dict() | numbers | {"line": cells["line"] + line})
            yield tidy(cells, self.header)


def text_blocks(source: Source, encoding: str, skip: int = 0) -> Iterator[tuple[int, str]]:
    """The text after `skip` lines, in blocks that end with a record, each with its first line."""
    line, size, previous = skip + 1, 0, ""
    for block in _blocks(source, encoding, skip):
        line += previous.count("\n")
        size += len(block)
        check_unpacked(source.name, size, source.most_bytes)
        _check_line_lengths(source.name, block, line)
        yield line, block
        previous = block


def _blocks(source: Source, encoding: str, skip: int) -> Iterator[str]:
    longest = limits.LINE_BYTES + 1
    with source.open() as raw, io.TextIOWrapper(raw, encoding, UNDECODED) as text:
        for _ in range(skip):
            text.readline(longest)
        while block := text.read(BLOCK_CHARACTERS):
            parts = [block, text.readline(longest)]
            quotes = sum(part.count('"') for part in parts if '"' in part)
            while quotes % 2 and len(parts) < CELL_LINES:
                parts.append(text.readline(longest))
                quotes += parts[-1].count('"')
            yield "".join(parts).replace(BOM, "")  # files joined end to end have one each


def _check_line_lengths(name: str, block: str, first_line: int) -> None:
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        end = block.rfind("\n", start, start + limits.LINE_BYTES + 1)
        if end < 0:
            line = first_line + block.count("\n", 0, start)
            raise InputError(
                f"{name}: line {line} is over {limits.LINE_BYTES:,} bytes long. "
                "Check the file for damage, and that each record is on a line of its own."
            )
        start = end + 1


def whole_lines(head: bytes, encoding: str) -> list[str]:
    """The lines of a file's first bytes, without a last one that was cut."""
    text = head.decode(encoding, UNDECODED).replace(BOM, "")
    lines = io.StringIO(text, newline=None).readlines()
    return lines[:-1] if len(head) == HEAD_BYTES and len(lines) > 1 else lines


def _top_rows(lines: list[str], separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """Rows of any width in which to look for the header, and where each and the next starts."""
    text = standard_quoting("".join(lines[: count + CELL_LINES]), separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    for row in islice(reader, count):
        rows.append([cell.strip() for cell in row])
        starts.append(reader.line_num)
    return rows, starts


def _numbers_if_all_are(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else cells


def _shape(line: str) -> str:
    """A line without its particular values: '37.77,-122.4,ab' gives '99.,-999.,a'."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", re.sub(r"\.\d+", ".", line)))
