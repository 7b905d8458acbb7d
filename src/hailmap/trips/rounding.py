"""Telling whether positions were rounded to too few decimals to show where a cab stopped."""

import numpy as np
import polars as pl

from hailmap.arrays import Bools, Floats
from hailmap.geo.datums import DATUMS, from_wgs84
from hailmap.reading.parse.positions import position

COARSE_DECIMALS = (1, 2, 3)
TOLERANCE = 8e-6
"""In degrees. It covers storage as 32-bit floats, and the way to another datum and back."""
ROUNDED_SHARE = 0.05
"""By chance, 1 % of positions with four decimals have only three."""
ROUNDED_PLACES = 10
SAMPLE_TRIPS = 20_000


def is_rounded(lat: Floats, lon: Floats, decimals: int) -> Bools:
    """Whether each position has at most so many decimals, in any datum that it may come from."""
    degrees = np.array([from_wgs84(lat, lon, datum) for datum in DATUMS])  # datum x axis x row
    return (abs(degrees - degrees.round(decimals)) < TOLERANCE).all(axis=1).any(axis=0)


def coarse_decimals(trips: pl.DataFrame) -> int | None:
    """The decimals that the pick-ups, or a part of them, were rounded to: None if over three."""
    sample = trips.select("start_lat", "start_lon").gather_every(1 + trips.height // SAMPLE_TRIPS)
    for decimals in COARSE_DECIMALS:
        rounded = sample.filter(is_rounded(*position(sample, "start_"), decimals))
        if rounded.height > ROUNDED_SHARE * sample.height and rounded.n_unique() >= ROUNDED_PLACES:
            return decimals
    return None
