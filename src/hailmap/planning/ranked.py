"""The result of planning: each cab's best areas, with their figures."""

from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.planning.wait_search import ask_again_min


class RankedAreas(NamedTuple):
    """Arrays of cabs x ranks, best first. Where there is no area, -1 and NaN."""

    area: Ints
    score: Floats
    wait_min: Floats
    wait_low_min: Floats
    wait_high_min: Floats
    drive_min: Floats
    corners: Ints
    """Cabs x ranks x corners: the areas at which the route turns, filled with -1."""

    @classmethod
    def empty(cls, cabs: int, top: int, corners: int) -> "RankedAreas":
        """No area for any cab."""
        score, wait, low, high, drive = np.full((5, cabs, top), np.nan)
        turns = np.full((cabs, top, corners), -1, np.int32)
        return cls(np.full((cabs, top), -1), score, wait, low, high, drive, turns)

    @property
    def ask_again_min(self) -> Floats:
        """For each cab, in whole minutes. The longest where no wait is known."""
        return ask_again_min(self.wait_min[:, 0])

    def fill(self, rows: Ints, part: "RankedAreas") -> None:
        """Copy the result for some cabs into their rows."""
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values
