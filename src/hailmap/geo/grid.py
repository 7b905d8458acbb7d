"""A metric grid over the whole Earth, so that a cell's ID never depends on the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import DEGREE_M

COLUMN_BITS = 24
BAND_M = 100_000


@dataclass(frozen=True)
class Grid:
    """Rows count north from the South Pole, and columns east from the date line.

    Rows share their columns within bands of 100 km. That keeps cells in line, and square to
    within 1.5 % up to 60 degrees of latitude.
    """

    cell_m: float

    @property
    def height(self) -> float:
        return self.cell_m / DEGREE_M

    @cached_property
    def _bands(self) -> tuple[int, Floats]:
        """The rows in a band, and the width of each band's cells."""
        rows = round(BAND_M / self.cell_m)
        middle = (np.arange(180 / self.height / rows + 1) + 0.5) * rows * self.height - 90
        return rows, self.height / np.maximum(np.cos(np.radians(middle)), 0.01)

    def width(self, row: Ints) -> Floats:
        rows, widths = self._bands
        return widths.take(row // rows)

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """The key of the cell at each position."""
        row = ((lat + 90) / self.height).astype(np.int64)
        return row << COLUMN_BITS | ((lon + 180) / self.width(row)).astype(np.int64)

    def centre(self, key: Ints) -> tuple[Floats, Floats]:
        row, column = np.divmod(key, 1 << COLUMN_BITS)
        return (row + 0.5) * self.height - 90, (column + 0.5) * self.width(row) - 180

    def bounds(self, key: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """West, south, east and north."""
        (lat, lon), across, up = (
            self.centre(key),
            self.width(key >> COLUMN_BITS) / 2,
            self.height / 2,
        )
        return lon - across, lat - up, lon + across, lat + up

    def names(self, key: Ints) -> list[str]:
        row, column = np.divmod(key, 1 << COLUMN_BITS)
        return [f"r{r}c{c}" for r, c in zip(row.tolist(), column.tolist(), strict=True)]


STREETS = Grid(20)
"""The squares in which a map's backdrop is drawn."""
