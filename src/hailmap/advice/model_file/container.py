"""The file itself: safetensors, with a versioned and checksummed JSON manifest inside."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save as serialise

from hailmap.atomic_write import replacing

KEY = "hailmap"
Arrays = dict[str, np.ndarray]


class Contents(NamedTuple):
    version: int
    sha256: str
    manifest: Any
    """A tree of dicts, JSON values and arrays."""


def write(path: str | os.PathLike[str], version: int, manifest: dict[str, Any]) -> None:
    """Store a tree of dicts, JSON values and arrays."""
    text, arrays = _packed(manifest)
    header = {"version": version, "sha256": _checksum(text, arrays), "manifest": text}
    with replacing(path) as file:
        file.write(serialise(arrays, {KEY: json.dumps(header)}))


def read(path: str | os.PathLike[str]) -> Contents:
    """Read what `write` stored, and check that it is whole."""
    Path(path).open("rb").close()  # for a plainer message than safetensors gives
    with safe_open(os.fspath(path), "numpy") as file:
        header = json.loads(file.metadata()[KEY])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if header["sha256"] != _checksum(header["manifest"], arrays):
        raise ValueError("its checksum does not match")

    def with_array(node: dict[str, Any]) -> Any:
        is_reference = list(node) == ["array"] and str(node["array"]) in arrays
        return arrays[node["array"]] if is_reference else node

    manifest = json.loads(header["manifest"], object_hook=with_array)
    return Contents(header["version"], header["sha256"], manifest)


def checksum(manifest: dict[str, Any]) -> str:
    """The SHA-256 that `write` would store."""
    return _checksum(*_packed(manifest))


def _packed(manifest: dict[str, Any]) -> tuple[str, Arrays]:
    """The tree as JSON, in which `{"array": name}` stands for each array, and those arrays."""
    arrays: Arrays = {}

    def without_arrays(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[name] = np.ascontiguousarray(node)
            return {"array": name}
        if isinstance(node, dict):
            return {key: without_arrays(value, f"{name}.{key}") for key, value in node.items()}
        return node

    return json.dumps(without_arrays(manifest, "model")), arrays


def _checksum(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
