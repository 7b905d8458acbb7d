"""The result of planning: each cab's best areas, with their figures."""

from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints


class RankedAreas(NamedTuple):
    """Arrays of cabs x ranks, best first. Where there is no area, -1 and NaN."""

    area: Ints
    score: Floats
    wait_min: Floats
    wait_low_min: Floats
    wait_high_min: Floats
    drive_min: Floats

    @classmethod
    def empty(cls, cabs: int, top: int) -> "RankedAreas":
        """No area for any cab."""
        figures = (np.full((cabs, top), np.nan) for _ in cls._fields[1:])
        return cls(np.full((cabs, top), -1), *figures)

    def fill(self, rows: Ints, part: "RankedAreas") -> None:
        """Copy the result for some cabs into their rows."""
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values
