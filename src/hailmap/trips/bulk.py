"""The one rule that tells the days of the bulk of the data from those of a few wrong clocks."""

import numpy as np

from hailmap.arrays import Bools, Ints
from hailmap.geo.clock import DAY_S, Clock

THIN_SHARE = 0.1
CHANCE = 2
"""Added to a count before it is judged, so that one driver's short day is not thin."""


def usual(counts: Ints) -> float:
    """The count of the day or hour that an average row is in. Thin ones hardly lower it."""
    return float(np.average(counts, weights=counts))


def is_thin(counts: Ints, expected: Ints | float) -> Bools:
    """Whether each count is too small a share of what is expected to be the whole fleet's."""
    return counts + CHANCE < THIN_SHARE * expected


def is_full(counts: Ints) -> Bools:
    """Mark the full ones among days or hours, given their counts in order of time.

    Thin ones at an end that add up to a usual one are a smaller fleet, and are judged on their own.
    """
    expected = usual(counts)
    full = ~is_thin(counts, expected)
    first, last = np.flatnonzero(full)[[0, -1]]
    for end in slice(0, first), slice(last + 1, None):
        if counts[end].sum() >= expected:
            full[end] = is_full(counts[end])
    return full


def full_days(day: Ints, weights: Ints | None = None) -> Ints:
    """The full days in order, given the day of each event, or of `weights` events each."""
    counts = np.bincount(day, weights).astype(np.int64)
    days = np.flatnonzero(counts)
    return days[is_full(counts[days])] if len(days) else days


def bulk_span_s(time: Ints, clock: Clock) -> tuple[int, int]:
    """The first and last second of the bulk of some events.

    That is from the first full day to the last, and as far into the day on either side as events
    go on at their usual rate, since data seldom begins and ends at midnight.
    """
    days = full_days(clock.day(time))
    first_s, last_s = clock.midnight(int(days[0])), clock.midnight(int(days[-1]) + 1) - 1
    return first_s - _overhang_s(first_s - time), last_s + _overhang_s(time - last_s)


def _overhang_s(beyond_s: Ints) -> int:
    """How far past an end of the full days events are not thin, beside the same hours a day in.

    `beyond_s` is how far each event lies past that end, and is negative for those inside.
    """
    near_s = np.sort(beyond_s[np.abs(beyond_s) < DAY_S])
    outside_s = near_s[near_s > 0]
    expected = near_s.searchsorted(outside_s - DAY_S, "right")
    seen = np.arange(1, len(outside_s) + 1)
    return int(outside_s[~is_thin(seen, expected)].max(initial=0))
