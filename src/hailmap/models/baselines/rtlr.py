"""RTLR, reconstructed: a Gaussian process over groups of places, hours and earlier drop-offs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.task import Task, standardised
from hailmap.geo.distance import in_space
from hailmap.geo.slots import SLOTS, hour_angle, is_day_off, previous_slot, slot_sums
from hailmap.models.baselines.counts import share_of_group
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning

NOISE = 0.05


@dataclass(frozen=True)
class RTLR:
    expected: Floats
    """Slots x places: a group's smoothed pick-ups, shared out among its places."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from sklearn.cluster import KMeans
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import RBF

        where = in_space(task.places.lat, task.places.lon)

        def make(task: Task, groups: int, length: float) -> Any:
            pickups, counts = task.pickups, task.counts()
            groups = min(groups, int(np.count_nonzero(counts)))
            k_means = KMeans(groups, random_state=settings.seed)
            k_means.fit(where[counts > 0], sample_weight=counts[counts > 0])
            group = k_means.predict(where)

            # Slots x groups, or what broadcasts to that.
            slot = np.arange(SLOTS)[:, None]
            picked_up = slot_sums(pickups.slot, group[pickups.place], groups)
            ended = pickups.end_place >= 0
            dropped_off = slot_sums(
                pickups.end_slot[ended], group[pickups.end_place[ended]], groups
            )
            features = np.broadcast_arrays(
                np.sin(hour_angle(slot)),
                np.cos(hour_angle(slot)),
                is_day_off(slot),
                np.log1p(dropped_off[previous_slot(slot[:, 0])]),
                np.log1p(picked_up.mean(0)),
                *k_means.cluster_centers_.T,
            )
            columns = standardised(np.stack(features, -1).reshape(SLOTS * groups, -1))
            observed = np.log1p(picked_up).ravel()
            process = GaussianProcessRegressor(RBF(length), alpha=NOISE, optimizer=None)
            process.fit(columns, observed - observed.mean())
            # At its own inputs, the mean is K a = y - noise x a, which saves making K again.
            smooth = observed - NOISE * process.alpha_
            by_group = np.expm1(smooth.clip(0.01)).reshape(SLOTS, groups)
            expected = by_group[:, group] * share_of_group(task, group)
            return cls(expected.astype(np.float32))

        return tuned(task, make, groups=(20, 50, 80), length=(0.5, 0.1, 0.25))

    def score(self, rows: Rows) -> Floats:
        return self.expected[rows.slot, rows.place]
