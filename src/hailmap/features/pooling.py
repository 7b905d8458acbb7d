"""Estimating a ratio by slot and area, borrowing from neighbours where the data is thin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from hailmap.arrays import Floats
from hailmap.geo.distance import in_space
from hailmap.geo.slots import SLOT_WEIGHTS

NEAR_M, WIDE_M = 300, 800
"""The widths of the two Gaussian kernels, for areas no further apart than `NEAR_M`."""
NEAR_AREAS, WIDE_AREAS = 13, 69
"""How many areas `NEAR_M` apart lie within about two widths of each kernel."""
REMOTE = 4
"""An area this many times further from the next than is usual is remote, rather than large."""
MAX_WEIGHTS = 10_000_000
"""Bounds the memory for very many small areas, whose pools then reach less far."""

Stages = tuple[tuple[str, str], ...]
"""The hours (a key of `SLOT_WEIGHTS`) and the areas (own, near or wide) that each stage pools."""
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
    """`near` and `wide`: sparse matrices, areas x areas. An area's own weight is 1."""

    @classmethod
    def of(cls, lat: Floats, lon: Floats) -> "Pools":
        """Weigh the areas with these centres by exp(-(metres / width)^2 / 2).

        Small areas keep the widths in metres, and so have more neighbours. Around large areas
        the widths grow with the spacing, since no neighbour would be in reach otherwise.
        """
        where, count = in_space(lat, lon), len(lat)
        tree = KDTree(where)
        spacing_m = tree.query(where, [min(2, count)])[0]
        usual_m = max(float(np.median(spacing_m)), 1)
        stretch = np.maximum(np.minimum(spacing_m, REMOTE * usual_m) / NEAR_M, 1)
        density = max(round((NEAR_M / usual_m) ** 2), 1)
        most = min(WIDE_AREAS * density, max(MAX_WEIGHTS // count, WIDE_AREAS), count)
        metres, other = tree.query(where, range(1, most + 1))

        def kernel(width_m: float, areas: int) -> Any:
            nearest = slice(areas * density)
            weight = np.exp(-0.5 * (metres[:, nearest] / (width_m * stretch)) ** 2)
            starts = np.arange(count + 1) * weight.shape[1]
            return csr_array((weight.ravel(), other[:, nearest].ravel(), starts), (count, count))

        return cls({"near": kernel(NEAR_M, NEAR_AREAS), "wide": kernel(WIDE_M, WIDE_AREAS)})

    def pooled(self, table: Floats, time: str, space: str) -> Floats:
        """Sum a table of slots x areas over like hours and over neighbours, by their weights."""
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
