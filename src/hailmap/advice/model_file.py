"""The model file: safetensors, with a versioned and checksummed JSON manifest inside."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from hailmap.atomic_write import replacing
from hailmap.errors import InputError

VERSION = 1
KEY = "hailmap"
PLAIN = str | int | float | None


class UnregisteredError(Exception):
    """The manifest names a class that the loader was not given."""


def save(value: Any, path: str | os.PathLike[str]) -> None:
    """Store a tree of dataclasses, named tuples, dicts, arrays and JSON values."""
    arrays: dict[str, np.ndarray] = {}
    manifest = json.dumps(_flatten(value, "model", arrays))
    header = {"version": VERSION, "sha256": _checksum(manifest, arrays), "manifest": manifest}
    with replacing(path) as file:
        file.write(serialise(arrays, {KEY: json.dumps(header)}))


def load(path: str | os.PathLike[str], types: Iterable[type]) -> Any:
    """Rebuild the tree. Nothing is constructed but the given `types`."""
    try:
        Path(path).open("rb").close()  # for a plainer message than safetensors gives
        with safe_open(os.fspath(path), "numpy") as file:
            header = json.loads(file.metadata()[KEY])
            if header["version"] > VERSION:
                raise InputError(
                    f"{path}: the model has format version {header['version']}, and this hailmap "
                    f"reads up to {VERSION}. Upgrade hailmap."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] != _checksum(header["manifest"], arrays):
            raise ValueError("its checksum does not match")
        return _rebuild(json.loads(header["manifest"]), arrays, {t.__name__: t for t in types})
    except InputError:
        raise
    except UnregisteredError as error:
        raise InputError(
            f"{path}: its scorer {error} is not registered. Load it from a program that first adds "
            "that class to hailmap.models.registry.SCORERS."
        ) from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be opened ({error.strerror}). Name a file that `hailmap build` wrote."
        ) from error
    except (
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(
            f"{path}: damaged, or not a hailmap model ({error}). Copy or build it again."
        ) from error


def _checksum(manifest: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(manifest.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def _flatten(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"items": {k: _flatten(v, f"{name}.{k}", arrays) for k, v in value.items()}}
    if is_dataclass(value) or hasattr(value, "_fields"):
        names = [f.name for f in fields(value)] if is_dataclass(value) else value._fields
        parts = {key: getattr(value, key) for key in names}
        return {"type": type(value).__name__, **_flatten(parts, name, arrays)}
    value = value.item() if isinstance(value, np.generic) else value
    if not all(isinstance(x, PLAIN) for x in (value if isinstance(value, list) else [value])):
        raise InputError(
            f"{name} cannot be stored, as this {type(value).__name__} would come back changed. "
            "Use NumPy arrays of numbers, numbers, text, dicts with text keys, or dataclasses."
        )
    return value


def _rebuild(node: Any, arrays: dict[str, np.ndarray], types: dict[str, type]) -> Any:
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    items = {key: _rebuild(value, arrays, types) for key, value in node["items"].items()}
    if "type" not in node:
        return items
    if node["type"] not in types:
        raise UnregisteredError(node["type"])
    return types[node["type"]](**items)
