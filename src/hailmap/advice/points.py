"""The online stage: ranking the points inside the recommended areas."""

from dataclasses import dataclass, replace

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.situation import Situation
from hailmap.geo.areas import Areas
from hailmap.models.scorer import Rows, Scorer

BLOCK_ROWS = 16_000
"""Areas scored at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Points:
    """The places where pick-ups gather, and the scorer that ranks them."""

    lat: Floats
    lon: Floats
    of_area: Ints
    """Areas x points, busiest first, filled with -1."""
    scorer: Scorer | None
    """None where there are no points."""

    @classmethod
    def none(cls, areas: int) -> "Points":
        """No point in any of so many areas."""
        return cls(np.zeros(0), np.zeros(0), np.full((areas, 1), -1, np.int32), None)

    def ranked(
        self, driver: Ints, slot: Ints, area: Ints, situation: Situation | None = None
    ) -> Ints:
        """The points of each area, best first, filled with -1. Area -1 has none.

        `area` has one entry, or a row of them, for each cab of the other arguments.
        """
        shape, each = area.shape, area.size // max(len(area), 1)
        area, situation = area.ravel(), situation and situation.at_points(self.lat, self.lon)
        ranked = np.where(area[:, None] < 0, -1, self.of_area[area])
        with_choice = np.flatnonzero((ranked >= 0).sum(1) > 1)
        for first in range(0, len(with_choice), BLOCK_ROWS):
            assert self.scorer
            block = with_choice[first : first + BLOCK_ROWS]
            points = ranked[block]
            scored = np.maximum(points, 0)
            metres = np.zeros((1, 1))
            cab = block // each
            now = situation and situation.column(cab)
            rows = Rows(driver[cab, None], slot[cab, None], scored, scored[:, :1], metres, now)
            cost = np.where(points < 0, np.inf, -self.scorer.score(rows))
            ranked[block] = points[np.arange(len(points))[:, None], cost.argsort(kind="stable")]
        return ranked.reshape(*shape, ranked.shape[1])

    def position(self, point: Ints, area: Ints, areas: Areas) -> tuple[Floats, Floats]:
        """Each point's position. For point -1 its area's centre, and for area -1 NaN."""
        lat, lon = (np.where(area < 0, np.nan, degrees[area]) for degrees in areas.centres)
        known = point >= 0
        lat[known] = self.lat[point[known]]
        lon[known] = self.lon[point[known]]
        return lat, lon

    def without(self, removed: Bools) -> "Points":
        """The same, with some points taken off their areas' lists."""
        kept = np.append(~removed, False)[self.of_area]
        kept_first = np.argsort(~kept, kind="stable")
        of_area = np.take_along_axis(np.where(kept, self.of_area, -1), kept_first, axis=1)
        return replace(self, of_area=of_area)

    def with_entrances(self, area: Ints, lat: Floats, lon: Floats) -> "Points":
        """The same, with each of some areas' points replaced by one entrance."""
        of_area = self.of_area.copy()
        of_area[area] = -1
        of_area[area, 0] = len(self.lat) + np.arange(len(area))
        return Points(np.append(self.lat, lat), np.append(self.lon, lon), of_area, self.scorer)
