"""Top-k, IBCF and their combination (section 5.2), reconstructed."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import ANYONE, Task
from hailmap.models.baselines.counts import Preferences, by_driver, profile
from hailmap.models.baselines.simple import Busiest
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning


@dataclass(frozen=True)
class TopK(Busiest):
    """Places by count."""


@dataclass(frozen=True)
class IBCF(Preferences):
    """A driver's places, spread to those like them by the cosine over drivers."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        return tuned(task, cls.of, shrink=(0, 3, 30, 300, 3000), timed=(1, 0))

    @classmethod
    def of(cls, task: Task, shrink: float, timed: int) -> Self:
        counts = by_driver(task)
        unit = counts / (np.linalg.norm(counts, axis=0) + shrink + 1e-9)
        liking = np.linalg.multi_dot([counts, unit.T, unit])
        return cls(liking + 1e-3 * counts[ANYONE], profile(task) ** timed)


@dataclass(frozen=True)
class TopKIBCF:
    """Top-k's list for the slot, in IBCF's order, and then the other places."""

    listed: Floats
    """Slots x places: 1 for the k busiest of each group, and otherwise 0."""
    ibcf: IBCF

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        top_k = cache(lambda task: TopK.fit(task, settings, progress))
        ibcf = cache(lambda task: IBCF.fit(task, settings, progress))

        def make(task: Task, k: int) -> Any:
            counts, group = top_k(task).counts, task.places.group
            order = np.lexsort((-counts, np.broadcast_to(group, counts.shape)))
            rank_in_group = np.argsort(order) - group.searchsorted(group)
            return cls((rank_in_group < k).astype(np.float32), ibcf(task))

        return tuned(task, make, k=(3, 1, 2, 5, 20))

    def score(self, rows: Rows) -> Floats:
        return self.ibcf.score(rows) * (1e-9 + self.listed[rows.slot, rows.place])
