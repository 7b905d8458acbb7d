"""Choosing a scorer's settings on the last days of its training data."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import product
from typing import Any, TypeVar

import numpy as np

from hailmap.features.task import Task
from hailmap.geo.distance import distance_m
from hailmap.models.metrics import ndcg, ranks
from hailmap.models.scorer import Rows, Scorer
from hailmap.settings import DEMAND_RADIUS_M

S = TypeVar("S", bound=Scorer)
VALIDATION_ROWS = 6_000_000
"""Pick-ups are sampled so that pick-ups x candidate places stays under this."""
_chosen: ContextVar[dict[str, Any]] = ContextVar("chosen")


@contextmanager
def tuned_values() -> Iterator[dict[str, Any]]:
    """Collect the values that `tuned` chooses in this block. Of one name, the last is kept."""
    token = _chosen.set({})
    try:
        yield _chosen.get()
    finally:
        _chosen.reset(token)


def tuned(task: Task, make: Callable[..., S], **grid: Sequence[Any]) -> S:
    """Search a grid of settings for the best NDCG on the later days, and refit it on all days.

    Args:
        task: What to learn from. If it is too small to split, the first choice is taken.
        make: Fits a scorer, as `make(task, **choice)`.
        **grid: The values to try for each of `make`'s keywords. A tie goes to the earlier one.
    """
    earlier, later = task.split()
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    best = choices[0]
    if len(earlier.pickups) and len(later.pickups):
        mean_ndcg = validator(later)
        best = max(choices, key=lambda choice: mean_ndcg(make(earlier, **choice)))
    _chosen.get({}).update(best)
    return make(task, **best)


def validator(task: Task) -> Callable[[Scorer], float]:
    """Make a function that gives a scorer's mean NDCG on a fixed sample of the task's pick-ups.

    Each is ranked among the places of its group that have pick-ups. Where the data shows
    searches, only the places in reach of the cab count.
    """
    places, pickups = task.places, task.pickups
    has_searches = (pickups.origin >= 0).any()
    if has_searches:
        pickups = pickups.where(pickups.origin >= 0)
    members = places.members(np.flatnonzero(task.counts()))
    shuffled = np.random.default_rng(0).permutation(len(pickups))
    pickups = pickups.where(shuffled[: VALIDATION_ROWS // members.shape[1]])

    # From here on, arrays are pick-ups x candidates.
    place = members[places.group[pickups.place]]
    metres = np.zeros(place.shape)
    if has_searches:
        cab = pickups.from_lat[:, None], pickups.from_lon[:, None]
        metres = distance_m(*cab, places.lat[place], places.lon[place])
    in_reach = (place >= 0) & (metres <= DEMAND_RADIUS_M)

    # Move the candidates in reach to the front, and drop the columns that then hold none.
    columns = np.argsort(~in_reach, kind="stable")[:, : in_reach.sum(1).max()]
    place = np.take_along_axis(place, columns, 1)
    metres = np.take_along_axis(metres, columns, 1)
    in_reach = np.take_along_axis(in_reach, columns, 1)

    origin = np.maximum(pickups.origin[:, None], 0)
    driver, slot = pickups.driver[:, None], pickups.slot[:, None]
    rows = Rows(driver, slot, place, origin, metres, task.situation(pickups))
    true = in_reach & (place == pickups.place[:, None])

    def mean_ndcg(scorer: Scorer) -> float:
        rank = ranks(scorer.score(rows), true, in_reach, np.random.default_rng(0))
        return float(ndcg(rank).mean())

    return mean_ndcg
