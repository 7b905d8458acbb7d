"""The street plan, the same for every seed. Points are complex numbers: east + north * 1j."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.sparse import csgraph
from scipy.spatial import Delaunay

from hailmap.arrays import Bools, Floats, Ints
from hailmap.demo.city import AIRPORT, DEPOT, HOTSPOTS, to_plan

Points = NDArray[np.complexfloating[Any, Any]]

STREET_KMH, ARTERIAL_KMH, MOTORWAY_KMH = 24, 36, 80
NODE_SPACING_M, MIN_BLOCK_M, MAX_BLOCK_M = 170, 90, 340
RIVER_WIDTH_M = 760
PARK, PARK_RADIUS_M = -1750 + 1550j, 520
DOORS = 3
ARTERIALS = (
    (-2700 - 2500j, -1500 - 2150j, -1150 - 1500j, -1150 - 500j, -800 + 1200j, -900 + 3000j),
    (2000 - 2800j, 1350 - 1500j, 1150 - 700j, 1050 + 400j, 700 + 1700j, 900 + 3000j),
    (-3500 + 500j, -1700 + 550j, 100 + 1000j, 1800 + 1150j, 3300 + 1300j),
    (-1500 - 2150j, 0 - 1900j, 1500 - 2000j, 3100 - 1700j),
    (-2300 + 2300j, -700 + 2400j, 1200 + 2300j, 2500 + 1600j, 3000 + 200j),
)
MOTORWAY = (3350 + 1310j, 4700 + 1450j, 6200 + 2350j, to_plan(*AIRPORT))
DISTRICTS = {
    0 + 900j: (14, 150), 1900 + 600j: (-8, 170), 1700 + 2300j: (38, 190),
    -500 + 2500j: (0, 180), -2500 + 500j: (-24, 190), -2200 - 2000j: (28, 200),
    0 - 1900j: (-6, 160), 2200 - 1700j: (-32, 190),
}  # fmt: skip
"""The middle of each district, with the angle of its grid in degrees and its block in metres."""


@dataclass(frozen=True)
class Streets:
    """Nodes, the quickest way between each pair, and the nodes that have a role."""

    points: Points
    drive_s: Floats
    towards: Ints
    """`towards[goal, node]` is the next node on the way to `goal`."""
    kerbs: Ints
    doors: tuple[Ints, ...]
    depot: int
    airport: int
    roads: list[Points]
    """The course of each main road. Theirs are the first nodes."""
    blocks: Ints
    """The two nodes of each stretch of side street, the lower number first."""


@cache
def streets() -> Streets:
    rng = np.random.default_rng(0)
    banks = [_river(np.linspace(-3300, 3300, 30), side * RIVER_WIDTH_M / 2) for side in (-1, 1)]
    around = np.linspace(0, 1.92 * np.pi, 16)
    park_ring = PARK + _park_edge_m(around) * np.exp(1j * around)
    roads = [_curve(course) for course in (*ARTERIALS, *banks, park_ring, MOTORWAY)]
    points = np.concatenate(roads)
    for middle in DISTRICTS:
        corners = _corners(middle, rng)
        points = np.append(points, corners[_apart(corners, points).min(1) > MIN_BLOCK_M])

    # Spare rows, for the doors.
    kmh = np.zeros((len(points) + DOORS * len(HOTSPOTS),) * 2)
    a, b = _side_streets(points, rng)
    kmh[a, b] = STREET_KMH
    for road, end in zip(roads, np.cumsum([len(road) for road in roads]), strict=True):
        nodes = np.arange(end - len(road), end)
        kmh[nodes[:-1], nodes[1:]] = MOTORWAY_KMH if road is roads[-1] else ARTERIAL_KMH

    doors = []
    for spot in HOTSPOTS:
        middles = (points[a] + points[b]) / 2
        near = np.argsort(abs(middles - to_plan(spot.lat, spot.lon)))[:DOORS]
        doors.append(len(points) + np.arange(DOORS))
        points = np.append(points, middles[near])
        kmh[a[near], doors[-1]] = kmh[b[near], doors[-1]] = kmh[a[near], b[near]]
        kmh[a[near], b[near]] = 0

    leg_s = np.divide(3.6 * _apart(points, points), kmh, out=np.zeros_like(kmh), where=kmh > 0)
    drive_s, towards = csgraph.dijkstra(leg_s, directed=False, return_predecessors=True)
    depot, airport = (int(abs(points - to_plan(*place)).argmin()) for place in (DEPOT, AIRPORT))
    kerbs = _built_up(points) & np.isfinite(drive_s[depot]) & (drive_s[depot] > 0)
    roles = np.flatnonzero(kerbs), tuple(doors), depot, airport
    return Streets(points, drive_s, towards, *roles, roads, np.column_stack([a, b]))


def from_river_m(points: Points) -> Floats:
    """The distance to the middle of the river."""
    return _apart(points, _river(np.linspace(-5000, 5000, 400))).min(1)


def _river(east_m: Floats, offset_m: float = 0) -> Points:
    course = east_m + 1j * (380 * np.sin(east_m / 900 + 0.9) + 0.06 * east_m - 650)
    return course + offset_m * 1j * np.exp(1j * np.angle(np.gradient(course)))


def _park_edge_m(angle: Floats) -> Floats:
    return PARK_RADIUS_M * (1 + 0.2 * np.sin(2 * angle + 0.5) + 0.08 * np.cos(3 * angle))


def _built_up(points: Points) -> Bools:
    edge_m = 3450 + 170 * np.sin(5 * np.angle(points)) + 110 * np.cos(8 * np.angle(points))
    return (
        (np.hypot(points.real, 1.15 * points.imag) < edge_m)
        & (from_river_m(points) > 0.48 * RIVER_WIDTH_M)
        & (abs(points - PARK) > 0.95 * _park_edge_m(np.angle(points - PARK)))
    )


def _apart(these: Points, those: Points) -> Floats:
    return abs(these[:, None] - those)


def _curve(course: Any) -> Points:
    along_m = np.append(0, abs(np.diff(course)).cumsum())
    steps = np.linspace(0, along_m[-1], int(along_m[-1] / NODE_SPACING_M))
    return CubicSpline(along_m, course, bc_type="natural")(steps)


def _corners(middle: complex, rng: np.random.Generator) -> Points:
    """A district's street corners: an uneven grid, turned and gently bent."""
    angle, block_m = DISTRICTS[middle]
    east, north = (rng.uniform(0.85, 1.35, (2, 30)).cumsum(1) - 16) * block_m
    grid = (east[:, None] + 1j * north).ravel()
    grid += 60 * np.sin(grid.imag / 700) + 50j * np.sin(grid.real / 800)
    corners = middle + grid * np.exp(1j * np.radians(angle))
    middles = np.array(list(DISTRICTS))
    corners = corners[middles[_apart(corners, middles).argmin(1)] == middle]
    return corners[_built_up(corners)]


def _side_streets(points: Points, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The relative neighbourhood graph, which keeps grids square and stitches them together."""
    triangles = np.sort(Delaunay(np.c_[points.real, points.imag]).simplices)
    a, b = np.unique(triangles[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2), axis=0).T
    apart = _apart(points, points)
    direct = np.maximum(apart[a], apart[b]).min(1) > 0.97 * apart[a, b]
    dry = from_river_m((points[a] + points[b]) / 2) > 0.4 * RIVER_WIDTH_M
    # Missing streets make long blocks, but a short link may be the junction of two arterials.
    built = (rng.random(len(a)) > 0.06) | (apart[a, b] < NODE_SPACING_M)
    keep = direct & dry & built & (apart[a, b] < MAX_BLOCK_M)
    return a[keep], b[keep]
