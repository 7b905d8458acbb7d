"""The way to a place in words, for a place that has no name."""

import numpy as np

from hailmap.arrays import Floats
from hailmap.geo.distance import offsets_m

HERE = "Where you are"
COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
STEP_M = 50
"""Distances are rounded to this, and a place that is nearer than this is `HERE`."""


def directions(
    lat: Floats | float, lon: Floats | float, to_lat: Floats, to_lon: Floats
) -> np.ndarray:
    """The straight line from each position to another, such as "850 m north-east"."""
    way = offsets_m(lat, lon, to_lat, to_lon)
    steps = np.where(abs(way) < STEP_M, 0, np.rint(abs(way) / STEP_M)).astype(int)
    heading = np.rint(np.angle(way) / (2 * np.pi) * len(COMPASS)).astype(int) % len(COMPASS)
    # Each distinct way is put in words once.
    distinct, row = np.unique(steps * len(COMPASS) + heading, return_inverse=True)
    words = [_in_words(*divmod(one, len(COMPASS))) for one in distinct.tolist()]
    return np.array(words, object)[row]


def _in_words(steps: int, heading: int) -> str:
    metres = steps * STEP_M
    if not metres:
        return HERE
    distance = f"{metres} m" if metres < 1000 else f"{metres / 1000:.1f} km"
    return f"{distance} {COMPASS[heading]}"
