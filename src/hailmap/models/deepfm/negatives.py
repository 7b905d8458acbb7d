"""Drawing the places that a pick-up is compared with."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints

FLATTENING = 0.75
"""Rivals are drawn by popularity to this power: mostly hard cases, but every place sometimes."""
TICKETS = 4
"""For an item of its group's usual weight."""


@dataclass(frozen=True)
class NegativeSampler:
    """Weighted draws within groups, in constant time, from a table of tickets."""

    tickets: Ints
    first: Ints
    size: Ints
    log_chance: Floats
    """Of each item, up to a constant of its group."""

    @classmethod
    def of(cls, group: Ints, weights: Floats) -> "NegativeSampler":
        """`group` is sorted."""
        flat = weights**FLATTENING
        usual = np.bincount(group, flat) / np.maximum(np.bincount(group), 1)
        shares = np.ceil(TICKETS * flat / usual[group]).astype(np.int32)
        size = np.bincount(group, shares).astype(np.int64)
        tickets = np.repeat(np.arange(len(group), dtype=np.int32), shares)
        return cls(tickets, np.cumsum(size) - size, size, np.log(shares, dtype=np.float32))

    def draw(self, group: Ints, count: int, rng: np.random.Generator) -> Ints:
        ticket = (rng.random((len(group), count)) * self.size[group, None]).astype(np.int64)
        return self.tickets[self.first[group, None] + ticket]
