"""What a cab's tracker reports of its day, with the faults of real trackers."""

import numpy as np
import polars as pl

from hailmap.arrays import Floats
from hailmap.demo.city import START, TIMEZONE, to_degrees
from hailmap.demo.fleet import OCCUPIED, SILENT
from hailmap.demo.streets import Streets

FIX_EVERY_S = (27, 34)
NOISE_M, JUMP_M, FLICKER_S = 8, 6000, 4
DUPLICATE_SHARE, ZERO_SHARE, JUMP_SHARE, FLICKER_SHARE = 0.003, 0.0005, 0.0005, 0.001


def fixes_of(log: Floats, city: Streets, end_s: int, rng: np.random.Generator) -> pl.DataFrame:
    log_s, node, state = log.T
    changes_s = np.ceil(log_s[:-1][np.diff(state == OCCUPIED)])
    time_s = np.union1d(rng.integers(*FIX_EVERY_S, end_s // FIX_EVERY_S[0]).cumsum(), changes_s)
    time_s = time_s[time_s < min(end_s, log_s[-1])]
    state = state[log_s.searchsorted(time_s, "right")]
    time_s, occupied = time_s[state != SILENT], state[state != SILENT] == OCCUPIED

    # A flicker is one extra fix with the flag wrong, just before a regular one.
    flicker = rng.random(len(time_s)) < FLICKER_SHARE
    time_s = np.append(time_s, time_s[flicker] - FLICKER_S)
    occupied = np.append(occupied, ~occupied[flicker])

    jump, zero, twice = rng.random((3, len(time_s))) < [
        [JUMP_SHARE],
        [ZERO_SHARE],
        [DUPLICATE_SHARE],
    ]
    east, north = rng.normal(size=(2, len(time_s))) * np.where(jump, JUMP_M, NOISE_M)
    points = np.interp(time_s, log_s, city.points[node.astype(int)]) + east + 1j * north
    lat, lon = np.where(zero, 0, np.round(to_degrees(points), 6))
    fixes = pl.DataFrame(
        {"time": _clock(time_s), "lat": lat, "lon": lon, "occupied": occupied.astype(np.int8)}
    )
    return pl.concat([fixes, fixes.filter(twice)])


def trips_of(log: Floats, city: Streets, end_s: int) -> pl.DataFrame:
    """The trips that really happened, and ended before `end_s`."""
    log_s, node, state = log.T
    points = city.points[node.astype(int)]
    odometer_m = np.append(0, abs(np.diff(points)).cumsum())
    spans = np.flatnonzero(np.diff(state == OCCUPIED)).reshape(-1, 2)
    start, end = spans[np.ceil(log_s[spans[:, 1]]) < end_s].T
    columns = {}
    for side, rows in (("start", start), ("end", end)):
        columns[f"{side}_time"] = _clock(np.ceil(log_s[rows]))
        columns[f"{side}_lat"], columns[f"{side}_lon"] = to_degrees(points[rows])
    return pl.DataFrame({**columns, "distance_m": odometer_m[end] - odometer_m[start]})


def _clock(time_s: Floats) -> pl.Series:
    unix_us = (START.timestamp() + time_s).astype(np.int64) * 1_000_000
    return pl.Series(unix_us).cast(pl.Datetime("us", TIMEZONE))
