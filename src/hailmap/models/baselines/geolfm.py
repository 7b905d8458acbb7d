"""GeoLFM, reconstructed: driver x place factors, tied to attributes and to neighbouring places."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task
from hailmap.models.baselines.counts import by_driver, profile
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning

SWEEPS = 10
RIDGE = 1.0


@dataclass(frozen=True)
class GeoLFM:
    drivers: Floats
    places: Floats
    timing: Floats

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from hailmap.features.pooling import Pools

        near = Pools.of(task.places.lat, task.places.lon).spaces["near"]

        tables, timing = cache(_tables), cache(profile)

        @cache
        def factors(task: Task, rank: int, geography: float) -> tuple[Floats, Floats]:
            """Alternating least squares, so that log(1 + counts) is near drivers @ places.T.

            `geography` pulls a place's factors towards the mean of two guesses: its
            neighbours' factors, and a linear fit to its attributes.
            """
            (counts, attributes, least_squares), eye = tables(task), np.eye(rank)
            places = np.random.default_rng(settings.seed).normal(0, 0.1, (len(attributes), rank))
            for _ in range(SWEEPS):
                drivers = counts @ places @ np.linalg.inv(places.T @ places + RIDGE * eye)
                by_neighbours = near @ places / near.sum(1)[:, None]
                by_attributes = attributes @ (least_squares @ places)
                prior = (by_neighbours + by_attributes) / 2
                weight = drivers.T @ drivers + (RIDGE + geography) * eye
                places = (counts.T @ drivers + geography * prior) @ np.linalg.inv(weight)
            return drivers.astype(np.float32), places.astype(np.float32)

        def make(task: Task, rank: int, geography: float, timed: int) -> Any:
            return cls(*factors(task, rank, geography), timing(task) ** timed)

        return tuned(task, make, rank=(4, 1, 2, 16), geography=(1, 0, 10), timed=(1, 0))

    def score(self, rows: Rows) -> Floats:
        liking = np.einsum("...k,...k->...", self.drivers[rows.driver], self.places[rows.place])
        return np.expm1(np.maximum(liking, 1e-6)) * self.timing[rows.slot, rows.place]


def _tables(task: Task) -> tuple[Floats, Floats, Floats]:
    """The log counts of drivers x places, the places' attributes, and their pseudo-inverse."""
    attributes = task.attributes()
    return np.log1p(by_driver(task)).astype(float), attributes, np.linalg.pinv(attributes)
