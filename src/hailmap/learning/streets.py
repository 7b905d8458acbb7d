"""A city's named streets: the address of any position, and the lines for the map."""

import re
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from hailmap.advice.map_info import StreetLine
from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.geo.areas import Areas
from hailmap.geo.plane import Plane, as_xy
from hailmap.reading.streets import Streets, read_streets

AND = " & "
CITY_MARGIN_M = 1000
"""Streets are kept up to this far from the city's areas."""
STREET_M, CROSSING_M = 80, 160
"""An address names a street this near, and a crossing of it that is this near."""
MEETING_M = 3
"""Lines that come this near to each other cross."""
LANE_M, LANE_PENALTY_M = 700, 70
"""Few know a street that is this short, so its crossings count as if they lay this far aside."""
SIMPLIFY_M, MAX_POSITIONS = 4, 60_000
"""The map's lines are this exact, and hold so many positions. Short side streets go first."""
MAJOR_SHARE = 0.2
"""Without classes of road, the longest streets are major, up to this share of all the length."""
NAMED_CROSSING = re.compile(r"(\w+)(?: st\w*)? (?:and|&|at) (\w+)")
MISPLACED_M = 400
"""A place that is named for a crossing lies this near to both of its streets."""
APART_M = 1e6
"""Keeps the crossings of different streets apart in one search tree."""


@dataclass(frozen=True)
class StreetPlan:
    """Named streets on a flat map, in metres."""

    plane: Plane
    streets: Streets

    @classmethod
    def read(cls, path: str, datum: str, areas: Areas) -> "StreetPlan":
        """Read those of a file's streets that are near some areas."""
        streets, plane = read_streets(path, datum), Plane(*areas.circle[:2])
        lines = shapely.transform(streets.lines, lambda xy: as_xy(plane.metres(xy[:, 1], xy[:, 0])))
        centres = shapely.STRtree(shapely.points(as_xy(plane.metres(*areas.centres))))
        reach_m = CITY_MARGIN_M + areas.tiling.size_m
        near, _ = centres.query_nearest(lines, reach_m, all_matches=False)
        if not len(near):
            raise InputError(
                f"{path}: no street lies in the fleet's city. Give that city's streets. "
                "GeoJSON puts longitude before latitude."
            )
        return cls(plane, streets._replace(lines=lines).where(near))

    def addresses(self, lat: Floats, lon: Floats) -> list[str]:
        """Each position's street and nearest cross street, or its street alone, or ""."""
        kerbs = self.streets.where(self.streets.has_kerb)
        addresses = np.full(len(lat), "", object)
        if not len(kerbs.lines):
            return addresses.tolist()
        names, street = np.unique(kerbs.names, return_inverse=True)
        tree, xy = shapely.STRtree(kerbs.lines), as_xy(self.plane.metres(lat, lon))
        row, line = tree.query_nearest(shapely.points(xy), STREET_M, all_matches=False)
        addresses[row] = names[street[line]]

        crossings, cross_street = _crossings(tree, street)
        wanted = np.column_stack([xy[row], APART_M * street[line], np.zeros(len(row))])
        metres, nearest = KDTree(crossings).query(wanted, distance_upper_bound=CROSSING_M)
        found = np.isfinite(metres)
        addresses[row[found]] += AND + names[cross_street[nearest[found]]]
        return addresses.tolist()

    def misplaced(self, names: list[str], lat: Floats, lon: Floats) -> Bools:
        """Whether each place is named for two streets, as "24th and Mission" is, far from them."""
        by_word: dict[str, list[shapely.LineString]] = {}
        for name, line in zip(self.streets.names, self.streets.lines, strict=True):
            for word in name.lower().split()[:-1]:
                by_word.setdefault(word, []).append(line)
        places = shapely.points(as_xy(self.plane.metres(lat, lon)))
        misplaced = np.zeros(len(names), bool)
        for row, name in enumerate(names):
            crossing = NAMED_CROSSING.search(name.lower())
            if crossing and all(word in by_word for word in crossing.groups()):
                streets = [by_word[word] for word in crossing.groups()]
                metres = [shapely.distance(places[row], lines).min() for lines in streets]
                misplaced[row] = max(metres) > MISPLACED_M
        return misplaced

    def map_lines(self) -> list[StreetLine]:
        """The streets, joined up and simplified: the major ones first, and then the longest."""
        streets = self.streets
        names, street = np.unique(streets.names, return_inverse=True)
        major = streets.major if streets.major.any() else _longest(streets, street)
        groups, group = np.unique(2 * street + major, return_inverse=True)
        order = np.argsort(group, kind="stable")
        grouped = shapely.multilinestrings(streets.lines[order], indices=group[order])
        merged = shapely.line_merge(grouped)
        lines, group = shapely.get_parts(shapely.simplify(merged, SIMPLIFY_M), return_index=True)
        street, major = np.divmod(groups[group], 2)

        order = np.lexsort([-shapely.length(lines), -major])
        kept = order[shapely.get_num_points(lines[order]).cumsum() <= MAX_POSITIONS]
        drawn = []
        for line in kept:
            lat, lon = self.plane.degrees(shapely.get_coordinates(lines[line]) @ [1, 1j])
            name = names[street[line]]
            drawn.append(StreetLine(name, bool(major[line]), lat.round(5), lon.round(5)))
        return drawn


def _crossings(tree: shapely.STRtree, street: Ints) -> tuple[Floats, Ints]:
    """Each crossing, once for each of its streets, and the street that crosses that one.

    A crossing is a row of east, north, `APART_M` times its street, and its penalty in metres.
    """
    lines = tree.geometries
    pairs = tree.query(lines, "dwithin", MEETING_M)
    own, other = pairs[:, street[pairs[0]] != street[pairs[1]]]
    xy = shapely.get_coordinates(shapely.shortest_line(lines[own], lines[other]))[::2]
    is_lane = np.bincount(street, shapely.length(lines)) < LANE_M
    penalty_m = LANE_PENALTY_M * is_lane[street[other]]
    return np.column_stack([xy, APART_M * street[own], penalty_m]), street[other]


def _longest(streets: Streets, street: Ints) -> Bools:
    """Whether each stretch is part of one of the longest streets."""
    length_m = np.bincount(street, shapely.length(streets.lines))
    order = np.argsort(-length_m, kind="stable")
    before_m = length_m[order].cumsum() - length_m[order]
    return np.isin(street, order[before_m < MAJOR_SHARE * length_m.sum()])
