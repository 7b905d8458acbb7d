"""Context, such as rain or an event: named values that hold for a time, and perhaps at a place."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.areas import Areas
from hailmap.geo.distance import distance_m

if TYPE_CHECKING:
    from hailmap.reading.formats.sources import Input

AT_PLACE = "at_place"
"""A column that is added to a table with places: 1 in each row that has one."""
Values = dict[str, np.ndarray]
"""By column: numbers, which are NaN where missing, or words, which are then empty."""


@dataclass(frozen=True, eq=False)
class Context:
    """A table's rows in order of their start, and the places that they are looked up for."""

    start_s: Ints
    end_s: Ints
    circles: Floats
    """Rows x (lat, lon, radius_m). NaN in a row for the whole city."""
    values: Values
    places: tuple[Floats, Floats] = field(default_factory=lambda: (np.zeros(0), np.zeros(0)))
    least_radius_m: float = 0
    """A smaller circle is widened to this, or it could miss every area's centre."""

    @classmethod
    def read(cls, source: "Input", timezone: str) -> Self:
        """Read a file or a frame. Times without an offset are in `timezone`."""
        from hailmap.reading.context import WHEN_AND_WHERE, read_context_rows  # Loads Polars.

        rows = read_context_rows(source, timezone)
        values = {
            cells.name: (cells if cells.dtype.is_numeric() else cells.fill_null("")).to_numpy()
            for cells in rows.drop(*WHEN_AND_WHERE)
        }
        circles = rows.select("lat", "lon", "radius_m").to_numpy()
        if rows["lat"].count():
            values[AT_PLACE] = np.where(np.isnan(circles[:, 0]), np.nan, 1)
        return cls(rows["time"].to_numpy(), rows["end_time"].to_numpy(), circles, values)

    @classmethod
    def empty(cls) -> Self:
        """No row and no column."""
        return cls(np.zeros(0, int), np.zeros(0, int), np.zeros((0, 3)), {})

    def over_areas(self, areas: Areas) -> Self:
        """The same rows, looked up by the numbers of these areas."""
        return replace(self, places=areas.centres, least_radius_m=0.75 * areas.tiling.size_m)

    def over_points(self, lat: Floats, lon: Floats) -> Self:
        """The same rows, looked up by the numbers of these points."""
        points = replace(self, places=(lat, lon), least_radius_m=0)
        vars(points)["_timelines"] = self._timelines
        return points

    def at(self, time: Ints, place: Ints) -> Values:
        """Each column's value at some times and places. A row with a place outranks the others."""
        values = {}
        for name, row in self.place_rows(time, place).items():
            values[name] = self.cells(name, np.where(row < 0, self.city_rows(name, time), row))
        return values

    def cells(self, name: str, row: Ints) -> np.ndarray:
        """A column's values in some rows. Row -1 gives the missing value."""
        return self._padded[name][row]

    def city_rows(self, name: str, time: Ints) -> Ints:
        """The latest row for the whole city that holds at each time and has this value, or -1."""
        edges, rows = self._timelines
        return rows[name][edges.searchsorted(time, "right")]

    def place_rows(self, time: Ints, place: Ints) -> dict[str, Ints]:
        """For each column: the latest row that has it and covers each time and place, or -1."""
        time, place = np.broadcast_arrays(time, place)
        found = {name: np.full(time.shape, -1) for name in self.values}
        during = (self.start_s <= time.max(initial=-1)) & (self.end_s > time.min(initial=2**40))
        rows = np.flatnonzero(during & np.isfinite(self.circles[:, 0]))
        if len(rows):
            order = np.argsort(time, axis=None)
            spans = time.ravel()[order].searchsorted([self.start_s[rows], self.end_s[rows]])
            for row, first, stop in zip(rows, *spans, strict=True):
                then = order[first:stop]
                inside = then[self.covers(row, place.flat[then])]
                for name, values in self.values.items():
                    if is_known(values[row]):
                        found[name].flat[inside] = row
        return found

    def covers(self, row: int, place: Ints) -> np.ndarray:
        """Whether each place lies within a row's circle."""
        lat, lon, radius_m = self.circles[row]
        metres = distance_m(lat, lon, self.places[0][place], self.places[1][place])
        return metres <= max(radius_m, self.least_radius_m)

    @cached_property
    def _padded(self) -> Values:
        return {
            name: np.append(values, "" if is_words(values) else np.nan)
            for name, values in self.values.items()
        }

    @cached_property
    def _timelines(self) -> tuple[Ints, dict[str, Ints]]:
        """The moments at which a row starts or ends, and by column the row before each, or -1."""
        edges = np.union1d(self.start_s, self.end_s)
        first, stop = edges.searchsorted([self.start_s, self.end_s], "right").tolist()
        rows = {}
        for name, values in self.values.items():
            rows[name] = np.full(len(edges) + 1, -1)
            for row in np.flatnonzero(is_known(values) & np.isnan(self.circles[:, 0])).tolist():
                rows[name][first[row] : stop[row]] = row
        return edges, rows


def is_words(values: np.ndarray) -> bool:
    """Whether a column holds words rather than numbers."""
    return np.asarray(values).dtype.kind != "f"


def is_known(values: np.ndarray) -> np.ndarray:
    """Whether each value is not missing."""
    return values != "" if is_words(values) else ~np.isnan(values)
