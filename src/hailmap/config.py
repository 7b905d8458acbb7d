"""Reading and writing TOML. A config file has flat keys, and `[[files]]` tables for some files."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from hailmap.errors import InputError
from hailmap.validation import validated

INPUT_FILES = ("zones", "poi_classes", "no_pickup", "names", "stands", "streets", "context")
PATHS = (*INPUT_FILES, "temp_dir")
"""Settings that name a file. In a config file, a relative path starts at that file's folder."""
SERVICE_PATHS = ("trial", "log")
"""The same, for settings that only the service has."""


def read_toml(path: str | os.PathLike[str], remedy: str) -> dict[str, Any]:
    """Parse a TOML file. If that fails, the message ends with `remedy`."""
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {remedy}") from error
    except ValueError as error:
        raise InputError(f"{path}: not UTF-8 TOML ({error}). {remedy}") from error


def read_config(
    path: str | os.PathLike[str], flat: tuple[type, ...], per_file: type
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Read a config file's flat keys and its `[[files]]` tables.

    `flat` and `per_file` are the settings classes whose keys each may hold.
    """
    values = read_toml(path, "Give --config a TOML file, as `hailmap inspect --write` makes.")
    tables = values.pop("files", [])
    if not isinstance(tables, list) or not all(map(_has_glob, tables)):
        raise InputError(f'{path}: start each [[files]] table with a glob: match = "*.csv".')
    values = validated(values, *flat, file=path)
    paths = values.keys() & {*PATHS, *SERVICE_PATHS}
    values |= {key: str(Path(path).parent / values[key]) for key in paths}
    tables = [{"match": one.pop("match")} | validated(one, per_file, file=path) for one in tables]
    return values, tables


def _has_glob(table: Any) -> bool:
    return isinstance(table, dict) and isinstance(table.get("match"), str) and table["match"] != ""


def config_text(values: dict[str, Any], files: list[dict[str, Any]], folder: Path) -> str:
    """Write settings as the text of a config file that will lie in `folder`."""
    paths = {key: os.path.relpath(values[key], folder) for key in PATHS if key in values}
    # Given the whole list, tomli_w would write short tables inline, unlike the manual's examples.
    tables = [f"\n[[files]]\n{tomli_w.dumps(table)}" for table in files]
    return tomli_w.dumps(values | paths) + "".join(tables)
