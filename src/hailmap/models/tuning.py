"""Choosing a method's settings on the last days of its training data."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, TypeVar

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.distance import distance_m
from hailmap.models.scorer import Rows, Scorer
from hailmap.settings import Asking

S = TypeVar("S", bound=Scorer)
TRIAL_ROWS = 6_000_000


def tuned(task: Task, make: Callable[..., S], **grid: Sequence[Any]) -> S:
    """Try `make(earlier, **choice)` for every choice in the grid; build the best on all days."""
    earlier, later = task.split()
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    if not len(earlier.pickups) or not len(later.pickups):
        return make(task, **choices[0])
    judge = trial(later)
    return make(task, **max(choices, key=lambda choice: judge(make(earlier, **choice))))


def trial(task: Task) -> Callable[[Scorer], float]:
    """A scorer's NDCG for some of a task's pick-ups, among the places in reach of each."""
    rng, places, pickups = np.random.default_rng(0), task.places, task.pickups
    placed = pickups.origin >= 0
    pickups = pickups.where(placed) if placed.any() else pickups
    busy = np.flatnonzero(task.counts())
    members = task.places.members(busy)
    pickups = pickups.where(rng.permutation(len(pickups))[: TRIAL_ROWS // members.shape[1]])
    place = members[places.group[pickups.place]]
    metres = np.zeros(place.shape)
    if placed.any():
        cab = pickups.from_lat[:, None], pickups.from_lon[:, None]
        metres = distance_m(*cab, places.lat[place], places.lon[place])
    reach = (place >= 0) & (metres <= Asking.radius_m)
    nearest = (
        np.arange(len(place))[:, None],
        np.argsort(~reach, kind="stable")[:, : reach.sum(1).max()],
    )
    place, metres, reach = place[nearest], metres[nearest], reach[nearest]
    origin = np.maximum(pickups.origin[:, None], 0)
    rows = Rows(pickups.driver[:, None], pickups.slot[:, None], place, origin, metres)
    true = reach & (place == pickups.place[:, None])

    def judge(scorer: Scorer) -> float:
        rank = ranks(scorer.score(rows), true, reach, np.random.default_rng(0))
        return float(np.where(rank > 0, 1 / np.log2(np.maximum(rank, 1) + 1), 0).mean())

    return judge


def ranks(score: Floats, true: Bools, reach: Bools, rng: np.random.Generator) -> Ints:
    """The rank of each row's true column from 1, or 0 if it has none. Ties fall by lot."""
    score = np.where(reach, score, -1)
    own = np.where(true, score, -np.inf).max(1, keepdims=True, initial=-np.inf)
    tied = (rng.random(len(own)) * (score == own).sum(1)).astype(int)
    return np.where(true.any(1), 1 + (score > own).sum(1) + tied, 0)
