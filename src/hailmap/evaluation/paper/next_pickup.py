"""Our protocol: one cut in time, and the rank of the next real pick-up among all areas in reach."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.intervals import ratio
from hailmap.features.city import position
from hailmap.features.task import ANYONE
from hailmap.models.scorer import Rows, Scorer
from hailmap.models.tuning import ranks
from hailmap.planning.candidates import Surroundings
from hailmap.settings import Asking


def _within(top: float, gain: Callable[[Ints], Any]) -> Callable[[Ints], Floats]:
    return lambda rank: np.where((rank > 0) & (rank <= top), gain(np.maximum(rank, 1)), 0.0)


METRICS = {
    "hit@1": _within(1, np.ones_like),
    "hit@10": _within(10, np.ones_like),
    "ndcg@10": _within(10, lambda rank: 1 / np.log2(rank + 1)),
    "mrr": _within(np.inf, lambda rank: 1 / rank),
}
"""Each query's gain from its rank. Rank 0, out of reach or in a new area, is a miss."""


def true_ranks(scorer: Scorer, holdout: Holdout) -> Ints:
    city, queries, rng = holdout.earlier, holdout.queries, np.random.default_rng(0)
    true, slot = (
        city.areas.at(*position(holdout.searches, "end_")),
        city.activity.clock.slot(queries.time),
    )
    rank = np.zeros(len(true), int)
    around = Surroundings(city.areas, city.task.counts() > 0)
    for reach, cabs, _, metres in around.blocks(queries, Asking.radius_m):
        within, near, origin = (
            metres <= Asking.radius_m,
            reach.near[None],
            np.array([[reach.origin]]),
        )
        score = scorer.score(
            Rows(queries.driver[cabs, None], slot[cabs, None], near, origin, metres)
        )
        rank[cabs] = ranks(score, within & (near == true[cabs, None]), within, rng)
    return rank


def foretold(scorers: Sequence[Scorer], holdout: Holdout) -> Iterator[dict[str, Any]]:
    """Result rows for one method, fitted with several seeds."""
    queries, clock = holdout.queries, holdout.later.clock
    by_day = partial(np.bincount, clock.day(queries.time) - holdout.cut)
    resting = clock.slot(queries.time) >= 24
    slices = {
        "all": resting | True,
        "weekdays": ~resting,
        "weekends": resting,
        "new drivers": queries.driver == ANYONE,
    }
    found = [true_ranks(scorer, holdout) for scorer in scorers]
    for name, chosen in slices.items():
        for metric, gain in METRICS.items() if chosen.any() else ():
            sums = np.array([by_day(gain(rank) * chosen) for rank in found])
            yield {
                "metric": metric,
                **ratio(sums, by_day(chosen)),
                "slice": name,
                "rows": int(chosen.sum()),
            }
