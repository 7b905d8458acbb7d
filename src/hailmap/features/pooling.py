"""Estimating a ratio by slot and area, borrowing from neighbours where the data is thin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from hailmap.arrays import Floats
from hailmap.geo.distance import in_space
from hailmap.geo.slots import SLOT_WEIGHTS

NEAR_M, NEAR_AREAS = 300, 13
WIDE_M, WIDE_AREAS = 800, 69

Stages = tuple[tuple[str, str], ...]
SHARP: Stages = (
    ("always", "wide"),
    ("always", "own"),
    ("similar", "wide"),
    ("adjacent", "near"),
    ("similar", "own"),
    ("slot", "own"),
)
SMOOTH: Stages = (
    ("always", "wide"),
    ("always", "near"),
    ("similar", "wide"),
    ("adjacent", "near"),
    ("slot", "near"),
)


@dataclass(frozen=True)
class Pools:
    """Gaussian weights between areas."""

    spaces: dict[str, Any]

    @classmethod
    def of(cls, lat: Floats, lon: Floats) -> "Pools":
        where, count = in_space(lat, lon), len(lat)
        metres, other = KDTree(where).query(where, range(1, min(WIDE_AREAS, count) + 1))

        def kernel(width_m: float, most: int) -> Any:
            weight = np.exp(-0.5 * (metres[:, :most] / width_m) ** 2)
            starts = np.arange(count + 1) * weight.shape[1]
            return csr_array((weight.ravel(), other[:, :most].ravel(), starts), (count, count))

        return cls({"near": kernel(NEAR_M, NEAR_AREAS), "wide": kernel(WIDE_M, WIDE_AREAS)})

    def pooled(self, table: Floats, time: str, space: str) -> Floats:
        table = SLOT_WEIGHTS[time] @ table
        return table if space == "own" else (self.spaces[space] @ table.T).T

    def ratio(
        self, top: Floats, bottom: Floats, prior: float, stages: Stages
    ) -> tuple[Floats, list[Floats]]:
        """Start from each slot's ratio for the city, and correct it from coarse to fine.

        Each stage multiplies by (seen + prior) / (expected + prior), a Gamma-Poisson posterior
        mean. Also returns the logs of every stage's factor and evidence, as features.
        """
        overall = (top.sum() + 1e-9) / (bottom.sum() + 1e-9)
        by_slot = (top.sum(1) + prior) / (bottom.sum(1) + prior / overall)
        ratio = np.broadcast_to(by_slot[:, None], top.shape)
        features = [np.log(ratio / overall)]
        for time, space in stages:
            expected = self.pooled(bottom * ratio, time, space)
            factor = (self.pooled(top, time, space) + prior) / (expected + prior)
            ratio = ratio * factor
            features += [np.log(factor), np.log1p(expected)]
        return ratio, [np.broadcast_to(feature, top.shape) for feature in features]
