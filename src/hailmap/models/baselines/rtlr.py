"""RTLR, reconstructed: a Gaussian process over groups of places, hours and earlier drop-offs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task, standardised
from hailmap.geo.distance import in_space
from hailmap.geo.slots import SLOTS
from hailmap.models.baselines.counts import counted
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning


@dataclass(frozen=True)
class RTLR:
    expected: Floats

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from sklearn.cluster import KMeans
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import RBF

        where = in_space(task.places.lat, task.places.lon)

        def make(task: Task, groups: int, length: float) -> Any:
            pickups, counts = task.pickups, task.counts()
            groups = min(groups, int(np.count_nonzero(counts)))
            means = KMeans(groups, random_state=settings.seed).fit(
                where[counts > 0], None, counts[counts > 0]
            )
            group, slot = means.predict(where), np.arange(SLOTS)[:, None]
            found = counted(pickups.slot, SLOTS, group[pickups.place], groups)
            ends = np.where(pickups.end_place < 0, -1, group[pickups.end_place])
            dropped = counted(pickups.end_slot, SLOTS, ends, groups)[
                slot[:, 0] // 24 * 24 + (slot[:, 0] - 1) % 24
            ]
            angle = slot * np.pi / 12
            inputs = (
                np.sin(angle),
                np.cos(angle),
                slot // 24,
                np.log1p(dropped),
                np.log1p(found.mean(0)),
            )
            columns = np.stack(np.broadcast_arrays(*inputs, *means.cluster_centers_.T), -1)
            columns = standardised(columns.reshape(SLOTS * groups, -1))
            process = GaussianProcessRegressor(
                RBF(length), alpha=0.05, optimizer=None, normalize_y=True
            )
            smooth = process.fit(columns, np.log1p(found).ravel()).predict(columns)
            share = (counts + 0.1) / np.bincount(group, counts + 0.1)[group]
            expected = np.expm1(smooth.clip(0.01)).reshape(SLOTS, groups)[:, group] * share
            return cls(expected.astype(np.float32))

        return tuned(task, make, groups=(20, 50), length=(1, 0.5, 2))

    def score(self, rows: Rows) -> Floats:
        return self.expected[rows.slot, rows.place]
