"""What is known only when a cab asks: the minute, its position and last trip, and recent hails."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.context import Context

RECENT_S = 3600
"""How far back the recent pick-ups reach."""
TIME_BITS = 38
"""A key holds a place above this many bits of Unix time."""


@dataclass(frozen=True, eq=False)
class RecentPickups:
    """The fleet's street hails. A query sees only those before its own time."""

    lat: Floats
    lon: Floats
    time: Ints
    _indexes: dict[Hashable, "PickupIndex"] = field(default_factory=dict)

    def by_place(self, places: Hashable, locate: Callable[[Floats, Floats], Ints]) -> "PickupIndex":
        """Index them once for each set of `places`. `locate` gives each one's place, or -1."""
        if places not in self._indexes:
            place = locate(self.lat, self.lon).astype(np.int64)
            time = self.time[place >= 0].astype(np.int64)
            keys = place[place >= 0] << TIME_BITS | time
            self._indexes[places] = PickupIndex(np.sort(keys), np.sort(time))
        return self._indexes[places]


class PickupIndex(NamedTuple):
    """Pick-ups sorted by place and time, and by time alone."""

    keys: Ints
    time: Ints

    def at(self, place: Ints, time: Ints, spans_s: tuple[int, ...]) -> list[Ints]:
        """For each span, the pick-ups at each place in so many seconds before each time."""
        return _before(self.keys, place.astype(np.int64) << TIME_BITS | time, spans_s)

    def anywhere(self, time: Ints, spans_s: tuple[int, ...]) -> list[Ints]:
        """The same at all places together."""
        return _before(self.time, time, spans_s)


def _before(ordered: Ints, ends: Ints, spans: tuple[int, ...]) -> list[Ints]:
    """For each span, how many of the `ordered` lie within so much before each of the `ends`."""
    until, counts = ordered.searchsorted(ends), np.zeros((len(spans), *np.shape(ends)), int)
    if len(ordered):
        # Most places have none, which the last one before the end shows without another search.
        some = (until > 0) & (ordered[until - 1] >= ends - max(spans))
        until, ends = until[some], ends[some]
        for count, span in zip(counts, spans, strict=True):
            count[some] = until - ordered.searchsorted(ends - span)
    return list(counts)


class Situation(NamedTuple):
    """A row for each asking cab."""

    time: Ints
    """Unix seconds."""
    local_s: Ints
    """The same by the city's clock, which gives the minute and the day of the week."""
    lat: Floats
    lon: Floats
    hired_lat: Floats
    hired_lon: Floats
    """Where its last trip began, or NaN."""
    recent: RecentPickups | None
    """None without a feed."""
    context: Context | None = None
    """The table of context, looked up by the places that are scored."""

    def at_points(self, lat: Floats, lon: Floats) -> "Situation":
        """The same, for scoring these points rather than areas."""
        return self._replace(context=self.context.over_points(lat, lon)) if self.context else self

    def where(self, cabs: Ints | Bools) -> "Situation":
        """Select some of the cabs."""
        return Situation._make([*(values[cabs] for values in self[:-2]), *self[-2:]])

    def column(self, cabs: Ints | Bools) -> "Situation":
        """Some of the cabs, as arrays of cabs x 1 that broadcast against their candidates."""
        return Situation._make([*(values[cabs, None] for values in self[:-2]), *self[-2:]])
