"""The printed sheet's small map: numbered places over the streets, as shapes for an SVG.

Positions are complex numbers, east + north * 1j: metres from the centre, or the SVG's units.
"""

from dataclasses import dataclass

import numpy as np

from hailmap.advice.map_info import MapInfo
from hailmap.geo.distance import offsets_m
from hailmap.geo.grid import STREETS

HALF = 200
"""The SVG reaches this many units from its middle, each way."""
INNER = 170
"""Places lie within this many units, which leaves room for their numbers."""
MIN_REACH_M = 600
FAR_FACTOR = 3
"""A place is off the map if it is this many times as far out as three quarters of the places."""
NUMBER_GAP = 21
"""The least distance between the middles of two numbers."""
_RING = np.exp(2j * np.pi * np.arange(12) / 12)
NUMBER_OFFSETS = np.concatenate([[0], NUMBER_GAP * _RING, 2 * NUMBER_GAP * _RING])
"""Where a number may go, from its place, nearest first."""
SCALES_M = (200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)


@dataclass(frozen=True)
class Pin:
    place: complex
    number: complex
    """Where the number is drawn: on the place, or beside it if another is in the way."""
    off_map: bool
    """Whether the place lies beyond the edge at which it is drawn."""


@dataclass(frozen=True)
class SmallMap:
    pins: list[Pin]
    centre: complex
    """The position from which unnamed places are described."""
    minor: str
    """The small streets, as an SVG path."""
    major: str
    scale_m: int
    scale_units: float


def small_map(info: MapInfo, centre: tuple[float, float], places_m: np.ndarray) -> SmallMap:
    """Lay out a square map of one or more places, given in metres from `centre`."""
    out_m = abs(places_m - complex(np.median(places_m.real), np.median(places_m.imag)))
    is_near = out_m <= FAR_FACTOR * max(np.quantile(out_m, 0.75), MIN_REACH_M)
    near = places_m[is_near]
    middle = complex(near.real.min() + near.real.max(), near.imag.min() + near.imag.max()) / 2
    reach_m = max(_reach(near - middle).max(), MIN_REACH_M)
    units_a_m = INNER / reach_m

    def drawn(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return (offsets_m(*centre, lat, lon) - middle) * units_a_m

    if info.street_lines:
        lines = [(line.major, drawn(line.lat, line.lon)) for line in info.street_lines]
        minor = "".join(_line(points) for is_major, points in lines if not is_major)
        major = "".join(_line(points) for is_major, points in lines if is_major)
    else:
        squares = drawn(*STREETS.centre(info.streets))
        is_busy = info.street_counts > np.quantile(np.append(info.street_counts, 0), 0.75)
        minor, major = _dots(squares[~is_busy]), _dots(squares[is_busy])
    scale_m = min(SCALES_M, key=lambda metres: abs(metres - reach_m / 2))
    pins = _pins((places_m - middle) * units_a_m)
    return SmallMap(pins, -middle * units_a_m, minor, major, scale_m, scale_m * units_a_m)


def _reach(points: np.ndarray) -> np.ndarray:
    """Half the side of the square about 0 on which each point lies."""
    return np.maximum(abs(points.real), abs(points.imag))


def _pins(places: np.ndarray) -> list[Pin]:
    """Bring far places to the edge, and put each number where it covers no other."""
    edge = HALF - NUMBER_GAP / 2 - 1
    is_off = _reach(places) > edge
    places = places * edge / np.maximum(_reach(places), edge)
    numbers = places.copy()
    for index, place in enumerate(places):
        options = place + NUMBER_OFFSETS
        options = options[_reach(options) <= edge + 1]
        others = np.delete(numbers, index)
        room = abs(options[:, None] - others).min(axis=1, initial=NUMBER_GAP - 1)
        numbers[index] = options[room.argmax()]
    return [Pin(*pin) for pin in zip(places, numbers, is_off, strict=True)]


def _line(points: np.ndarray) -> str:
    """A line as an SVG path, or nothing if it lies to one side of the map."""
    east, north = points.real, points.imag
    if max(east.min(), north.min(), -east.max(), -north.max()) > HALF:
        return ""
    return "M" + " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points)


def _dots(points: np.ndarray) -> str:
    """The points on the map as an SVG path, at most one for each square unit."""
    points = np.unique(points[_reach(points) <= HALF].round())
    return "".join(f"M{point.real:.0f},{-point.imag:.0f}h0" for point in points)
