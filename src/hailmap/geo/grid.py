"""A metric grid over the whole Earth, so that a cell's ID never depends on the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import DEGREE_M

COLUMN_BITS = 24
BAND_M = 100_000


@dataclass(frozen=True)
class Grid:
    """A `Tiling` of squares. Rows count north from the South Pole, columns east from the date line.

    Rows share their columns within bands of 100 km. That keeps cells in line, and square to
    within 1.5 % up to 60 degrees of latitude.
    """

    cell_m: float

    @property
    def size_m(self) -> float:
        return self.cell_m

    @property
    def height(self) -> float:
        """Of a cell, in degrees."""
        return self.cell_m / DEGREE_M

    @cached_property
    def _bands(self) -> tuple[int, Floats]:
        """The rows in a band, and the width of each band's cells."""
        rows = round(BAND_M / self.cell_m)
        middle = (np.arange(180 / self.height / rows + 1) + 0.5) * rows * self.height - 90
        return rows, self.height / np.maximum(np.cos(np.radians(middle)), 0.01)

    def width(self, row: Ints) -> Floats:
        """Of the cells in each row, in degrees."""
        rows, widths = self._bands
        return widths.take(row // rows)

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """The key of the cell at each position."""
        row = ((lat + 90) / self.height).astype(np.int64)
        return row << COLUMN_BITS | ((lon + 180) / self.width(row)).astype(np.int64)

    def centre(self, keys: Ints) -> tuple[Floats, Floats]:
        row, column = np.divmod(keys, 1 << COLUMN_BITS)
        return (row + 0.5) * self.height - 90, (column + 0.5) * self.width(row) - 180

    def outlines(self, keys: Ints) -> Any:
        import shapely

        lat, lon = self.centre(keys)
        across = self.width(keys >> COLUMN_BITS) / 2
        up = self.height / 2
        return shapely.box(lon - across, lat - up, lon + across, lat + up)

    def names(self, keys: Ints) -> list[str]:
        row, column = np.divmod(keys, 1 << COLUMN_BITS)
        return [f"r{r}c{c}" for r, c in zip(row.tolist(), column.tolist(), strict=True)]


STREETS = Grid(20)
"""The squares in which a map's backdrop is drawn."""
