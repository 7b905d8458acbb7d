"""The forecast of street demand on held-out days, beside a pooled table and boosted trees.

    python benchmarks/forecast.py TRACES [CUT] [POIS]

It prints the Poisson deviance for each pick-up, over every hour of the later days and every area
that had a pick-up before. Lower is better. All tuning is on the last of the earlier days.
"""

import sys
from itertools import product

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from hailmap.evaluation.holdout import Holdout
from hailmap.features.exposure import exposure
from hailmap.features.pooling import Pools
from hailmap.features.task import is_later
from hailmap.geo.slots import KIND_OF_WEEK_HOUR, SLOT_OF_WEEK_HOUR, SLOT_SUMS, hour_of
from hailmap.learning.build import read_city
from hailmap.learning.forecast import History, deviance
from hailmap.learning.forecast_network import network_forecast
from hailmap.progress import silent
from hailmap.settings import Settings

TREE_CHOICES = list(product((15, 63), (100, 1000)))
"""Leaves in a tree, and rows in a leaf. The number of trees is chosen along the way."""
MAX_TREES = 300


def main(traces, cut=None, pois=None):
    holdout = Holdout.of(read_city(traces, pois, Settings(), silent), cut)
    city = holdout.earlier
    pools = Pools.of(*city.areas.centres)
    past, later = (
        History(exposure(side, city.areas), pools) for side in (city.activity, holdout.later)
    )
    days, smoothing = past.rows.days, past.chosen_smoothing()
    pooled = past.pooled(past.rows.fares, days, smoothing)
    fares, hours = past.observed(days)
    by_slot = (SLOT_SUMS @ fares + 0.01) / np.maximum(SLOT_SUMS @ hours, 1)[:, None]
    forecasts = {
        "counts by slot": by_slot[SLOT_OF_WEEK_HOUR],
        "pooled table, without the day of the week": pooled.an_hour / pooled.week_factor,
        "pooled table": pooled.an_hour,
        "boosted trees": boosted(past, smoothing, city.task.attributes()[:, 3:]),
        "STC_DeepFM": network_forecast(past, smoothing, city.task, Settings(), silent),
    }
    seen, hours = later.observed(later.rows.days)
    known = pooled.seen > 0
    for name, an_hour in forecasts.items():
        print(f"{name:44} {deviance(seen[:, known], (an_hour * hours[:, None])[:, known]):.4f}")


def boosted(history, smoothing, attributes):
    """Trees that correct the pooled table from the network's inputs, cross-fitted alike."""

    def described(days):
        pooled = history.pooled(history.rows.fares, days, smoothing)
        hour, area = np.nonzero(np.broadcast_to(pooled.seen, pooled.an_hour.shape))
        slot = SLOT_OF_WEEK_HOUR[hour]
        counts = [table[slot, area] for table in pooled.features]
        own = [pooled.week_factor[hour, area], pooled.seen[area], attributes[area]]
        features = np.column_stack([hour_of(slot), KIND_OF_WEEK_HOUR[hour], *counts, *own])
        return pooled.an_hour, hour, area, features

    def examples(known, held):
        an_hour, hour, area, features = described(known)
        fares, _ = history.observed(held)
        expected = (an_hour * (fares.sum(1) / an_hour.sum(1))[:, None])[hour, area]
        used = expected > 0
        return features[used], fares[hour, area][used] / expected[used], expected[used]

    def fitted(days, leaves, rows, trees):
        fold = np.arange(len(days)) % 5
        parts = (examples(days[fold != n], days[fold == n]) for n in set(fold))
        model = HistGradientBoostingRegressor(
            "poisson", learning_rate=0.03, max_iter=trees, max_leaf_nodes=leaves,
            min_samples_leaf=rows, early_stopping=False,
        )  # fmt: skip
        return model.fit(*map(np.concatenate, zip(*parts, strict=True)))

    days = history.rows.days
    later = is_later(days, days)
    features, ratio, expected = examples(days[~later], days[later])
    errors = {
        (*choice, trees): deviance(ratio * expected, factor * expected)
        for choice in TREE_CHOICES
        for trees, factor in enumerate(
            fitted(days[~later], *choice, MAX_TREES).staged_predict(features), 1
        )
    }
    an_hour, hour, area, features = described(days)
    forecast = an_hour.copy()
    forecast[hour, area] *= fitted(days, *min(errors, key=errors.get)).predict(features)
    return forecast * (an_hour.sum(1) / forecast.sum(1))[:, None]


if __name__ == "__main__":
    main(*sys.argv[1:])
