"""The online stage: ranking the points inside the recommended areas."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.models.scorer import Rows, Scorer


@dataclass(frozen=True)
class Points:
    lat: Floats
    lon: Floats
    of_area: Ints
    """Areas x points, filled with -1."""
    scorer: Scorer | None
    """None where there are no points."""

    @classmethod
    def none(cls, areas: int) -> "Points":
        return cls(np.zeros(0), np.zeros(0), np.full((areas, 1), -1, np.int32), None)

    def ranked(self, driver: Ints, slot: Ints, area: Ints) -> Ints:
        """The points of each row's area, best first, filled with -1."""
        points = self.of_area[area]
        if self.scorer is None:
            return points
        score = self.scorer.score(
            Rows(driver[:, None], slot[:, None], points, points[:, :1], np.zeros((1, 1)))
        )
        order = np.argsort(np.where(points < 0, np.inf, -score), kind="stable")
        return points[np.arange(len(points))[:, None], order]
