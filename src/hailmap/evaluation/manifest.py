"""What is needed to repeat a run: its inputs, settings and library versions."""

import hashlib
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from hailmap.config import INPUT_FILES, PATHS
from hailmap.reading.formats.database import database_name, split_databases
from hailmap.reading.formats.sources import Input, find_files
from hailmap.settings import Extraction, Judging

LIBRARIES = ("hailmap", "jax", "numpy", "optax", "polars", "scipy")


def manifest(source: Input, pois: Input | None, settings: Extraction) -> dict[str, Any]:
    """Describe a run. It names no folder or host, and so holds no password."""
    values = asdict(settings)
    del values["master"]
    context = values.pop("context", None)
    urls, others = split_databases(source)
    databases = [{"database": database_name(url).rpartition("/")[2]} for url in urls]
    return {
        "inputs": [_fingerprint(one) for one in find_files(others)] + databases,
        "pois": [] if pois is None else [_fingerprint(one) for one in find_files(pois)],
        "context": [] if context is None else [_fingerprint(one) for one in find_files(context)],
        "other_files": {
            key: [_fingerprint(one) for one in find_files(values[key])]
            for key in INPUT_FILES
            if values.get(key)
        },
        "settings": values | {key: Path(values[key]).name for key in PATHS if values.get(key)},
        "seeds": list(settings.seed_range) if isinstance(settings, Judging) else [],
        "versions": {"python": platform.python_version(), **{n: version(n) for n in LIBRARIES}},
    }


def _fingerprint(source: Path | pl.LazyFrame) -> dict[str, Any]:
    """A folder's name would tell readers about the machine, so only the file's is kept."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            return {"name": source.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
    rows, digest = 0, hashlib.sha256()
    for chunk in source.collect_batches():
        rows += chunk.height
        digest.update(chunk.hash_rows().to_numpy().tobytes())
    return {"rows": rows, "sha256": digest.hexdigest()}
