"""hailmap tells a vacant taxi where to go."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hailmap.errors import InputError

if TYPE_CHECKING:
    from hailmap.advice.answers import Advice
    from hailmap.advice.building import build
    from hailmap.advice.model import Model, load
    from hailmap.advice.offline import score_table
    from hailmap.evaluation.experiments import evaluate
    from hailmap.evaluation.replay import replay
    from hailmap.features.inspection import inspect
    from hailmap.features.prepared import prepare
    from hailmap.ingest.trips import extract_trips
    from hailmap.service.page import write_report
    from hailmap.service.server import serve

__all__ = [
    "Advice",
    "InputError",
    "Model",
    "build",
    "evaluate",
    "extract_trips",
    "inspect",
    "load",
    "prepare",
    "replay",
    "score_table",
    "serve",
    "write_report",
]

# Imported on first use, so that a program that only answers never loads Polars or JAX.
_HOMES = {
    "Advice": "advice.answers",
    "Model": "advice.model",
    "load": "advice.model",
    "build": "advice.building",
    "score_table": "advice.offline",
    "evaluate": "evaluation.experiments",
    "replay": "evaluation.replay",
    "inspect": "features.inspection",
    "prepare": "features.prepared",
    "serve": "service.server",
    "write_report": "service.page",
    "extract_trips": "ingest.trips",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hailmap' has no attribute {name!r}")
    return getattr(import_module(f"hailmap.{_HOMES[name]}"), name)
