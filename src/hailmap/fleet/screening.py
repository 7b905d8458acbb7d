"""Sorting out a batch of fixes before the fleet state takes it in."""

from collections.abc import Iterator

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.distance import on_earth
from hailmap.status import Status


def screened(
    names: np.ndarray, lat: Floats, lon: Floats, time: Floats, status: Floats
) -> tuple[Bools, dict[str, int]]:
    """Which fixes can be used, and the count of the others by their first fault."""
    tests = {
        "no driver": names.astype(bool),
        "impossible position": on_earth(lat, lon) & ((lat != 0) | (lon != 0)),
        "unreadable time": (time >= 0) & (time < np.inf),
        "unreadable status": (status >= min(Status)) & (status <= max(Status)),
    }
    good, faults = np.ones(len(names), bool), {}
    for reason, passed in tests.items():
        faults[reason] = int(np.count_nonzero(good & ~passed))
        good &= passed
    return good, faults


def turns(rows: Ints) -> Iterator[Ints]:
    """Split fixes into turns, in which no cab comes twice: each cab's first, then its second."""
    by_cab = np.argsort(rows, kind="stable")
    turn = np.arange(len(rows)) - rows[by_cab].searchsorted(rows[by_cab])
    by_turn = np.argsort(turn, kind="stable")
    yield from np.split(by_cab[by_turn], np.bincount(turn).cumsum()[:-1])
