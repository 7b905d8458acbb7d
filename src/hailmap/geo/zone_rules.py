"""A time zone's offsets from UTC. Every conversion to or from local time uses these.

They come from the `tzdata` package alone. The system and Polars each have a copy of the rules,
and copies of different ages disagree wherever a government has changed its clocks since.
"""

from bisect import bisect_left
from datetime import datetime
from functools import cache, lru_cache, partial
from importlib.resources import files
from zoneinfo import ZoneInfo

import numpy as np

from hailmap.arrays import Ints

STEP_S = 86_400
"""No zone changes its clocks twice in so short a time."""
PERIOD_S = 100 * STEP_S
"""Changes of the clock are looked up for so long a period at a time."""
LAST_S = 250_000_000_000
"""Nearly the last time that `datetime` holds."""


@cache
def zone_named(timezone: str) -> ZoneInfo:
    """The rules of an IANA time zone."""
    with files("tzdata.zoneinfo").joinpath(timezone).open("rb") as file:
        return ZoneInfo.from_file(file, timezone)


def offsets_s(timezone: str, seconds: Ints) -> Ints:
    """How far the local clock is ahead of UTC at each Unix time."""
    changes, offsets = _changes(timezone, _periods(seconds))
    return offsets[changes.searchsorted(seconds, "right")]


def from_local(timezone: str, local: Ints) -> tuple[Ints, Ints]:
    """The Unix times of local ones, by the offsets before and after any change that they fall in.

    These are `fold=0` and `fold=1` of `datetime`. The first is the earlier in a repeated hour,
    and the later in a skipped one. At any other time the two are equal.
    """
    changes, offsets = _changes(timezone, _periods(local))
    begins = changes + np.minimum(offsets[:-1], offsets[1:])
    ends = changes + np.maximum(offsets[:-1], offsets[1:])
    before = offsets[ends.searchsorted(local, "right")]
    after = offsets[begins.searchsorted(local, "right")]
    return local - before, local - after


def _periods(seconds: Ints) -> tuple[int, ...]:
    """The periods that some times fall in, numbered from 1970."""
    if seconds.size == 1:  # One cab's answer asks several times.
        return (min(max(int(seconds.item()), 0), LAST_S) // PERIOD_S,)
    period = seconds.ravel().astype(np.int64, copy=False).clip(0, LAST_S) // PERIOD_S
    return tuple(np.bincount(period).nonzero()[0].tolist())


@lru_cache(64)
def _changes(timezone: str, periods: tuple[int, ...]) -> tuple[Ints, Ints]:
    """When the offset changes in or near some periods, and the offsets before, between and after.

    A change between two periods is placed anywhere between them.
    """
    offset_at = partial(_offset_s, zone_named(timezone))
    spans = (range(one * PERIOD_S - STEP_S, (one + 1) * PERIOD_S + 2 * STEP_S) for one in periods)
    midnights = sorted({midnight for span in spans for midnight in span[::STEP_S]}) or [0]
    changes, offsets = [], [offset_at(midnights[0])]
    for midnight in midnights:
        if (offset := offset_at(midnight)) != offsets[-1]:
            day = range(midnight - STEP_S, midnight + 1)
            changes.append(day[bisect_left(day, True, key=lambda s: offset_at(s) == offset)])
            offsets.append(offset)
    return np.array(changes, np.int64), np.array(offsets, np.int64)


def _offset_s(zone: ZoneInfo, seconds: int) -> int:
    offset = datetime.fromtimestamp(max(seconds, 0), zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0
