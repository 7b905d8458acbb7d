"""Simple baselines, which any method should have to beat."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task
from hailmap.geo.slots import SLOT_WEIGHTS
from hailmap.models.baselines.counts import Preferences, by_driver, by_slot, profile
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning

DECAYS = {"near_m": (300, 15, 50, 150, 600, 1500), "power": (2, 0.5, 1, 1.5, 3, 4)}
"""The distance decays that tuning tries."""


@dataclass(frozen=True)
class Constant:
    """Every place alike."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        return cls()

    def score(self, rows: Rows) -> Floats:
        return np.ones(rows.place.shape)


@dataclass(frozen=True)
class Nearest(Constant):
    """The nearer, the better."""

    def score(self, rows: Rows) -> Floats:
        return 1 / (1 + rows.metres)


@dataclass(frozen=True)
class Busiest:
    """The most pick-ups in the slot, smoothed over adjacent hours and the whole day."""

    counts: Floats

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        def make(task: Task, adjacent: float, always: float) -> Any:
            blend = (1 - adjacent) * SLOT_WEIGHTS["slot"] + adjacent * SLOT_WEIGHTS["adjacent"]
            return cls(((blend + always) @ by_slot(task)).astype(np.float32))

        always = (0.01, 0.0003, 0.003, 0.03, 0.1, 0.3, 1)
        return tuned(task, make, adjacent=(0.25, 0, 0.6, 1), always=always)

    def score(self, rows: Rows) -> Floats:
        return self.counts[rows.slot, rows.place]


@dataclass(frozen=True)
class BusiestNearby:
    """`Busiest` x (1 + metres / near_m) ** -power."""

    busiest: Busiest
    near_m: float
    power: float

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        busiest = cache(lambda task: Busiest.fit(task, settings, progress))

        def make(task: Task, near_m: float, power: float) -> Any:
            return cls(busiest(task), near_m, power)

        return tuned(task, make, **DECAYS)

    def score(self, rows: Rows) -> Floats:
        return self.busiest.score(rows) * (1 + rows.metres / self.near_m) ** -self.power


@dataclass(frozen=True)
class History(Preferences):
    """The driver's own pick-ups, shrunk towards everyone's."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        def make(task: Task, prior: float, timed: int) -> Any:
            everyone = task.counts() / len(task.pickups)
            return cls(
                by_driver(task) + (prior * everyone).astype(np.float32), profile(task) ** timed
            )

        return tuned(task, make, prior=(100, 1, 1000, 3000, 10_000, 100_000), timed=(1, 0))
