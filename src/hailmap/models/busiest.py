"""The plain rival: the places with the most pick-ups in the slot."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task
from hailmap.geo.clock import SLOTS
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning


@dataclass(frozen=True)
class Busiest:
    counts: Floats

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        counts = np.zeros((SLOTS, len(task.places)), np.float32)
        np.add.at(counts, (task.pickups.slot, task.pickups.place), 1)
        # All-day shares sum to one, so they only break ties.
        return cls(counts + task.counts() / len(task.pickups))

    def score(self, rows: Rows) -> Floats:
        return self.counts[rows.slot, rows.place]
