"""hailmap tells a vacant taxi where to go."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hailmap.errors import InputError

if TYPE_CHECKING:
    from hailmap.advice.answers import Advice
    from hailmap.advice.model import Model, load
    from hailmap.advice.score_table import score_table
    from hailmap.evaluation.drift.check import check
    from hailmap.evaluation.paper.experiments import evaluate
    from hailmap.evaluation.policies.replay import replay
    from hailmap.features.prepared_days import prepare
    from hailmap.fleet.queries import Destinations, Queries
    from hailmap.fleet.state import FleetState
    from hailmap.learning.build import build
    from hailmap.maps.page import write_report
    from hailmap.planning.policy import Policy
    from hailmap.service.feed import feed
    from hailmap.service.server import serve
    from hailmap.status import Status
    from hailmap.trial.analyse import analyse_trial
    from hailmap.trial.plan import plan_trial
    from hailmap.trips.extract import extract_trips
    from hailmap.trips.inspection import inspect

__all__ = [
    "Advice",
    "Destinations",
    "FleetState",
    "InputError",
    "Model",
    "Policy",
    "Queries",
    "Status",
    "analyse_trial",
    "build",
    "check",
    "evaluate",
    "extract_trips",
    "feed",
    "inspect",
    "load",
    "plan_trial",
    "prepare",
    "replay",
    "score_table",
    "serve",
    "write_report",
]

# Imported on first use, so that a program that only answers never loads Polars or JAX.
_HOMES = {
    "Advice": "advice.answers",
    "Destinations": "fleet.queries",
    "Queries": "fleet.queries",
    "FleetState": "fleet.state",
    "Status": "status",
    "Policy": "planning.policy",
    "Model": "advice.model",
    "load": "advice.model",
    "build": "learning.build",
    "score_table": "advice.score_table",
    "evaluate": "evaluation.paper.experiments",
    "replay": "evaluation.policies.replay",
    "analyse_trial": "trial.analyse",
    "check": "evaluation.drift.check",
    "feed": "service.feed",
    "inspect": "trips.inspection",
    "plan_trial": "trial.plan",
    "prepare": "features.prepared_days",
    "serve": "service.server",
    "write_report": "maps.page",
    "extract_trips": "trips.extract",
}


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hailmap' has no attribute {name!r}")
        return getattr(import_module(f"hailmap.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
