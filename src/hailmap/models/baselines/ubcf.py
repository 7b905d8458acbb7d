"""UBCF, reconstructed: the counts of the most similar drivers, with popular places damped."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hailmap.features.task import ANYONE, Task
from hailmap.models.baselines.counts import Preferences, by_driver, profile
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning

BLOCK_DRIVERS = 1000


@dataclass(frozen=True)
class UBCF(Preferences):
    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        def make(task: Task, neighbours: int, damping: float, timed: int) -> Any:
            counts = by_driver(task)
            vectors = np.log1p(counts) / np.log(2 + task.counts(), dtype=np.float32) ** damping
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
            liking = np.empty_like(counts)
            kept = min(neighbours, task.drivers)
            for first in range(0, task.drivers, BLOCK_DRIVERS):
                block = slice(first, first + BLOCK_DRIVERS)
                similar = vectors[block] @ vectors.T
                similar[similar < np.partition(similar, -kept)[:, -kept, None]] = 0
                liking[block] = similar @ counts
            liking[ANYONE] = 0
            return cls(liking + 1e-3 * counts[ANYONE], profile(task) ** timed)

        return tuned(task, make, neighbours=(50, 10, 200, 1000), damping=(1, 0), timed=(1, 0))
