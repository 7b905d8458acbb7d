"""Negative sampling: drawing the places that a real pick-up is compared with."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints

NEGATIVES = 7
"""Drawn for each pick-up."""
POWER = 0.75
"""Items are drawn by their weight to this power: mostly popular ones, but each sometimes."""
MEAN_COPIES = 4
"""How often the table holds an item of its group's mean weight. Every item is there once."""


@dataclass(frozen=True)
class NegativeSampler:
    """Weighted draws within groups, in constant time, from a table that repeats each item."""

    table: Ints
    group_start: Ints
    group_size: Ints
    """Each group's stretch of the table."""
    log_chance: Floats
    """Of each item, up to a constant of its group."""

    @classmethod
    def of(cls, group: Ints, weights: Floats) -> "NegativeSampler":
        """Both have one entry an item, and `group` is sorted."""
        flattened = weights**POWER
        mean = np.bincount(group, flattened) / np.maximum(np.bincount(group), 1)
        copies = np.ceil(MEAN_COPIES * flattened / mean[group]).astype(np.int32)
        table = np.repeat(np.arange(len(group), dtype=np.int32), copies)
        size = np.bincount(group, copies).astype(np.int64)
        return cls(table, np.cumsum(size) - size, size, np.log(copies, dtype=np.float32))

    def candidates(self, positive: Ints, group: Ints, rng: np.random.Generator) -> Ints:
        """Examples x (1 + NEGATIVES): each positive item, and then negatives from its `group`."""
        uniform = rng.random((len(group), NEGATIVES))
        within = (uniform * self.group_size[group, None]).astype(np.int64)
        return np.column_stack([positive, self.table[self.group_start[group, None] + within]])
