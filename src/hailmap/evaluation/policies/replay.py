"""Does the advice pay? Every policy before the three judges."""

import os
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
from joblib import Parallel, delayed

from hailmap.advice.model import Model, load
from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import as_table
from hailmap.evaluation.manifest import manifest
from hailmap.evaluation.policies import baselines, figures
from hailmap.evaluation.policies.arena import VALIDATION_ADOPTION_PCT, Arena
from hailmap.evaluation.policies.figures import Row
from hailmap.evaluation.policies.market import Market
from hailmap.evaluation.policies.methods import ADVICE, ALONE, EARNINGS, HABIT, LABELS, TABLE
from hailmap.evaluation.policies.sections import sections
from hailmap.evaluation.policies.user_policies import check_policies
from hailmap.evaluation.report import Report
from hailmap.features.activity import Detail
from hailmap.features.city import City
from hailmap.learning.build import fit, read_city
from hailmap.models.user_scorers import import_methods
from hailmap.planning.policy import Policy
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Replaying
from hailmap.signatures import on_replay

ADOPTIONS_PCT = (5, 30, 100)
SHIFT_ADOPTIONS_PCT = (5, 30)
HERDING_ADOPTION_PCT = 30
"""Advice without spreading is replayed only here, to show what spreading is for."""
VALIDATION_SHARE = 0.3
PARALLEL_SEARCHES = 20_000
"""With fewer, starting processes takes longer than it saves."""
Job = Callable[[], pl.DataFrame | list[Row]]
"""A run of the market, which gives its searches, or the other two judges, which give rows."""


@on_replay(Replaying)
def replay(
    source: Input,
    pois: Input | None = None,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    policies: Mapping[str, Policy] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Report:
    """Judge on held-out days whether advice pays: hailmap's, its rivals', and your own.

    Args:
        source: Traces, or trips with driver IDs.
        pois: Points of interest, for the model that is built.
        model: A model or its file, to judge in place of one built from the earlier days.
        policies: Policies of your own, by the names that the results give them.
        progress: Called as the work goes on.

    Returns:
        A report, whose `tables["searches"]` has a row for each search, policy and adoption.
    """
    settings = Replaying.of(options)
    import_methods(settings, options)
    own = dict(policies or {})
    check_policies(own)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if model and settings.context is not None:
        model = model.with_context(settings.context)
    city = read_city(source, pois, settings, progress, Detail.PATHS)
    holdout = _split(city, model, settings)
    arena = Arena.of(holdout, settings.tariff)
    model = model or fit(holdout.earlier, settings, progress)
    _check_model(model, arena)
    for policy in own.values():
        getattr(policy, "start", lambda _: None)(model)

    in_parallel = Parallel(
        -1 if len(arena.later) > PARALLEL_SEARCHES else 1, return_as="generator", max_nbytes=None
    )
    real_cab, table = _validated(holdout.earlier, settings, in_parallel)
    arena = arena.with_real_cab(real_cab)
    built_in = _built_in(model, holdout.earlier, arena, table)
    markets = _markets(arena, settings)
    # A user's policy stays in this process, as it may hold what cannot be sent to another.
    sent, kept = (list(_jobs(arena, markets, each, settings)) for each in (built_in, own))
    elsewhere = in_parallel(delayed(job)() for job in sent)
    runs: list[pl.DataFrame] = []
    rows: list[Row] = []
    for done, result in enumerate(chain((job() for job in kept), elsewhere), 1):
        if isinstance(result, pl.DataFrame):
            runs.append(result)
        else:
            rows += result
        progress("Judging", done, len(sent) + len(kept))

    rows += figures.of_queues(arena, holdout.later.searches, model)
    outcomes = pl.concat(runs)
    results = as_table([*figures.of_market(arena, outcomes), *rows])
    facts = _facts(holdout, arena, model, settings) | {"own": list(own), "table": table}
    record = manifest(source, pois, settings) | facts
    tables = {"searches": figures.searches_table(arena, outcomes)}
    return Report("Does the advice pay?", results, sections(results, facts), record, tables)


def _split(city: City, model: Model | None, settings: Replaying) -> Holdout:
    """Split by days, or one day by cab. A given model must not have seen the judged side."""
    if model is None:
        return Holdout.of_days_or_cabs(city, settings.cut, settings.seed)
    unseen = date.fromisoformat(model.facts["last_pickup"][:10]) + timedelta(days=1)
    holdout = Holdout.of_days_or_cabs(city, settings.cut, settings.seed)
    if holdout.cut_date < str(unseen):
        raise InputError(
            f"The model learned from days up to {unseen - timedelta(days=1)}, and would be judged "
            f"from {holdout.cut_date}. Give later traces with --cut {unseen}, or drop --model."
        )
    return holdout


def _check_model(model: Model, arena: Arena) -> None:
    if not model.waits:
        raise InputError("The model knows no waits, as its data showed too few searches.")
    if (model.areas.at(*arena.plane.degrees(arena.later.end)) >= 0).mean() < 0.5:
        raise InputError("Most pick-ups lie outside the model's areas. Give this city's model.")


def _validated(
    city: City, settings: Replaying, in_parallel: Parallel
) -> tuple[float, dict[str, Any]]:
    """Choose on the validation days: the market's `real_cab`, and the rate table's settings."""
    try:
        validation = Holdout.of_days_or_cabs(city, None, settings.seed, VALIDATION_SHARE)
        arena = Arena.of(validation)
    except InputError:
        return 1, baselines.TABLE_CHOICES[0]  # Too little data to choose on.
    real_cab = arena.faithful_real_cab(settings.seed)
    market = arena.with_real_cab(real_cab).market(VALIDATION_ADOPTION_PCT, settings.seed)
    tables = (
        baselines.rate_table(validation.earlier, arena.pace.by_slot, **choice)
        for choice in baselines.TABLE_CHOICES
    )
    runs = in_parallel(delayed(market.run)(arena.driving(table), feed=False) for table in tables)
    minutes = [run["search_min"].to_numpy().sum() for run in runs]
    return real_cab, baselines.TABLE_CHOICES[minutes.index(min(minutes))]


def without_stands(model: Model) -> Model:
    """A copy of a model that sends no cab to a stand, since the market has no queues."""
    open_areas = model.advisable.copy()
    open_areas[model.waits.stands.area if model.waits else []] = False
    return replace(model, advisable=open_areas)


def _built_in(model: Model, city: City, arena: Arena, table: dict[str, Any]) -> dict[str, Any]:
    """hailmap's policies and their rivals, slowest first. None stands for `habit`."""
    model = without_stands(model)
    return {
        ADVICE: model.policy(spread=True),
        ALONE: model.policy(spread=False),
        EARNINGS: model.policy(goal="earnings", spread=True),
        HABIT: None,
        TABLE: baselines.rate_table(city, arena.pace.by_slot, **table),
        "busiest": baselines.busiest(city, arena.pace.by_slot),
        "random": baselines.random_cruise(city, arena.pace.by_slot),
        "stay": baselines.Stay(),
    }


def _markets(arena: Arena, settings: Replaying) -> dict[tuple[int, int], Market]:
    """By adoption and draw. The lowest adoption has few cabs, so it is drawn for each seed."""
    draws = [(ADOPTIONS_PCT[0], draw) for draw in range(settings.seeds)]
    draws += [(adoption, 0) for adoption in ADOPTIONS_PCT[1:]]
    return {(pct, draw): arena.market(pct, settings.seed, draw) for pct, draw in reversed(draws)}


def _jobs(
    arena: Arena,
    markets: dict[tuple[int, int], Market],
    policies: Mapping[str, Policy | None],
    settings: Replaying,
) -> Iterator[Job]:
    for method, policy in policies.items():
        own = method not in LABELS
        # The rivals never look at the fleet state, so feeding it would only take time.
        feed = settings.feed and (own or method in (ADVICE, EARNINGS))
        for (adoption_pct, draw), market in markets.items():
            run = partial(_run, arena, market, method, policy, adoption_pct, draw, feed)
            if method != EARNINGS and (method != ALONE or adoption_pct == HERDING_ADOPTION_PCT):
                yield partial(run, whole_shifts=False)
            earns = own or method in (HABIT, ADVICE, EARNINGS)
            if earns and adoption_pct in SHIFT_ADOPTIONS_PCT and not draw:
                yield partial(run, whole_shifts=True)
        if policy and method not in (ADVICE, EARNINGS):
            # One cab alone gets the default advice without spreading.
            yield partial(figures.of_one_cab, arena, ADVICE if method == ALONE else method, policy)


def _run(
    arena: Arena,
    market: Market,
    method: str,
    policy: Policy | None,
    adoption_pct: int,
    draw: int,
    feed: bool,
    whole_shifts: bool,
) -> pl.DataFrame:
    if isinstance(policy, baselines.AmongTheBest):
        policy = deepcopy(policy)  # Its lots start afresh, in this process as in any other.
    outcome = market.run(arena.driving(policy, draw), feed, whole_shifts)
    about = {"adoption_pct": adoption_pct, "draw": draw, "whole_shifts": whole_shifts}
    return outcome.with_columns(policy=pl.lit(method), **about)


def _facts(holdout: Holdout, arena: Arena, model: Model, settings: Replaying) -> dict[str, Any]:
    weights = arena.weights
    return {
        "model": model.id,
        "generated": model.facts.get("generated", False),
        "cut": holdout.cut_date,
        "split_by_cab": holdout.by_cab,
        "cabs": len(set(arena.later.driver)),
        "searches": int(arena.replaceable.sum()),
        "searches_left_out": holdout.later.searches.height - int(arena.replaceable.sum()),
        "tracked": holdout.later.tracked,
        "feed": settings.feed,
        "takings": model.map_info.basis,
        "weights": {
            f"{m:.0f}": round(w, 4)
            for m, w in zip(weights.metres, weights.of(weights.metres), strict=True)
        },
        "nobody_weight": round(weights.nobody, 4),
        "real_cab_factor": weights.real_cab,
        "pace_kmh": round(float(arena.pace.by_slot.mean()) * 60 / 1000, 1),
        "rows": holdout.later.tally.summary(),
    }
