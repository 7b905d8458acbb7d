"""Section 5 of the paper, rerun on any data, beside a protocol that splits by time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import polars as pl

from hailmap.advice.model import Model
from hailmap.advice.points import Points
from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import as_table, over_seeds
from hailmap.evaluation.manifest import manifest
from hailmap.evaluation.paper import point_accuracy
from hailmap.evaluation.paper.next_pickup import ranking_results
from hailmap.evaluation.paper.random_split import Triples
from hailmap.evaluation.paper.sections import sections
from hailmap.evaluation.report import Report
from hailmap.features.city import City
from hailmap.learning.build import assembled, fit_demand, fit_points, read_city
from hailmap.models.checks import fitted, needs_a_cab
from hailmap.models.registry import SCORERS, scorer_named
from hailmap.models.scorer import Scorer
from hailmap.models.user_scorers import import_methods
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Evaluating
from hailmap.signatures import on_source_and_pois

PAPER = "STC_DeepFM"
BASELINES = ("constant", "nearest", "busiest", "history", "busiest_decay")
EXPERIMENTS = {
    "contexts": (*BASELINES, "DG", "DGT", "DGA", "DGTA"),
    "methods": (*BASELINES, "UBCF", "ATLA", "RTLR", "GeoLFM", "FM", "STC_DeepFM", "demand"),
    "points": ("constant", "history", "Top-k", "IBCF", "Top-k+IBCF", "FM", "online_FM"),
    "cells": (PAPER,),
}
"""The methods that each experiment compares."""
BUILT_IN = {method for methods in EXPERIMENTS.values() for method in methods}
NEED_A_CAB = ("nearest", "busiest_decay", "demand")
MIN_TRIPS = 500
Row = dict[str, Any]


@on_source_and_pois(Evaluating)
def evaluate(
    source: Input, pois: Input | None = None, *, progress: Progress = silent, **options: Any
) -> Report:
    """Run the paper's experiments. The options are those of `Evaluating`."""
    settings = Evaluating.of(options)
    import_methods(settings, options)
    plan = _plan(settings)
    city = read_city(source, pois, settings, progress)
    if city.activity.trips.height < MIN_TRIPS:
        raise InputError(f"An evaluation needs {MIN_TRIPS} trips or more. Give more data.")
    runner = _Runner(city, settings)
    rows, without_figures = [], []
    for done, (experiment, method) in enumerate(plan, 1):
        found = runner.run(experiment, method)
        rows += [{"experiment": experiment, "method": method, **row} for row in found]
        if not found and method not in without_figures:
            without_figures.append(method)
        progress("Evaluating", done, len(plan))
    if not rows:
        raise InputError(
            "These experiments need several days of traces, or of trips with driver IDs."
        )
    results = as_table(rows)
    record = manifest(source, pois, settings)
    record["cut"] = runner.holdout.cut_date if runner.holdout else None
    record["without_figures"] = without_figures
    return Report("The paper's experiments", results, sections(results, record), record)


def _plan(settings: Evaluating) -> list[tuple[str, str]]:
    """The (experiment, method) pairs to run."""
    experiments = settings.experiments
    if unknown := set(experiments) - EXPERIMENTS.keys():
        known = ", ".join(EXPERIMENTS)
        raise InputError(f"Unknown experiment {min(unknown)!r}: give some of {known}.")
    wanted = settings.methods or SCORERS
    for method in wanted:
        scorer_named(method)  # Refuses an unknown name.

    # A method of the user's own is compared on areas and on points.
    added = tuple(method for method in wanted if method not in BUILT_IN)
    compared = dict(EXPERIMENTS)
    compared["methods"] += added
    compared["points"] += added
    plan = [(name, method) for name in experiments for method in compared[name] if method in wanted]

    unused = set(wanted) - {method for _, method in plan}
    if settings.methods and unused:
        needed = [name for name, methods in compared.items() if min(unused) in methods]
        raise InputError(f"{min(unused)} needs one of these experiments: {', '.join(needed)}.")

    # With nothing but baselines, `contexts` would only repeat `methods`.
    contexts = {method for name, method in plan if name == "contexts"}
    if "methods" in experiments and contexts <= set(BASELINES):
        return [(name, method) for name, method in plan if name != "contexts"]
    return plan


def _holdout(city: City, cut: str | None) -> Holdout | None:
    """The cut in time, or None if the data has no searches on later days."""
    if city.activity.searches.is_empty() or (not cut and len(city.activity.full_days) == 1):
        return None
    holdout = Holdout.of(city, cut)
    return holdout if holdout.searches.height else None


def _paper_model(city: City, settings: Evaluating) -> Model:
    """A model of STC_DeepFM alone, as yet without points."""
    demand = fit_demand(city, replace(settings, method=PAPER))
    return assembled(city, settings, demand, Points.none(len(city.areas)))


def _with_points(model: Model, city: City, settings: Evaluating) -> Model:
    return assembled(city, settings, model.demand, fit_points(city, settings))


class _Runner:
    """Runs experiments once a seed, and keeps the splits and results that they share."""

    def __init__(self, city: City, settings: Evaluating) -> None:
        self.seeded = [replace(settings, seed=seed) for seed in settings.seed_range]
        self.holdout = _holdout(city, settings.cut)
        self.triples = cache(lambda seed: Triples.of(city.task, seed))
        self.area_results = cache(self._area_results)

    def run(self, experiment: str, method: str) -> list[Row]:
        """The result rows. There are none if the data lacks what the experiment needs."""
        if experiment in ("contexts", "methods"):
            return self.area_results(SCORERS[method], self._needs_a_cab(method))
        if not self.holdout or not self.holdout.earlier.has_points:
            return []
        if experiment == "points":
            rows = self._point_results(self.holdout, method)
        else:
            rows = self._cell_results(self.holdout)
        return [{"protocol": "later days", "slice": "all", **row} for row in rows]

    def _needs_a_cab(self, method: str) -> bool:
        if method in BUILT_IN:
            return method in NEED_A_CAB
        settings = self.seeded[0]
        task = self.triples(settings.seed).known
        return needs_a_cab(fitted(SCORERS[method], task, settings), task)

    def _area_results(self, kind: type[Scorer], with_cab: bool) -> list[Row]:
        """Under the paper's protocol, unless the method needs a cab, and on later days."""
        rows = []
        if not with_cab:
            runs: list[Row] = []
            for settings in self.seeded:
                runs += self.triples(settings.seed).results(kind, settings)
            rows += over_seeds(pl.DataFrame(runs))
        if self.holdout:
            task = self.holdout.earlier.task
            scorers = [fitted(kind, task, settings) for settings in self.seeded]
            for row in ranking_results(scorers, self.holdout):
                rows.append({"protocol": "later days", **row})
        return rows

    @cached_property
    def _area_models(self) -> list[Model]:
        assert self.holdout
        return [_paper_model(self.holdout.earlier, settings) for settings in self.seeded]

    def _point_results(self, holdout: Holdout, method: str) -> Iterator[Row]:
        """The same areas for every method, with their points ranked by this one."""
        models = [
            _with_points(model, holdout.earlier, replace(settings, point_method=method))
            for model, settings in zip(self._area_models, self.seeded, strict=True)
        ]
        return point_accuracy.accuracy_results(models, holdout)

    def _cell_results(self, holdout: Holdout) -> Iterator[Row]:
        """Areas of each size with their points, and then a fine grid with none."""
        for cell_m in point_accuracy.CELLS_M:
            regridded = point_accuracy.regridded(holdout, cell_m)
            city = regridded.earlier
            models = [_with_points(_paper_model(city, s), city, s) for s in self.seeded]
            for row in point_accuracy.accuracy_results(models, regridded):
                yield {"method": f"{cell_m} m areas, then points", **row}

        fine = point_accuracy.regridded(holdout, point_accuracy.FINE_CELL_M)
        models = [_paper_model(fine.earlier, settings) for settings in self.seeded]
        for row in point_accuracy.accuracy_results(models, fine, top=point_accuracy.PLACES):
            yield {"method": f"{point_accuracy.FINE_CELL_M} m grid alone", **row}
