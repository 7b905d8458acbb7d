"""Our protocol: one cut in time, and the rank of the next real pick-up among all areas in reach."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.evaluation.holdout import Holdout, without_feed
from hailmap.evaluation.intervals import mean_over_periods
from hailmap.features.task import ANYONE
from hailmap.geo.slots import is_day_off
from hailmap.models.metrics import hit, ndcg, ranks, reciprocal_rank
from hailmap.models.scorer import Rows, Scorer
from hailmap.planning.candidates import Surroundings
from hailmap.reading.parse.positions import position
from hailmap.settings import DEMAND_RADIUS_M

METRICS: dict[str, Callable[[Ints], Floats]] = {
    "hit@1": partial(hit, top=1),
    "hit@10": partial(hit, top=10),
    "ndcg@10": partial(ndcg, top=10),
    "mrr": reciprocal_rank,
}
"""Each query's gain from its rank."""


def true_ranks(scorer: Scorer, holdout: Holdout, feed: bool = True) -> Ints:
    """The rank of the area where each later search ended. 0 if it is out of reach, or new."""
    city, queries = holdout.earlier, holdout.queries
    rng = np.random.default_rng(0)
    true_area = city.areas.at(*position(holdout.searches, "end_"))
    slot = city.activity.clock.slot(queries.time)
    situation = holdout.situation if feed else without_feed(holdout.situation)
    rank = np.zeros(len(true_area), int)
    surroundings = Surroundings(city.areas, city.task.counts() > 0)
    for reach, cabs, metres in surroundings.blocks(queries, DEMAND_RADIUS_M):
        area = reach.near[None]
        origin = np.array([[reach.origin]])
        driver, now = holdout.driver_numbers[cabs, None], situation.column(cabs)
        rows = Rows(driver, slot[cabs, None], area, origin, metres, now)
        in_reach = metres <= DEMAND_RADIUS_M
        true = in_reach & (area == true_area[cabs, None])
        rank[cabs] = ranks(scorer.score(rows), true, in_reach, rng)
    return rank


def ranking_results(rank: Ints, holdout: Holdout) -> Iterator[dict[str, Any]]:
    """Result rows for one method's ranks, which are seeds x queries."""
    day_off = is_day_off(holdout.later.clock.slot(holdout.queries.time))
    slices = {
        "all": np.ones_like(day_off),
        "weekdays": ~day_off,
        "weekends": day_off,
        "new drivers": holdout.driver_numbers == ANYONE,
    }
    for name, chosen in slices.items():
        if not chosen.any():
            continue
        for metric, gain in METRICS.items():
            estimate = mean_over_periods(gain(rank[:, chosen]), holdout.periods[chosen])
            yield {"metric": metric, **estimate, "slice": name, "rows": int(chosen.sum())}


def ranking_differences(
    rank: Ints, reference: Ints, name: str, holdout: Holdout
) -> Iterator[dict[str, Any]]:
    """Result rows for a method's lead over the method `name`, paired by query and seed."""
    for metric, gain in METRICS.items():
        estimate = mean_over_periods(gain(rank) - gain(reference), holdout.periods)
        yield {"metric": f"{metric}_vs_{name}", **estimate, "slice": "all", "rows": rank.shape[1]}
