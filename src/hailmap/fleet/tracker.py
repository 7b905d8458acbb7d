"""Finding pick-ups in a stream of fixes. Batch cleaning looks ahead, and a stream cannot."""

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.distance import distance_m
from hailmap.settings import NON_STOP_M_S, NON_STOP_S, Cleaning
from hailmap.status import Status


def is_pickup(before: np.ndarray, lat: Floats, lon: Floats, time: Floats, status: Ints) -> Bools:
    """Whether each fix shows a street hail, given that cab's record `before` it.

    As in the batch, a vacant stretch is flicker if it is very short, or short and driven without
    a stop. Unlike the batch, it cannot take a pick-up back when the trip proves to be flicker.
    """
    hired = (status == Status.OCCUPIED) & (before["status"] == Status.VACANT)
    vacant_s = time - before["vacant_s"]
    vacant_m = distance_m(before["vacant_lat"], before["vacant_lon"], lat, lon)
    non_stop = (vacant_s < NON_STOP_S) & (vacant_m > NON_STOP_M_S * vacant_s)
    flicker = (vacant_s < Cleaning.flicker_s) | non_stop
    return hired & ~flicker & (time - before["seen_s"] <= Cleaning.gap_s)
