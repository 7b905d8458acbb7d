"""What is needed to repeat a run: its inputs, settings and library versions."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from hailmap.ingest.sources import Input
from hailmap.settings import Judging

LIBRARIES = ("hailmap", "jax", "numpy", "optax", "polars", "scipy")


def manifest(source: Input, pois: Input | None, settings: Judging) -> dict[str, Any]:
    return {
        "settings": asdict(settings),
        "seeds": list(settings.seed_range),
        "versions": {"python": platform.python_version(), **{n: version(n) for n in LIBRARIES}},
    }
