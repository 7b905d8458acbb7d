"""The quickest ways from one area to those around it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints

USUAL_DETOUR = 1.5
"""Nine searches in ten find every target within this, in a third of the time."""
MAX_DETOUR = 4
"""An area is out of reach if the way there takes this many times as long as the radius would."""


class Routes(NamedTuple):
    """A tree of quickest ways. Node 0 is the origin, and is its own parent."""

    area: Ints
    minutes: Floats
    parent: Ints
    jumps: list[Ints]
    """Each node's ancestor 1, 2, 4... steps up."""

    def along(self, values: Floats) -> Floats:
        """Sum a value of each node, 0 at the origin, over the way to each node."""
        for ancestor in self.jumps:
            values = values + values.take(ancestor, axis=0)
        return values


@dataclass(frozen=True)
class Roads:
    """A graph of areas in compressed rows."""

    first: Ints
    to: Ints
    minutes: Floats
    pace: Floats
    """By slot: real minutes for each minute on the graph."""
    min_a_m: float
    """The usual minutes for a metre as the crow flies."""

    def routes(self, origin: int, targets: Ints, radius_m: float) -> tuple[Routes, Ints]:
        """The ways to the targets, and each target's node in them, or -1 if there is no way."""
        from scipy.sparse.csgraph import dijkstra

        radius_min = radius_m * self.min_a_m / self.pace.mean()
        for detour in (USUAL_DETOUR, MAX_DETOUR):
            minutes, before = dijkstra(self._graph, True, origin, True, limit=detour * radius_min)
            if np.isfinite(minutes[targets]).all():
                break
        before[origin] = origin
        used, ends = np.zeros(len(minutes), bool), targets[before[targets] >= 0]
        used[origin] = True
        while len(ends := ends[~used[ends]]):
            used[ends] = True
            ends = before[ends]
        used[origin] = False
        area = np.concatenate([[origin], np.flatnonzero(used)])
        node = np.full(len(minutes), -1)
        node[area] = np.arange(len(area))
        jumps = [node[before[area]]]
        while (further := jumps[-1][jumps[-1]]).any():
            jumps.append(further)
        return Routes(area, minutes[area].astype(np.float32), jumps[0], jumps), node[targets]

    @cached_property
    def usual_edge_min(self) -> float:
        return float(np.median(self.minutes) * self.pace.mean()) if len(self.minutes) else 1.0

    @cached_property
    def _graph(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.minutes, self.to, self.first), (len(self.first) - 1,) * 2)
