"""Section 5 of the paper, rerun on any data, beside a protocol that splits by time."""

from typing import Any

import numpy as np

from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import as_table
from hailmap.evaluation.manifest import manifest
from hailmap.evaluation.paper.methods import BASELINES, BUILT_IN, EXPERIMENTS
from hailmap.evaluation.paper.runner import Runner
from hailmap.evaluation.paper.sections import sections
from hailmap.evaluation.report import Report
from hailmap.features.city import City
from hailmap.geo.generated_city import is_generated
from hailmap.learning.build import read_city
from hailmap.models.registry import SCORERS, scorer_named
from hailmap.models.user_scorers import import_methods
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Evaluating
from hailmap.signatures import on_source_and_pois

MIN_TRIPS = 500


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
    holdout = _holdout(city, settings.cut)
    runner = Runner(city, holdout, settings)
    found = runner.run(plan, progress)
    rows = [row for of_method in found.values() for row in of_method]
    if not rows:
        raise InputError("These experiments need traces, or exact trips with driver IDs.")
    results = as_table(rows)
    record = manifest(source, pois, settings) | _data(city, holdout)
    record["without_figures"] = sorted({method for (_, method), some in found.items() if not some})
    record["tuned"] = runner.tuned()
    page = sections(results, record)
    return Report("The paper's experiments", results, page, record, runner.query_tables())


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
    """The cut in time, or None if the data has no searches after it."""
    if city.activity.searches.is_empty():
        return None
    one_day = not cut and len(city.activity.full_days) == 1
    holdout = Holdout.of_one_day(city) if one_day else Holdout.of(city, cut)
    return holdout if holdout.searches.height and holdout.earlier.activity.trips.height else None


def _data(city: City, holdout: Holdout | None) -> dict[str, Any]:
    """What the manifest and the page say about the data."""
    pickups = city.task.pickups
    lat, lon = float(np.median(pickups.lat)), float(np.median(pickups.lon))
    return {
        "generated": is_generated(lat, lon),
        "first_day": str(np.datetime64(int(pickups.day.min()), "D")),
        "last_day": str(np.datetime64(int(pickups.day.max()), "D")),
        "rows": city.activity.tally.summary(),
        "trips": len(pickups),
        "cut": holdout.cut_date if holdout else None,
        "protocol": holdout.protocol if holdout else None,
        "queries": holdout.searches.height if holdout else 0,
    }
