"""JSON and JSON Lines as tables: each record is a row, and each key a column."""

import json
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.derived import Column, DerivedTable
from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.formats.geometry import transformer_from
from hailmap.reading.formats.nested import KeyPath, emptied, is_geometry, json_leaves, values_in
from hailmap.reading.formats.sources import HEAD_BYTES, Source
from hailmap.reading.formats.table import SAMPLE_ROWS, NoTableError, Table, no_rows, not_empty
from hailmap.reading.formats.text import BOM, UNDECODED, text_blocks, whole_lines
from hailmap.reading.parse.names import role_of

DOCUMENT = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]"])')
SPACE = re.compile(r"\s*")
SHARED_ROLES = ("driver", "order", "occupied", "vacant")
POSITION_ROLES = ("lat", "position", "polyline", "zone")


def is_json(lines: list[str]) -> bool:
    """Whether a file's first lines are those of JSON or JSON Lines."""
    return bool(DOCUMENT.match("".join(lines))) or _has_an_object_a_line(lines)


def open_json(source: Source, encoding: str) -> list[Table]:
    """A table for each list of records. Only JSON Lines with a record a line is streamed."""
    lines = whole_lines(source.head, encoding)
    if _has_an_object_a_line(lines) and not any(map(_is_page, lines[:10])):
        return [_with_keys_as_columns(JsonLines(source, encoding, len(lines)))]
    lists: dict[KeyPath, list[Any]] = {}
    try:
        documents = list(_documents(source.read().decode(encoding, UNDECODED).replace(BOM, "")))
        for document in documents:
            _gather(_by_rows(document), (), {}, lists)
    except (json.JSONDecodeError, RecursionError) as error:
        if not _names_a_position(re.findall(r'"([^"]*)"\s*:', "".join(lines))):
            raise NoTableError("not valid JSON") from None
        raise InputError(
            f"{source.name}: not valid JSON ({error}). Copy or export it again."
        ) from error
    crs = dict(values_in(documents[0])).get(("crs", "properties", "name"))  # as older GeoJSON has
    if not lists:
        raise no_rows(None)
    # The only list of positions goes by the file's name, which may tell its driver and its date.
    names = {path: f"{source.name}/{'/'.join(path) or 'top level'}" for path in lists}
    placed = [path for path in lists if any(map(_has_position, lists[path][:SAMPLE_ROWS]))]
    if len(chosen := placed or list(lists)) == 1:
        names[chosen[0]] = source.name
    return [records_table(names[path], records, crs) for path, records in lists.items()]


def records_table(name: str, records: list[Any], crs: str | None = None) -> Table:
    """Records as a table. Its line numbers count them from 1."""
    texts = pl.Series([json.dumps(record) for record in records], dtype=pl.String)
    table = FrameTable(name, texts.to_frame().lazy(), None)
    return _with_keys_as_columns(table, transformer_from(name, crs))


class RecordTable(DerivedTable):
    """A table of JSON or GPX records. Unlike other tables, many such files hold no data."""

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        """As for any table, with a mark on each line with text, so that a bad one counts."""
        for rows in self.inner.chunks(["1"], ()):
            filled = pl.when(rows["1"].str.contains(r"\S")).then(True)
            yield self._derive(rows, columns).with_columns(rows["line"], filled=filled)


class JsonLines:
    """A text file as a table with a single column: its lines."""

    header: tuple[str, ...] | None = None
    separator: str | None = None
    likeness: Hashable = "JSON Lines"

    def __init__(self, source: Source, encoding: str, lines_in_head: int) -> None:
        self.name, self.encoding = source.name, encoding
        self.source = replace(source, head=b"")
        self.rows_estimate = round(lines_in_head * source.size / len(source.head))

    @cached_property
    def sample(self) -> pl.DataFrame:
        with self.source.open() as stream:
            lines = whole_lines(stream.read(HEAD_BYTES), self.encoding)
        return not_empty(pl.DataFrame({"1": lines[:SAMPLE_ROWS]}))

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        for line, block in text_blocks(self.source, self.encoding):
            lines = block.removesuffix("\n").split("\n")
            yield pl.DataFrame({"1": lines}).with_row_index("line", line)


def _with_keys_as_columns(table: Table, transformer: Any = None) -> Table:
    """A table of JSON texts as one of their values. A feature's properties go by their own keys."""
    columns = json_leaves(table, Column("", "1"), transformer)
    if {"type", "geometry"} <= {column.name for column in columns}:
        columns = [
            replace(column, name=column.name.removeprefix("properties."))
            for column in columns
            if column.name not in ("type", "bbox")
        ]
    return RecordTable(table, columns or [Column("", "1", (emptied,))])


def _has_an_object_a_line(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    objects = sum(line.startswith("{") and line.endswith("}") for line in filled)
    return len(filled) > 1 and objects > len(filled) / 2 and filled[0] not in ("[", "{")


def _is_page(line: str) -> bool:
    try:
        return _wraps_records(json.loads(line))
    except (ValueError, RecursionError):
        return False


def _documents(text: str) -> Iterator[Any]:
    """The JSON values in `text`. There are several where an API's answers were saved in turn."""
    decoder, text, at = json.JSONDecoder(), text.strip(), 0
    while at < len(text):
        document, end = decoder.raw_decode(text, at)
        yield document
        at = SPACE.match(text, end).end()  # type: ignore[union-attr]


def _by_rows(document: Any) -> Any:
    """A list of records in place of a header and rows, of columns, or of records by their keys."""
    if not isinstance(document, dict):
        return document
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    keyed = len(document) > 1 and all(map(_has_position, document.values()))
    if keyed and not _lists_in(document):
        return [{"key": key} | record for key, record in document.items()]
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in document.values()]
    alike = all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns)
    if len(columns) < 2 or not alike or not _names_a_position(document):
        return document
    return [dict(zip(document, (c[row] for c in columns), strict=True)) for row in columns[0]]


def _gather(
    value: Any, path: KeyPath, shared: dict[str, Any], lists: dict[KeyPath, list[Any]]
) -> None:
    """Add the records in `value` to `lists`, under the keys that lead to them.

    Pages add to one list. Each record also gets the `shared` values of the objects around it.
    """
    for item in value if isinstance(value, list) else [value]:
        if _wraps_records(item, outermost=item is value):
            for keys, records in _lists_in(item):
                _gather(records, path + keys, shared | _shared_values(item, records[0]), lists)
        else:
            lists.setdefault(path, []).append(shared | item if isinstance(item, dict) else item)


def _shared_values(wrapper: Any, record: Any) -> dict[str, Any]:
    """What an object says of the records inside it and they do not, such as their driver.

    Its `status` is that of an API's answer. So is its time, unless it lists the cabs at that time.
    """
    own = {role_of(".".join(path)) for path, _ in values_in(record)}
    wanted = {*SHARED_ROLES, *(["time"] if "driver" in own else [])} - own
    values = {".".join(path): value for path, value in values_in(wrapper)}
    return {
        name: value
        for name, value in values.items()
        if role_of(name) in wanted and name != "status" and isinstance(value, str | int | float)
    }


def _wraps_records(item: Any, outermost: bool = False) -> bool:
    """Whether `item` holds records, and is not itself one that has a list, such as of alarms."""
    lists = [records for _, records in _lists_in(item)]
    if not lists:
        return False
    is_placed = _has_position(item)
    if is_placed and not outermost:
        return False
    if any(_has_position(records[0]) or _wraps_records(records[0]) for records in lists):
        return True
    return outermost and not is_placed


def _lists_in(item: Any) -> list[tuple[KeyPath, list[Any]]]:
    """The lists of objects under the keys of `item`."""
    return [
        (path, value)
        for path, value in values_in(item)
        if path and isinstance(value, list) and any(isinstance(one, dict) for one in value)
    ]


def _has_position(record: Any) -> bool:
    if not isinstance(record, dict):
        return False
    lists = dict(_lists_in(record))
    return any(
        is_geometry(value) or _names_a_position([".".join(path), *path[-1:]])
        for path, value in values_in(record)
        if path not in lists
    )


def _names_a_position(keys: Collection[str]) -> bool:
    return any((role_of(key) or "").endswith(POSITION_ROLES) for key in keys)
