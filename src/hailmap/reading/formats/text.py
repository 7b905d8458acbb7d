"""Delimited text as a table, read a block at a time."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from statistics import mode

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.sources import HEAD_BYTES, Source, check_unpacked
from hailmap.reading.formats.table import (
    NO_POSITIONS,
    SAMPLE_ROWS,
    TOP_ROWS,
    NoTableError,
    check_width,
    find_header,
    no_rows,
    not_empty,
    positions,
    tidy,
)
from hailmap.settings import Format

BLOCK_BYTES = 1 << 24
CELL_LINES = 100
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "cp1252"]
MESS = 1.0  # the default is for prose, and takes a column of plates or accents for noise
SEPARATORS = ",;\t| "
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
UNDECODED = "backslashreplace"  # unlike "replace", it keeps different IDs different


class Delimited:
    """A text file. `separators` remembers what was sniffed from files that start alike."""

    def __init__(self, source: Source, settings: Format, separators: dict[str, str]) -> None:
        # Only the way to open it is kept, since a fleet may have ten thousand files.
        self.name, self.open = source.name, replace(source, head=b"").open
        self.most_bytes, self.encoding = source.most_bytes, _encoding(source, settings)
        self.recode = self.encoding != "utf-8" or bool(re.search(rb"\r[^\n]", source.head))
        lines = _whole_lines(source.head, self.encoding)
        top = list(islice(filter(str.strip, lines), TOP_ROWS))
        if not top:
            raise no_rows(None)

        shape = _shape(top[0]) + _shape(top[-1]) + (settings.separator or "")
        if shape not in separators:
            separators[shape] = _separator(top, settings)
        self.separator = separators[shape]

        records = islice(_records(lines, self.separator), lines.index(top[0]) + TOP_ROWS)
        starts, rows = zip(*records, strict=True)
        rows = tuple([cell.strip() for cell in row] for row in rows)
        if not any(map(any, rows)):
            raise no_rows(None)
        header, first = find_header(rows)
        body = [row for row in rows[first:] if any(row)]
        if header and not body and len(rows) == len(lines):
            raise no_rows(header)
        self.width = max(len(header or ()), mode(map(len, body or [[""]])))
        if self.width > limits.COLUMNS and top[0].startswith(("{", "[", "<")):  # JSON or XML
            raise NoTableError(NO_POSITIONS)
        check_width(self.name, self.width)
        self.header = (*header, *[""] * (self.width - len(header))) if header else None
        self.skip = starts[first] if first < len(starts) else starts[-1] + 1 if header else 0
        self.rows_estimate = round(len(lines) * source.size / len(source.head)) - self.skip
        self.decimal_comma = self.separator != "," and bool(re.search(r"\d,\d{4}", top[-1]))
        self.aligned = self.separator == " " and "  " in top[-1]
        self.likeness: Hashable = (self.header, self.width, shape)

    @cached_property
    def sample(self) -> pl.DataFrame:
        with self.open() as stream:
            lines = _whole_lines(stream.read(HEAD_BYTES), self.encoding)
        cells = self._by_line(lines[self.skip : self.skip + SAMPLE_ROWS])
        return not_empty(tidy(cells, self.header)).drop("line")

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        line, size = 1, 0
        for block in self._blocks():
            check_unpacked(self.name, size := size + len(block), self.most_bytes)
            if (start := _overlong(block)) is not None:
                number = line + block.count(b"\n", 0, start)
                raise InputError(
                    f"{self.name}: line {number} is over {limits.LINE_BYTES:,} bytes long. "
                    "Check the file for damage, and that each record is on a line of its own."
                )
            if codecs.BOM_UTF8[:1] in block:  # files joined end to end have one each
                block = block.replace(codecs.BOM_UTF8, b"")
            if line == 1:
                block = block.split(b"\n", self.skip)[-1]
                line += self.skip
            cells, lines = self._parse(block, columns, numeric)
            cells = cells.select(*columns, pl.col("line") + line)
            # A repeated header would have kept the numbers from being parsed.
            bare = pl.Float64 in cells.dtypes and _unpadded(block, self.separator)
            yield cells if bare else tidy(cells, self.header)
            line += lines

    def _blocks(self) -> Iterator[bytes]:
        """Whole records in UTF-8."""
        with self.open() as stream:
            if self.recode:
                with io.TextIOWrapper(stream, self.encoding, UNDECODED) as text:
                    yield from _extended(
                        lambda: text.read(BLOCK_BYTES).encode(),
                        lambda: text.readline(limits.LINE_BYTES + 1).encode(),
                    )
            else:
                yield from _extended(
                    lambda: stream.read(BLOCK_BYTES), lambda: stream.readline(limits.LINE_BYTES + 1)
                )

    def _parse(
        self, block: bytes, columns: Collection[str], numeric: Collection[str]
    ) -> tuple[pl.DataFrame, int]:
        """The cells of a block and its number of lines, by the fastest way that copes."""
        *_, spare = names = positions(self.width + 1)
        for floats in () if self.aligned else (numeric, ()):
            try:
                scan = pl.scan_csv(
                    block,
                    has_header=False,
                    separator=self.separator,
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
        rows, padding = [], [""] * self.width
        for start, row in _records(lines, self.separator):
            shifted = any(map(str.strip, row[self.width :]))
            rows.append((*(padding if shifted else row + padding)[: self.width], start))
        schema = pl.Schema({**dict.fromkeys(positions(self.width), pl.String), "line": pl.UInt32})
        return pl.DataFrame(rows, schema, orient="row")


def _whole_lines(head: bytes, encoding: str) -> list[str]:
    text = head.decode(encoding, UNDECODED).replace("\ufeff", "")
    lines = io.StringIO(text, newline=None).readlines()
    return lines[:-1] if len(head) == HEAD_BYTES and len(lines) > 1 else lines


def _extended(read: Callable[[], bytes], readline: Callable[[], bytes]) -> Iterator[bytes]:
    """Each block, read on to the end of its last line and of any quoted cell there."""
    while block := read():
        parts = [block, readline()]
        quotes = sum(part.count(b'"') for part in parts if b'"' in part)
        while quotes % 2 and len(parts) < CELL_LINES:
            parts.append(readline())
            quotes += parts[-1].count(b'"')
        yield b"".join(parts)


def _overlong(block: bytes) -> int | None:
    """Where the first line beyond the limit starts."""
    start = 0
    while len(block) - start > limits.LINE_BYTES:
        if (end := block.rfind(b"\n", start, start + limits.LINE_BYTES + 1)) < 0:
            return start
        start = end + 1
    return None


def _unpadded(block: bytes, separator: str) -> bool:
    return block.isascii() and not any(c in block for c in set(b' \t"') - {ord(separator)})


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


def _encoding(source: Source, settings: Format) -> str:
    if settings.encoding:
        try:
            "".encode(settings.encoding)
        except LookupError:
            raise InputError(
                f"Unknown --encoding {settings.encoding!r}. Give a name such as utf-8 or gbk."
            ) from None
        return codecs.lookup(settings.encoding).name
    from charset_normalizer import from_bytes

    head = source.head
    if len(head) == HEAD_BYTES and b"\0" not in head:
        head = head[: max(map(head.rfind, b"\r\n"))]  # so as not to end inside a character
    fitting = from_bytes(head, cp_isolation=ENCODINGS, threshold=MESS)
    # Accents in UTF-8 also read as Chinese, but other text is hardly ever valid UTF-8.
    best = min(fitting, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None:
        raise UnicodeError(source.name)
    return codecs.lookup(best.encoding).name


def _separator(lines: list[str], settings: Format) -> str:
    if settings.separator:
        separator = SEPARATOR_NAMES.get(settings.separator, settings.separator)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator is {separator!r}: give one character, such as ';'.")
        return separator
    from clevercsv import Detector

    text = "".join(line[:1000] for line in lines).replace("\0", "")
    dialect = Detector().detect(text, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","
