"""Delimited text as a table, read a block at a time."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property
from itertools import islice
from statistics import mode

import polars as pl

from hailmap.errors import InputError
from hailmap.ingest.cells import (
    SAMPLE_ROWS,
    TOP_ROWS,
    NoTableError,
    find_header,
    not_empty,
    positions,
    tidy,
)
from hailmap.ingest.sources import HEAD_BYTES, Source
from hailmap.settings import Reading

BLOCK_BYTES = 1 << 24
CELL_LINES = 100
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]
SEPARATORS = ",;\t| "
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
UNDECODED = "backslashreplace"  # unlike "replace", it keeps different IDs different


class Delimited:
    """A text file. `separators` remembers what was sniffed from files that start alike."""

    def __init__(self, source: Source, settings: Reading, separators: dict[str, str]) -> None:
        self.source, self.name = source, source.name
        self.encoding: str | None
        self.encoding = self.codec = _encoding(source, settings)
        text = source.head.decode(self.codec, UNDECODED).lstrip("\ufeff")
        self.recode = self.codec != "utf-8" or text.count("\r") > text.count("\r\n") + 1
        self.lines = io.StringIO(text, newline=None).readlines()
        if len(source.head) == HEAD_BYTES and len(self.lines) > 1:
            self.lines.pop()
        top = [line for line in self.lines[:TOP_ROWS] if line.strip()]
        if not top:
            raise NoTableError("empty")

        shape = _shape(top[0]) + _shape(top[-1])
        if shape not in separators:
            separators[shape] = _separator(top, settings)
        self.separator: str | None
        self.separator = self.delimiter = separators[shape]

        starts, rows = zip(*islice(_records(self.lines, self.delimiter), TOP_ROWS), strict=True)
        rows = tuple([cell.strip() for cell in row] for row in rows)
        if not any(map(any, rows)):
            raise NoTableError("empty")
        header, first = find_header(rows)
        body = [row for row in rows[first:] if any(row)]
        if not body and len(rows) < TOP_ROWS and header:
            raise NoTableError("header only")
        self.width = max(len(header or ()), mode(map(len, body or [[""]])))
        self.header = (*header, *[""] * (self.width - len(header))) if header else None
        self.skip = starts[first] if first < len(starts) else starts[-1] + 1 if header else 0
        self.rows_estimate = round(len(self.lines) * source.size / len(source.head)) - self.skip
        self.decimal_comma = self.delimiter != "," and bool(re.search(r"\d,\d{4}", top[-1]))
        self.likeness: Hashable = (self.header, self.width, shape)

    @cached_property
    def sample(self) -> pl.DataFrame:
        cells = self._by_line(self.lines[self.skip : self.skip + SAMPLE_ROWS])
        return not_empty(tidy(cells, self.header)).drop("line")

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        line = 1
        for block in self._blocks():
            if line == 1:
                block = block.split(b"\n", self.skip)[-1].removeprefix(codecs.BOM_UTF8)
                line += self.skip
            cells, lines = self._parse(block, columns, numeric)
            yield tidy(cells.select(*columns, pl.col("line") + line), self.header)
            line += lines

    def _blocks(self) -> Iterator[bytes]:
        """Whole records in UTF-8."""
        with self.source.open() as stream:
            if self.recode:
                with io.TextIOWrapper(stream, self.codec, UNDECODED) as text:
                    yield from _blocks(
                        lambda: text.read(BLOCK_BYTES).encode(), lambda: text.readline().encode()
                    )
            else:
                yield from _blocks(lambda: stream.read(BLOCK_BYTES), stream.readline)

    def _parse(
        self, block: bytes, columns: Collection[str], numeric: Collection[str]
    ) -> tuple[pl.DataFrame, int]:
        """The cells of a block and its number of lines, by the fastest way that copes."""
        *_, spare = names = positions(self.width + 1)
        for floats in (numeric, ()):
            try:
                scan = pl.scan_csv(
                    block,
                    has_header=False,
                    separator=self.delimiter,
                    schema={name: pl.Float64 if name in floats else pl.String for name in names},
                    decimal_comma=self.decimal_comma,
                    missing_columns="insert",
                    extra_columns="ignore",
                    truncate_ragged_lines=True,
                )
                cells = scan.select(*columns, spare).collect()
            except pl.exceptions.PolarsError:
                continue
            if cells[spare].null_count() == cells.height and _plainly_quoted(block, cells.height):
                return cells.with_row_index("line"), cells.height
            break
        lines = io.StringIO(block.decode(errors=UNDECODED), newline="\n").readlines()
        return self._by_line(lines), len(lines)

    def _by_line(self, lines: list[str]) -> pl.DataFrame:
        """Slow, but sure of line numbers. A row with too many cells may be shifted: empty it."""
        starts, rows = [], []
        for start, row in _records(lines, self.delimiter):
            shifted = any(map(str.strip, row[self.width :]))
            starts.append(start)
            rows.append([] if shifted else row)
        cells = pl.DataFrame(
            {"line": starts, "row": rows}, {"line": pl.UInt32, "row": pl.List(str)}
        )
        return cells.select(
            *(
                pl.col("row").list.get(at, null_on_oob=True).alias(name)
                for at, name in enumerate(positions(self.width))
            ),
            "line",
        )


def _blocks(read: Callable[[], bytes], readline: Callable[[], bytes]) -> Iterator[bytes]:
    while block := read():
        parts = [block, readline()]
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < CELL_LINES:
            parts.append(readline())
            quotes += parts[-1].count(b'"')
        yield b"".join(parts)


def _plainly_quoted(block: bytes, rows: int) -> bool:
    """Whether each line gave one row, and no quote hides behind padding, where Polars keeps it."""
    if b'"' not in block:
        return True
    lines = block.count(b"\n") + (not block.endswith(b"\n"))
    return rows == lines and b' "' not in block


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the index of its first line. A stray quote spoils only its own line."""
    at = 0
    while at < len(lines):
        start = at
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                yield at, row
                at = start + reader.line_num
        except csv.Error:
            yield at, [cell.strip().strip('"') for cell in lines[at].split(separator)]
            at += 1


def _shape(line: str) -> str:
    """A line without its particular values: '37.77,-122.4,ab' gives '99.,-999.,a'."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d", "9", re.sub(r"\.\d+", ".", line)))


def _encoding(source: Source, settings: Reading) -> str:
    if settings.encoding:
        try:
            "".encode(settings.encoding)
        except LookupError:
            raise InputError(
                f"Unknown --encoding {settings.encoding!r}. Give a name such as utf-8 or gbk."
            ) from None
        return codecs.lookup(settings.encoding).name
    from charset_normalizer import from_bytes

    # Cut at a line, so as not to end inside a character.
    whole = len(source.head) < HEAD_BYTES
    end = len(source.head) if whole else source.head.rfind(b"\n") // 2 * 2
    best = from_bytes(source.head[:end], cp_isolation=ENCODINGS).best()
    if best is None:
        raise UnicodeError(source.name)
    return codecs.lookup(best.encoding).name


def _separator(lines: list[str], settings: Reading) -> str:
    if settings.separator:
        separator = SEPARATOR_NAMES.get(settings.separator, settings.separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator is {separator!r}: give one character, such as ';'.")
        return separator
    from clevercsv import Detector

    dialect = Detector().detect("".join(line[:1000] for line in lines), delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","
