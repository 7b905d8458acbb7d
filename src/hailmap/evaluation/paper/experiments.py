"""Section 5 of the paper, rerun on any data, beside a protocol that splits by time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import polars as pl

from hailmap.advice.model import Model
from hailmap.advice.points import Points
from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import as_table, over_seeds
from hailmap.evaluation.manifest import manifest
from hailmap.evaluation.paper import point_accuracy as pipeline
from hailmap.evaluation.paper.next_pickup import foretold
from hailmap.evaluation.paper.random_split import Triples
from hailmap.evaluation.paper.sections import sections
from hailmap.evaluation.report import Report
from hailmap.features.city import City
from hailmap.learning.build import assembled, fit_demand, fit_points, read_city
from hailmap.models.checks import fitted, needs_a_cab
from hailmap.models.registry import SCORERS, scorer_named
from hailmap.models.scorer import Scorer
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Evaluating
from hailmap.signatures import on_source_and_pois

PAPER = "STC_DeepFM"
RIVALS = ("constant", "nearest", "busiest", "history", "busiest_decay")
LISTED = {
    "contexts": (*RIVALS, "DG", "DGT", "DGA", "DGTA"),
    "methods": (*RIVALS, "UBCF", "ATLA", "RTLR", "GeoLFM", "FM", "STC_DeepFM", "demand"),
    "points": ("constant", "history", "Top-k", "IBCF", "Top-k+IBCF", "FM"),
    "cells": (PAPER,),
}
NEED_A_CAB = ("nearest", "busiest_decay", "demand")
MIN_TRIPS = 500
Row = dict[str, Any]


@on_source_and_pois(Evaluating)
def evaluate(
    source: Input, pois: Input | None = None, *, progress: Progress = silent, **options: Any
) -> Report:
    """Run the paper's experiments. The options are those of `Evaluating`."""
    settings = Evaluating.of(options)
    plan = _plan(settings)
    city = read_city(source, pois, settings, progress)
    if city.activity.trips.height < MIN_TRIPS:
        raise InputError(f"An evaluation needs {MIN_TRIPS} trips or more. Give more data.")
    bench, rows, measured = _Bench(city, settings), [], set()
    for done, (experiment, method) in enumerate(plan, 1):
        run = {"points": bench.points, "cells": bench.cells}.get(experiment, bench.areas)
        found = [{"experiment": experiment, "method": method, **row} for row in run(method)]
        rows += found
        measured |= {(experiment, method)} if found else set()
        progress("Evaluating", done, len(plan))
    if not rows:
        raise InputError(
            "These experiments need several days of traces, or of trips with driver IDs."
        )
    results = as_table(rows)
    record = manifest(source, pois, settings) | bench.facts()
    record["without_figures"] = list(dict.fromkeys(m for e, m in plan if (e, m) not in measured))
    return Report("The paper's experiments", results, sections(results, record), record)


def _plan(settings: Evaluating) -> list[tuple[str, str]]:
    """A registered method that no experiment lists is compared on areas and on points."""
    chosen = settings.experiments
    if unknown := set(chosen) - LISTED.keys():
        raise InputError(f"Unknown experiment {min(unknown)!r}: give some of {', '.join(LISTED)}.")
    wanted = settings.methods or SCORERS
    added = [
        name
        for name in wanted
        if scorer_named(name) and not any(name in x for x in LISTED.values())
    ]
    listed = LISTED | {name: (*LISTED[name], *added) for name in ("methods", "points")}
    plan = [(name, method) for name in chosen for method in listed[name] if method in wanted]
    if settings.methods and (unused := set(wanted) - {method for _, method in plan}):
        homes = [name for name, methods in listed.items() if min(unused) in methods]
        raise InputError(f"{min(unused)} needs one of these experiments: {', '.join(homes)}.")
    if "methods" in chosen and all(method in RIVALS for name, method in plan if name == "contexts"):
        return [step for step in plan if step[0] != "contexts"]
    return plan


class _Bench:
    """The splits and fitted methods that experiments share."""

    def __init__(self, city: City, settings: Evaluating) -> None:
        self.seeded = [replace(settings, seed=seed) for seed in settings.seed_range]
        self.triples = cache(lambda seed: Triples.of(city.task, seed))
        self.scored: Callable[[type[Scorer], bool], list[Row]] = cache(self._scored)
        self.models: Callable[[], list[Model]] = cache(self._models)
        self.holdout: Holdout | None = None
        days = city.task.pickups.day
        if city.activity.searches.height and (settings.cut or days.min() < days.max()):
            holdout = Holdout.of(city, settings.cut)
            self.holdout = holdout if holdout.searches.height else None

    def facts(self) -> dict[str, Any]:
        return {"cut": self.holdout and self.holdout.cut_date}

    def areas(self, method: str) -> list[Row]:
        kind, settings = SCORERS[method], self.seeded[0]
        if any(method in names for names in LISTED.values()):
            return self.scored(kind, method in NEED_A_CAB)
        task = self.triples(settings.seed).known
        return self.scored(kind, needs_a_cab(fitted(kind, task, settings), task))

    def _scored(self, kind: type[Scorer], with_cab: bool) -> list[Row]:
        rows = []
        if not with_cab:
            runs = [row for s in self.seeded for row in self.triples(s.seed).results(kind, s)]
            rows += over_seeds(pl.DataFrame(runs))
        if self.holdout:
            found = [fitted(kind, self.holdout.earlier.task, s) for s in self.seeded]
            rows += [{"protocol": "later days", **row} for row in foretold(found, self.holdout)]
        return rows

    def _models(self) -> list[Model]:
        assert self.holdout
        city = self.holdout.earlier
        none, papers = Points.none(len(city.areas)), (replace(s, method=PAPER) for s in self.seeded)
        return [assembled(city, s, fit_demand(city, s), none) for s in papers]

    def points(self, method: str) -> Iterator[Row]:
        if self.holdout and self.holdout.earlier.has_points:
            city = self.holdout.earlier
            models = [
                replace(model, points=fit_points(city, replace(s, point_method=method)))
                for model, s in zip(self.models(), self.seeded, strict=True)
            ]
            for row in pipeline.measured(models, self.holdout):
                yield {"protocol": "later days", "slice": "all", **row}

    def cells(self, method: str) -> Iterator[Row]:
        for cell_m in (
            (*pipeline.CELLS_M, pipeline.FINE_M)
            if self.holdout and self.holdout.earlier.has_points
            else ()
        ):
            assert self.holdout
            holdout, fine = pipeline.regridded(self.holdout, cell_m), cell_m == pipeline.FINE_M
            city = holdout.earlier
            stops = (
                Points.none(len(city.areas)) if fine else fit_points(city, s) for s in self.seeded
            )
            models = [
                assembled(city, s, fit_demand(city, replace(s, method=method)), x)
                for x, s in zip(stops, self.seeded, strict=True)
            ]
            label = f"{cell_m} m grid alone" if fine else f"{cell_m} m areas, then points"
            for row in pipeline.measured(
                models, holdout, pipeline.POINTS if fine else pipeline.AREAS
            ):
                yield {"method": label, "protocol": "later days", "slice": "all", **row}
