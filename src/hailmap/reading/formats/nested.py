"""Flatten nested columns to `parent.child`: structs, JSON text, and lists of coordinates."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from hailmap import limits
from hailmap.reading.formats.derived import Column, DerivedTable, columns_of
from hailmap.reading.formats.geometry import as_wkb
from hailmap.reading.formats.table import Table, check_width
from hailmap.reading.parse.values import most

GEOMETRY_KEYS = {"type", "coordinates"}
KEY = r'"[^"]*"\s*:'

KeyPath = tuple[str, ...]


def flattened(table: Table) -> Table:
    """`table` with its nested columns flattened.

    The children come last and their parent is left empty, so that other columns keep their numbers.
    """
    if not table.header:
        return table
    originals = columns_of(table)
    kept, children = [], []
    for column in originals:
        leaves = leaves_of(table, column)
        if [leaf.name for leaf in leaves] == [column.name]:
            kept += leaves
        else:
            kept.append(Column("", column.source, (emptied,)))
            children += leaves
    check_width(table.name, len(kept + children))
    return table if kept == originals else DerivedTable(table, kept + children)


def leaves_of(table: Table, column: Column) -> list[Column]:
    """The plain columns inside `column`, which is its own only leaf if it is not nested."""
    cells = column.read(table.sample)
    dtype = cells.dtype
    if isinstance(dtype, pl.Struct):
        if set(cells.struct.fields) >= GEOMETRY_KEYS:
            return [column.then(_struct_as_json).then(partial(as_wkb, encoding="geojson"))]
        children = [column.then(partial(_field, key=key), key) for key in cells.struct.fields]
        return [leaf for child in children for leaf in leaves_of(table, child)]
    if _holds_coordinates(dtype):
        return [column.then(_list_as_json)]
    if dtype == pl.String and most(cells.str.contains(r'^\{\s*["}]')):
        return json_leaves(table, column) or [column]
    return [column]


def json_leaves(table: Table, column: Column, transformer: Any = None) -> list[Column]:
    """A column for each key in a column of JSON objects, or none if they have too many keys.

    `transformer` takes GeoJSON geometries to WGS-84.
    """
    leaves = []
    for path, is_geometry in _key_paths(table, column).items():
        child = column.then(partial(_json_value, path=path), *path)
        if is_geometry:
            leaves.append(child.then(partial(as_wkb, encoding="geojson", transformer=transformer)))
        else:
            leaves += leaves_of(table, child)
    return leaves


def values_in(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Each value in nested JSON objects, with the keys that lead to it. A geometry is one value."""
    if isinstance(value, dict) and not is_geometry(value):
        for key, child in value.items():
            yield from values_in(child, (*path, key))
    else:
        yield path, value


def is_geometry(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() >= GEOMETRY_KEYS
        and isinstance(value["coordinates"], list)
    )


def _key_paths(table: Table, column: Column) -> dict[KeyPath, bool]:
    """The keys that lead to each value, and whether it is a geometry.

    All rows are read, since a key such as the order's may first appear far down. Only one row for
    each sequence of keys is parsed in Python.
    """
    paths: dict[KeyPath, bool] = {}
    for rows in table.chunks([column.source], ()):
        objects = _json_value(column.read(rows), ()).drop_nulls()
        objects = objects.filter(objects.str.starts_with("{"))
        for text in objects.gather(objects.str.extract_all(KEY).list.join("").arg_unique()):
            with suppress(ValueError, RecursionError):
                for path, value in values_in(json.loads(text)):
                    paths[path] = paths.get(path, False) or is_geometry(value)
            if len(paths) > limits.COLUMNS:
                return {}
    parents = {path[:end] for path in paths for end in range(len(path))}
    return {path: geometry for path, geometry in paths.items() if geometry or path not in parents}


def _json_value(cells: pl.Series, path: KeyPath) -> pl.Series:
    """The value at `path` as text. Python writes NaN for a missing number, though JSON has none."""
    if cells.str.contains("NaN|Infinity").any():
        cells = cells.str.replace_all(r'(":\s*)-?(?:NaN|Infinity)\b', "${1}null")
    keys = "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in path)
    return cells.str.json_path_match(f"${keys}")


def _field(cells: pl.Series, key: str) -> pl.Series:
    return cells.struct.unnest()[key]


def emptied(cells: pl.Series) -> pl.Series:
    return pl.repeat(None, len(cells), dtype=pl.String, eager=True)


def _struct_as_json(cells: pl.Series) -> pl.Series:
    return cells.struct.json_encode()


def _holds_coordinates(dtype: Any) -> bool:
    """Whether a type is a list of floats, or a list of such lists."""
    is_list = isinstance(dtype, pl.List | pl.Array)
    return is_list and (dtype.inner.is_float() or _holds_coordinates(dtype.inner))


def _list_as_json(cells: pl.Series) -> pl.Series:
    """Lists as the text '[a,b]' or '[[a,b],[a,b]]', which is read as a position or a polyline."""
    wrapped = cells.to_frame("a").to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"a":').str.strip_suffix("}").replace("null", None)
