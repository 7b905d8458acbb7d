"""Settings in a TOML file: flat keys, and `[[files]]` tables for files that differ."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any, get_args

from hailmap.errors import InputError

INPUT_FILES = ("zones", "poi_classes", "no_pickup", "names")
PATHS = (*INPUT_FILES, "temp_dir")
"""Settings that name a file. In a config file, a relative path starts at that file's folder."""


def read_config(
    path: str | os.PathLike[str], types: dict[str, Any], file_types: dict[str, Any]
) -> dict[str, Any]:
    """The settings in a file. `types` and `file_types` say which each level may hold."""
    try:
        values = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give --config a TOML file.") from error
    except ValueError as error:
        raise InputError(
            f"{path}: not UTF-8 TOML ({error}). `hailmap inspect --write` makes one to start from."
        ) from error
    tables = values.pop("files", [])
    if not isinstance(tables, list) or not all(
        isinstance(table, dict) and table.get("match") for table in tables
    ):
        raise InputError(f'{path}: start each [[files]] table with a glob: match = "*.csv".')
    values = _checked(path, values, types)
    values |= {key: str(Path(path).parent / values[key]) for key in PATHS if key in values}
    return values | {"files": [_checked(path, one, file_types | {"match": str}) for one in tables]}


def _checked(path: object, values: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    checked = {}
    for key, value in values.items():
        if key not in types:
            raise InputError(f"{path}: unknown setting {key}. Here they are {', '.join(types)}.")
        wanted = (*get_args(types[key]), types[key])[0]
        if (wanted, type(value).__name__) in ((float, "int"), (str, "date")):
            value = wanted(value)
        if type(value) is not wanted:
            kind = {str: "quoted text", bool: "true or false", int: "a whole number"}
            raise InputError(f"{path}: {key} is {value!r}: give {kind.get(wanted, 'a number')}.")
        checked[key] = value
    return checked


def config_text(values: dict[str, Any], files: list[dict[str, Any]], folder: Path) -> str:
    """The TOML of some settings, for a file in `folder`."""

    def lines(table: dict[str, Any]) -> str:
        return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in table.items())

    paths = {key: os.path.relpath(values[key], folder) for key in PATHS if key in values}
    return lines(values | paths) + "".join(f"\n[[files]]\n{lines(table)}" for table in files)
