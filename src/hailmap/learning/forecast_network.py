"""STC_DeepFM as a forecaster: where an hour's pick-ups fall, learned with a Poisson loss.

A network that reads an area's own counts learns to trust luck. So the pooled table is its offset,
and every count feature comes from other days than the label does: the network learns how far such
counts hold on a new day, and what the area's attributes and the day of the week add.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.slots import KIND_OF_WEEK_HOUR, SLOT_OF_WEEK_HOUR, WEEK_HOURS, hour_of
from hailmap.learning.forecast import MIN_DAYS, History, Pooled, Smoothing
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.network import Network, field_group
from hailmap.models.deepfm.training import TrainingOptions, train
from hailmap.progress import Progress
from hailmap.settings import Learning

FOLDS = 5
FOLD_ROWS = 100_000
ID_PENALTY = 300
LEARNING_RATE = 0.002
TRIP_ATTRIBUTES = 3
"""An area's first attributes come from its pick-ups, which are the labels here."""


class Cells(NamedTuple):
    """Examples: a row for each (week hour, area) of some held-out days."""

    week_hour: Ints
    area: Ints
    features: Floats
    expected: Floats
    fares: Floats


def network_forecast(
    history: History, smoothing: Smoothing, task: Task, settings: Learning, progress: Progress
) -> Floats:
    """Week hours x areas: pick-ups an hour. With too few days, the pooled table stands alone."""
    days, rng = history.rows.days, np.random.default_rng(settings.seed)
    pooled = history.pooled(history.rows.fares, days, smoothing)
    if len(history.rows.full_days) < MIN_DAYS:
        return pooled.an_hour
    cells, sizes = _examples(history, smoothing, rng)
    if min(sizes) == 0:
        return pooled.an_hour

    slot = SLOT_OF_WEEK_HOUR
    groups = {
        "time": field_group(hour_of(slot), KIND_OF_WEEK_HOUR, slot),
        "place": field_group(
            np.arange(len(task.places)), numbers=task.attributes()[:, TRIP_ATTRIBUTES:]
        ),
        "counts": field_group(numbers=cells.features),
    }

    def training_set(first: int, size: int) -> TrainingSet:
        def draw(chosen: Ints, _: np.random.Generator) -> Examples:
            row = first + chosen[:, None]
            entities = {"time": cells.week_hour[row], "place": cells.area[row], "counts": row}
            return Examples(entities, np.log(cells.expected[row]), cells.fares[row])

        return TrainingSet(groups, size, draw)

    options = TrainingOptions.of(settings, "poisson")
    options = replace(options, learning_rate=LEARNING_RATE, id_penalty=ID_PENALTY)
    before, after, everything = map(training_set, np.cumsum([0, *sizes]), sizes)
    weights = train(before, after, everything, options, progress).weights

    area, forecast = np.flatnonzero(pooled.seen), pooled.an_hour.copy()
    network = Network.of(weights, {name: groups[name] for name in ("time", "place")})
    for week_hour in range(WEEK_HOURS):
        hours = np.full(len(area), week_hour)
        counts = Network.of(
            weights, {"counts": field_group(numbers=_features(pooled, hours, area))}
        )
        rows = {"time": hours, "place": area, "counts": np.arange(len(area))}
        logits = replace(network, codes=network.codes | counts.codes).logits(rows)
        forecast[week_hour, area] *= np.exp(logits)
    return forecast * (pooled.an_hour.sum(1) / forecast.sum(1))[:, None]


def _examples(
    history: History, smoothing: Smoothing, rng: np.random.Generator
) -> tuple[Cells, list[int]]:
    """The cells of the earlier days, the validation days and all days in turn, and their counts."""
    days, later = history.rows.days, history.rows.later
    earlier = _cross_fitted(history, smoothing, days[~later], rng)
    validation = [_cells(history, smoothing, days[~later], days[later], rng)]
    whole = _cross_fitted(history, smoothing, days, rng)
    cells = Cells(*map(np.concatenate, zip(*earlier, *validation, *whole, strict=True)))
    return cells, [sum(len(fold.area) for fold in folds) for folds in (earlier, validation, whole)]


def _cross_fitted(
    history: History, smoothing: Smoothing, days: Ints, rng: np.random.Generator
) -> list[Cells]:
    """Each fold of the days, described by the other folds."""
    fold = np.arange(len(days)) % FOLDS
    return [
        _cells(history, smoothing, days[fold != n], days[fold == n], rng)
        for n in set(fold.tolist())
    ]


def _cells(
    history: History, smoothing: Smoothing, known: Ints, held: Ints, rng: np.random.Generator
) -> Cells:
    """A sample of the `held` days' cells, in the areas that had pick-ups on the `known` days."""
    pooled = history.pooled(history.rows.fares, known, smoothing)
    # Recent days weigh more as labels too, or the network would bring dead hotspots back.
    weight = history.weights(np.union1d(known, held), smoothing)
    weight[known] = 0
    fares = history.rows.week_table(history.rows.fares, weight)
    # The network learns where pick-ups fall, so it is given each hour's true total.
    expected = pooled.an_hour * (fares.sum(1) / pooled.an_hour.sum(1))[:, None]
    cell = np.flatnonzero((expected > 0) & (pooled.seen > 0))
    week_hour, area = np.divmod(rng.permutation(cell)[:FOLD_ROWS].astype(np.int32), fares.shape[1])
    features = _features(pooled, week_hour, area)
    return Cells(week_hour, area, features, expected[week_hour, area], fares[week_hour, area])


def _features(pooled: Pooled, week_hour: Ints, area: Ints) -> Floats:
    """Cells x features. Log factors are near 0 and log counts near 3: both get one scale."""
    stages = [table[SLOT_OF_WEEK_HOUR[week_hour], area] for table in pooled.features]
    factors = [*stages[::2], np.log(pooled.week_factor[week_hour, area])]
    counts = [count / 3 - 1 for count in (*stages[1::2], np.log1p(pooled.seen[area]))]
    return np.stack([*factors, *counts], -1, dtype=np.float32)
