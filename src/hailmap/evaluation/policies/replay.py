"""Does the advice pay? Two judges and a replay of the held-out days, for every adviser."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from hailmap.advice.model import Model
from hailmap.arrays import Floats
from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import as_table, ratio
from hailmap.evaluation.manifest import manifest
from hailmap.evaluation.policies.baselines import Adviser, advisers, targets
from hailmap.evaluation.policies.judges import Judges
from hailmap.evaluation.policies.market import STEP_S, Market, market
from hailmap.evaluation.policies.sections import sections
from hailmap.evaluation.policies.simulation import Policy, simulate
from hailmap.evaluation.report import Report
from hailmap.features.activity import Detail
from hailmap.fleet.queries import Queries
from hailmap.geo.clock import HOUR_S
from hailmap.geo.slots import SLOTS
from hailmap.learning.build import fit, read_city
from hailmap.planning.assignment import crowding
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Judging
from hailmap.signatures import on_source_and_pois

ADOPTIONS = (1, 10, 50, 100)
CALLS_M = (300, 600, 1000, 1500, 2500, 5000)
CLOSE_ENOUGH = 0.05
SPREAD_OPTIONS = 40
MIN_SEARCHES = 200
Row = dict[str, Any]


@on_source_and_pois(Judging)
def replay(
    source: Input, pois: Input | None = None, *, progress: Progress = silent, **options: Any
) -> Report:
    """Build on earlier days and judge on later ones. The options are those of `Judging`."""
    settings = Judging.of(options)
    holdout = Holdout.of(read_city(source, pois, settings, progress, Detail.PATHS), settings.cut)
    validation = Holdout.of(holdout.earlier)
    sides = (holdout.searches, validation.searches, validation.earlier.activity.searches)
    if min(side.height for side in sides) < MIN_SEARCHES:
        raise InputError(
            f"A replay needs {MIN_SEARCHES} searches in each of three spells of days: to learn, "
            "to tune and to judge. Give more days of traces, or of trips with driver IDs."
        )
    model = fit(holdout.earlier, settings, progress)
    assert model.waits
    progress("Judging", 0, 1)
    rivals = advisers(model, holdout.earlier, validation, settings.seed)
    rows = list(judged(model, rivals, holdout))
    call_m = _calibrated(market(validation, model.areas, settings.tariff), settings.seed)
    progress("Judging", 1, 1)
    rows += _replayed(model, rivals, holdout, call_m, settings, progress)
    facts = {
        "cut": holdout.cut_date,
        "searches": holdout.searches.height,
        "takings": model.map_info.basis,
        "tracked": model.waits.tracked,
        "call_m": call_m,
        "seeds": settings.seeds,
    }
    results = as_table(rows)
    record = manifest(source, pois, settings) | facts
    return Report("Does the advice pay?", results, sections(results, facts), record)


def judged(model: Model, rivals: dict[str, Adviser], holdout: Holdout) -> Iterator[Row]:
    judges, queries = Judges(holdout), holdout.queries
    by_day = partial(np.bincount, model.clock.day(queries.time) - holdout.cut)
    count, real = by_day(), by_day(judges.real_min)

    def row(experiment: str, method: str, metric: str, *sums: Any) -> Row:
        return {"experiment": experiment, "method": method, "metric": metric, **ratio(*sums)}

    yield row("held-out rates", "drivers", "search_min", real, count)
    for name, adviser in rivals.items():
        lat, lon, promised = targets(model, adviser, queries)
        expected, known = by_day(judges.expected_min(lat, lon)), np.isfinite(promised)
        yield row("held-out rates", name, "search_min", expected, count)
        yield row("held-out rates", name, "change_pct", expected, real, 100, -100)
        if known.any():
            promises = by_day(np.nan_to_num(promised)), by_day(known)
            yield row("held-out rates", name, "promised_min", *promises)
        # A straight line between trips points at the next fare, so only tracks can judge this.
        if holdout.later.tracked:
            own, peers = map(by_day, judges.followers(lat, lon))
            yield row("followers", name, "change_pct", own, peers, 100, -100)


def _calibrated(earlier: Market, seed: int) -> float:
    """The shortest call radius at which unadvised cabs search as long as real ones did."""
    for call_m in CALLS_M:
        fares, vacant_min, *_ = simulate(earlier, None, 0, call_m, seed).sum((0, 1))
        if vacant_min < fares * earlier.real_search_min * (1 + CLOSE_ENOUGH):
            break
    return call_m


def _policy(model: Model, adviser: Adviser, city: Market, spread: bool) -> Policy:
    """Ask once from every area where a cab can be, in the middle of every slot."""
    origins = np.union1d(city.fares["end_area"], city.shifts["area"])
    origins = np.union1d(origins, np.flatnonzero(model.advisable))
    slots, first = np.unique(city.slot, return_index=True)
    time = city.start_s + first * STEP_S
    time += HOUR_S // 2 - model.clock.local(time) % HOUR_S
    when, origin = (x.ravel() for x in np.meshgrid(np.arange(len(slots)), origins))
    lats, lons = model.areas.centres
    top = SPREAD_OPTIONS if spread else 1
    options = adviser(Queries(lats[origin], lons[origin], time[when], 0 * origin), top)

    def table(values: Any) -> Any:
        whole = np.full((SLOTS, len(lats), top), -1, values.dtype)
        whole[slots[when], origin] = values
        return whole

    step = table(crowding(options, slots[when], model.waits, "wait")[1]) if spread else None
    return Policy(table(options.area), table(options.cost), step)


def _replayed(
    model: Model,
    rivals: dict[str, Adviser],
    holdout: Holdout,
    call_m: float,
    settings: Judging,
    progress: Progress,
) -> Iterator[Row]:
    city = market(holdout, model.areas, settings.tariff)
    passengers = np.bincount(city.day[city.fares["step"]], minlength=city.day[-1] + 1)

    def rows(name: str, policy: Policy | None, adoption: int) -> Iterator[Row]:
        runs = [
            simulate(city, policy, adoption / 100, call_m, seed) for seed in settings.seed_range
        ]
        totals: Floats = np.mean(runs, 0)
        fares, vacant_min, occupied_min, empty_m, takings = totals[:, int(adoption > 0)].T
        figures = {
            "search_min": ratio(vacant_min, fares),
            "empty_km": ratio(empty_m, fares, 1 / 1000),
            "takings_an_hour": ratio(takings, vacant_min + occupied_min, 60),
            "served_pct": ratio(totals[..., 0].sum(1), passengers, 100),
        }
        for metric, figure in figures.items():
            about = {"method": name, "metric": metric, "adoption_pct": adoption}
            yield {"experiment": "replay", **about, **figure}

    real = {"method": "drivers", "metric": "search_min", "value": city.real_search_min}
    yield {"experiment": "replay check", **real}
    yield from rows("drivers", None, 0)
    rivals = rivals | {"spread": rivals["wait"]}
    for done, (name, adoption) in enumerate(product(rivals, ADOPTIONS), 1):
        if adoption == ADOPTIONS[0]:
            policy = _policy(model, rivals[name], city, name == "spread")
        yield from rows(name, policy, adoption)
        progress("Replaying", done, len(rivals) * len(ADOPTIONS))
