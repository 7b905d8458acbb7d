"""The ways between areas, and the areas around each."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.areas import Areas
from hailmap.geo.distance import in_space

REACHES = 3
"""Beyond this many reaches, a cab's weight is about 1 % and is dropped."""
MAX_NEIGHBOURS = 120
"""Bounds time and memory with very small areas, whose cabs then reach less far."""


@dataclass(frozen=True)
class Roads:
    """A graph of areas in compressed rows: area a's roads are rows first[a] to first[a + 1]."""

    first: Ints
    to: Ints
    minutes: Floats
    pace: Floats
    """By slot: real minutes for each minute on the graph."""
    min_a_m: float
    """The usual minutes for a metre as the crow flies."""


@dataclass(frozen=True)
class Neighbours:
    """For each area, those near it, itself included. In compressed rows, like `Roads`."""

    first: Ints
    area: Ints
    weight: Floats

    @classmethod
    def of(cls, areas: Areas, roads: Roads, reach_m: float) -> "Neighbours":
        """Weigh each pair by exp(-(metres / reach_m)^2 / 2), if a road nearby joins the two."""
        # Only here, as answering should not wait for SciPy.
        from scipy.sparse import csr_array, eye_array
        from scipy.spatial import KDTree

        where, shape = in_space(*areas.centres), (len(areas), len(areas))
        nearest = range(1, MAX_NEIGHBOURS + 1)
        metres, area = KDTree(where).query(where, nearest, distance_upper_bound=REACHES * reach_m)
        near = np.isfinite(metres)
        weight = np.exp(-0.5 * (metres[near] / reach_m) ** 2)
        weights = csr_array((weight, area[near], np.append(0, near.sum(1).cumsum())), shape)
        # Spread along the roads without leaving each area's surroundings: not across a river.
        road = csr_array((np.ones(len(roads.to), bool), roads.to, roads.first), shape)
        joined, before = eye_array(len(areas), dtype=bool, format="csr"), 0
        while joined.nnz > before:
            before = joined.nnz
            joined = (joined + joined @ road).multiply(weights > 0)
        kept = weights.multiply(joined).tocsr().sorted_indices()
        first, area = kept.indptr.astype(np.int32), kept.indices.astype(np.int32)
        return cls(first, area, kept.data.astype(np.float32))

    def sums(self, values: Floats) -> Floats:
        """For each area, the weighted sum of a value of the areas near it."""
        return self.totals(self.weight * values[self.area])

    def spread(self, values: Floats | Ints) -> Floats:
        """Add each area's value to the areas near it, by weight. Quick where most are 0."""
        source = np.flatnonzero(values)
        count = self.first[source + 1] - self.first[source]
        row = rows_of(self.first, source)
        sums = np.bincount(
            self.area[row], self.weight[row] * values[source].repeat(count), len(values)
        )
        return sums.astype(float, copy=False)

    def totals(self, of_pair: Floats) -> Floats:
        """For each area, the plain sum of a value of each of its rows."""
        return np.add.reduceat(of_pair, self.first[:-1], dtype=float)


def rows_of(first: Ints, areas: Ints) -> Ints:
    """All rows of some areas, in a table where each area's rows begin at `first`."""
    stop = first[areas + 1]
    count = stop - first[areas]
    rows = (stop - count.cumsum()).repeat(count)
    return rows + np.arange(len(rows))
