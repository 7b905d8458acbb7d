"""Delimited text as a table, read a block at a time."""

import csv
import io
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from statistics import mode
from typing import NamedTuple

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.csv_block import line_breaks, read_blocks, standard_quoting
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

BLOCK_CHARACTERS = 1 << 23
CELL_LINES = 100
"""The most lines that a block reads on for, to reach the end of a quoted cell."""
UNDECODED = "backslashreplace"  # unlike "replace", it keeps different IDs different
WORD, DIGIT, DECIMALS = map(re.compile, (r"[^\W\d]+", r"\d", r"\.\d+"))
BOM = "\ufeff"


class Start(NamedTuple):
    """What a file's first lines show. `skip` counts those before its data."""

    separator: str
    header: tuple[str, ...] | None
    width: int
    skip: int


@dataclass
class Starts:
    """What was found in earlier files, so that files which start alike are examined once."""

    separators: dict[str, str] = field(default_factory=dict)
    """By the shape of the first lines."""
    plain: dict[tuple[str, str | None], Start] = field(default_factory=dict)
    """By that shape and the header's line, of files with nothing else above their data."""

    def find(self, text: str, top: list[str], shape: str, given: str | None) -> Start:
        """The start of a file. `top` is the first lines of its `text` that are not blank."""
        is_plain = text.startswith(top[0])
        known = self.plain.get((shape, top[0])) or self.plain.get((shape, None))
        if is_plain and known:
            return known
        if shape not in self.separators:
            self.separators[shape] = find_separator(top, given)
        lines = list(_lines(text))
        start = _start(lines, self.separators[shape], lines.index(top[0]) + TOP_ROWS)
        if is_plain and start.skip == (1 if start.header else 0):
            self.plain[shape, top[0] if start.header else None] = start
        return start


def _start(lines: list[str], separator: str, count: int) -> Start:
    """Find the header and the width among the first `count` rows."""
    rows, starts = _top_rows(lines, separator, count)
    if not any(map(any, rows)):
        raise no_rows(None)
    header, first = find_header(rows)
    body = [row for row in rows[first:] if any(row)]
    if header and not body and len(rows) == len(lines):
        raise no_rows(header)
    width = max(len(header or ()), mode(map(len, body or [[""]])))
    header = (*header, *[""] * (width - len(header))) if header else None
    return Start(separator, header, width, starts[first])


class TextTable:
    """A delimited text file."""

    def __init__(self, source: Source, encoding: str, settings: Format, starts: Starts) -> None:
        self.name = source.name
        self.source = replace(source, head=b"")  # a fleet may have ten thousand files
        self.encoding = encoding
        text = _whole_text(source.head, self.encoding)
        top = list(islice(filter(str.strip, _lines(text)), TOP_ROWS))
        if not top:
            raise no_rows(None)

        shape = _shape(top[0]) + _shape(top[-1]) + (settings.separator or "")
        start = starts.find(text, top, shape, settings.separator)
        self.separator, self.header, self.width, self.skip = start
        check_width(self.name, self.width)
        lines = line_breaks(text[:-1].encode()) + 1
        self.rows_estimate = round(lines * source.size / len(source.head)) - self.skip
        self.likeness: Hashable = (self.header, self.width, shape)

    @cached_property
    def sample(self) -> pl.DataFrame:
        with self.source.open() as stream:
            lines = whole_lines(stream.read(HEAD_BYTES), self.encoding)
        text = "".join(lines[self.skip : self.skip + SAMPLE_ROWS])
        cells = read_blocks([text], self.separator, self.width, column_numbers(self.width))
        return not_empty(tidy(cells.drop("block"), self.header)).drop("line")

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        return (cells.drop("table") for cells in joint_chunks([self], columns, numeric))


def joint_chunks(
    tables: Sequence[TextTable], columns: Collection[str], numeric: Collection[str]
) -> Iterator[pl.DataFrame]:
    """The chunks of tables with one separator, header and width, and the number of each `table`.

    Small files are parsed together, since a call of Polars costs as much as thousands of rows.
    """
    first = tables[0]
    for blocks in _gathered_blocks(tables):
        numbers, lines, texts = zip(*blocks, strict=True)
        cells = read_blocks(texts, first.separator, first.width, list(columns), numeric)
        block = cells.drop_in_place("block")
        yield tidy(cells, first.header).with_columns(
            line=cells["line"] + pl.Series(lines, dtype=pl.UInt32).gather(block),
            table=pl.Series(numbers, dtype=pl.UInt32).gather(block),
        )


def _gathered_blocks(tables: Sequence[TextTable]) -> Iterator[list[tuple[int, int, str]]]:
    """Blocks as (table, first line, text), in lists that hold about one full block's text."""
    blocks, size = [], 0
    for number, table in enumerate(tables):
        for line, text in text_blocks(table.source, table.encoding, table.skip):
            blocks.append((number, line, text))
            size += len(text)
            if size >= BLOCK_CHARACTERS:
                yield blocks
                blocks, size = [], 0
    if blocks:
        yield blocks


def text_blocks(source: Source, encoding: str, skip: int = 0) -> Iterator[tuple[int, str]]:
    """The text after `skip` lines, in blocks that end with a record, each with its first line."""
    line, size, previous = skip + 1, 0, ""
    for block in _blocks(source, encoding, skip):
        line += line_breaks(previous.encode()) if previous else 0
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
    return list(_lines(_whole_text(head, encoding)))


def _whole_text(head: bytes, encoding: str) -> str:
    """The text of `whole_lines`, with every kind of line break as a line feed."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    text = newlines.decode(head.decode(encoding, UNDECODED).replace(BOM, ""), final=True)
    last_line = text.rfind("\n", 0, -1) + 1
    return text[:last_line] if len(head) == HEAD_BYTES and last_line else text


def _lines(text: str) -> Iterator[str]:
    return map(re.Match.group, re.finditer(r".*\n|.+", text))


def _top_rows(lines: list[str], separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """Rows of any width in which to look for the header, and where each and the next starts."""
    text = standard_quoting("".join(lines[: count + CELL_LINES]), separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    for row in islice(reader, count):
        rows.append([cell.strip() for cell in row])
        starts.append(reader.line_num)
    return rows, starts


def _shape(line: str) -> str:
    """A line without its particular values: '37.77,-122.4,ab' gives '99.,-999.,a'."""
    return WORD.sub("a", DIGIT.sub("9", DECIMALS.sub(".", line)))
