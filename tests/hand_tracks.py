"""Searches written out by hand, in metres on a flat map and in minutes from a Monday noon."""

import numpy as np

from hailmap.evaluation.policies.pace import Pace
from hailmap.evaluation.policies.tracks import Tracks
from hailmap.geo.holidays import city_clock
from hailmap.geo.plane import Plane

NOON_S = 1_715_601_600
PLANE, CLOCK = Plane(0, 30), city_clock("UTC")


def even_pace(metres_a_min):
    return Pace(CLOCK, np.full(48, metres_a_min, float), {})


def tracks(*searches, trip_min=10):
    """Each search is (driver, start minute, positions minute by minute). The last is its fare."""
    searches = sorted(searches, key=lambda search: search[1] + len(search[2]))
    drivers, start_min, paths = zip(*searches, strict=True)
    length = np.array([len(path) for path in paths])
    path, first = np.concatenate(paths).astype(complex), np.cumsum(length) - length
    start_s = NOON_S + 60 * np.array(start_min)
    return Tracks(
        driver=np.array(drivers, object),
        start_s=start_s,
        end_s=start_s + 60 * (length - 1),
        first=first,
        path=path,
        start=path[first],
        end=path[first + length - 1],
        trip_s=np.full(len(paths), 60 * trip_min),
        trip_end=path[first + length - 1],
        takings=np.ones(len(paths)),
    )


def wandering(seed, count=150, minutes=120):
    """Random walks within about a kilometre."""
    rng = np.random.default_rng(seed)

    def walk():
        steps = rng.normal(0, 120, (rng.integers(2, 15), 2)) @ [1, 1j]
        return rng.uniform(0, 1000) + steps.cumsum()

    return tracks(*((f"cab{n % 30}", rng.integers(minutes), walk()) for n in range(count)))
