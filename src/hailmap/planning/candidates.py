"""The areas in reach of cabs, found once for all cabs that start in the same area."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from hailmap.arrays import Bools, Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.geo.areas import Areas
from hailmap.geo.distance import offsets_m

BLOCK_ROWS = 16_000
"""Queries x areas worked on at once: small enough to stay in the processor's cache."""
MARGIN_M = 250
CACHE_BYTES = 2**26
ENTRY_BYTES = 1000
"""What the cache spends on a `Reach` besides its arrays."""


@dataclass(frozen=True, eq=False)
class Reach:
    """The areas around one origin."""

    origin: int
    near: Ints
    """The advisable areas that a cab in the origin might reach."""
    offsets: np.ndarray
    """Of their centres from the origin's, as complex metres."""

    def size_bytes(self) -> int:
        return self.near.nbytes + self.offsets.nbytes + ENTRY_BYTES


def find_reach(areas: Areas, advisable: Bools, origin: int, radius_m: float) -> Reach:
    """The advisable areas within a radius of an origin's centre."""
    lats, lons = areas.centres
    near, _ = areas.within(lats[origin], lons[origin], radius_m)
    near = near[advisable[near]]
    return Reach(origin, near, offsets_m(lats[origin], lons[origin], lats[near], lons[near]))


class Surroundings:
    """Finds the reach of cabs, and keeps that of recent origins, up to `CACHE_BYTES`."""

    def __init__(self, areas: Areas, advisable: Bools) -> None:
        self.areas = areas
        keep = cached(LRUCache(CACHE_BYTES, Reach.size_bytes), lock=Lock())
        # A bound method here would be a cycle, which keeps a replaced model in memory.
        self._reach = keep(partial(find_reach, areas, advisable))

    def blocks(self, queries: Queries, radius_m: float) -> Iterator[tuple[Reach, Ints, Floats]]:
        """Blocks of cabs from one area: their reach, their rows, and the metres to each area."""
        origin, _ = self.areas.nearest(queries.lat, queries.lon, radius_m)
        lats, lons = self.areas.centres
        offset = offsets_m(lats[origin], lons[origin], queries.lat, queries.lon)[:, None]
        margins = (np.abs(offset[:, 0]) // MARGIN_M + 1).astype(int).tolist()
        groups: dict[tuple[int, int], list[int]] = {}
        for row, key in enumerate(zip(origin.tolist(), margins, strict=True)):
            groups.setdefault(key, []).append(row)
        for (start, margin), rows in groups.items():
            if start >= 0 and len((reach := self._reach(start, radius_m + margin * MARGIN_M)).near):
                step = BLOCK_ROWS // len(reach.near) + 1
                for first in range(0, len(rows), step):
                    cabs = np.array(rows[first : first + step])
                    yield reach, cabs, np.abs(reach.offsets - offset[cabs])
