"""ATLA, reconstructed: DBSCAN zones of pick-ups and drop-offs, chosen among by a Huff model.

Its second layer, a path-size logit, picks routes and does not change the scores of areas.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.distance import in_space
from hailmap.geo.grid import Grid
from hailmap.geo.slots import SLOT_WEIGHTS, slot_sums
from hailmap.models.baselines.counts import share_of_group
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import Learning

SQUARES = Grid(50)
EPS_M = 80
ENTRY_M = 150
"""Part of every cost, so that the cab's own area is not infinitely cheap."""


@dataclass(frozen=True)
class ATLA:
    """score = attraction[slot, place] / (ENTRY_M + metres) ** cost_power."""

    attraction: Floats
    cost_power: float

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        zones = cache(_zones)

        def make(task: Task, core: float, attraction_power: float, cost_power: float) -> Any:
            zone = zones(task, core)
            visits = slot_sums(task.pickups.slot, zone[task.pickups.place], zone.max() + 1)
            visits = SLOT_WEIGHTS["adjacent"] @ visits + 0.01 * visits.sum(0) + 0.01
            attraction = (visits[:, zone] * share_of_group(task, zone)) ** attraction_power
            return cls(attraction.astype(np.float32), cost_power)

        grid = {"attraction_power": (1, 0.5, 0.7, 1.4), "cost_power": (1.5, 0.7, 1, 2)}
        return tuned(task, make, core=(0.005, 0.001, 0.02, 0.1), **grid)

    def score(self, rows: Rows) -> Floats:
        return self.attraction[rows.slot, rows.place] * (ENTRY_M + rows.metres) ** -self.cost_power


def _zones(task: Task, core: float) -> Ints:
    """Each place's zone: the cluster that holds its busiest square, or else one of its own.

    A cluster's core holds at least the share `core` of all pick-ups and drop-offs.
    """
    from sklearn.cluster import DBSCAN

    pickups = task.pickups
    ended = pickups.where(np.isfinite(pickups.end_lat))
    lat, lon = np.r_[pickups.lat, ended.end_lat], np.r_[pickups.lon, ended.end_lon]
    keys, square, weight = np.unique(
        SQUARES.locate(lat, lon), return_inverse=True, return_counts=True
    )
    clusters = DBSCAN(EPS_M, min_samples=max(2, round(core * len(lat))))
    label = clusters.fit_predict(in_space(*SQUARES.centre(keys)), sample_weight=weight)
    square = square[: len(pickups)]
    order = np.lexsort((weight[square], pickups.place))
    busiest = order[np.diff(pickups.place[order], append=-1) != 0]
    zone = np.full(len(task.places), -1)
    zone[pickups.place[busiest]] = label[square[busiest]]
    return np.where(zone < 0, label.max() + 1 + np.arange(len(zone)), zone)
