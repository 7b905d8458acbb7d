"""How fast the judges' cabs drive: as fast as real ones did, at that hour and in that place."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hailmap.arrays import Floats, Ints, Positions
from hailmap.evaluation.policies.tracks import MINUTE_S, Tracks
from hailmap.geo.clock import Clock
from hailmap.geo.slots import SLOTS

SPELL_MIN, STRAIGHT, MOVING_M = 3, 0.8, 300
"""A cab was heading somewhere if, over so many minutes, it got this straight and this far."""
SQUARE_M = 1500
MIN_SPELLS = 10
"""A slot or a square with fewer has the pace of the whole city."""


@dataclass(frozen=True)
class Pace:
    """Metres a minute as the crow flies: the slot's pace times a factor of the place."""

    clock: Clock
    by_slot: Floats
    by_square: dict[int, float]

    @classmethod
    def of(cls, earlier: Tracks, clock: Clock, tracked: bool) -> "Pace":
        """Take the medians of vacant cabs that were heading somewhere.

        Without tracks, take those of trips, which are slower as they include getting in and out.
        """
        at, time_s, pace = _spells(earlier)
        if not tracked or len(pace) < MIN_SPELLS:
            at, time_s, pace = _trips(earlier)
        slot = clock.slot(time_s)
        of_slot = _medians(slot, pace)
        by_slot = np.array([of_slot.get(one, np.median(pace)) for one in range(SLOTS)])
        return cls(clock, by_slot, _medians(_square(at), pace / by_slot[slot]))

    def at(self, places: Positions, time_s: Ints) -> Floats:
        """The pace of cabs that set out from some places at some times."""
        factor = [self.by_square.get(square, 1) for square in _square(places).tolist()]
        return self.by_slot[self.clock.slot(time_s)] * factor


def _spells(tracks: Tracks) -> tuple[Positions, Ints, Floats]:
    """The start, the time and the pace of each spell in which a cab was heading somewhere."""
    # A search's last step is short of a minute, so no spell includes it.
    count = np.maximum(tracks.steps - 1, 0) // SPELL_MIN
    search = np.repeat(np.arange(len(tracks)), count)
    minute = SPELL_MIN * (np.arange(len(search)) - (np.cumsum(count) - count)[search])
    spell = tracks.path[(tracks.first[search] + minute)[:, None] + np.arange(SPELL_MIN + 1)]
    metres = np.abs(spell[:, -1] - spell[:, 0])
    heading = (metres > MOVING_M) & (metres > STRAIGHT * np.abs(np.diff(spell)).sum(1))
    time_s = tracks.start_s[search] + MINUTE_S * minute
    return spell[heading, 0], time_s[heading], metres[heading] / SPELL_MIN


def _trips(tracks: Tracks) -> tuple[Positions, Ints, Floats]:
    """The start, the time and the pace of each trip that is known to have led somewhere."""
    metres = np.abs(tracks.trip_end - tracks.end)
    moved = (metres > 0) | (not metres.any())
    pace = np.maximum(metres / np.maximum(tracks.trip_s / MINUTE_S, 1), 1)
    return tracks.end[moved], tracks.end_s[moved], pace[moved]


def _square(at: Positions) -> Ints:
    return (at.real // SQUARE_M * 100_000 + at.imag // SQUARE_M).astype(int)


def _medians(key: Ints, values: Floats) -> dict[int, float]:
    groups = pl.DataFrame({"key": key, "value": values}).group_by("key")
    medians = groups.agg(pl.median("value"), pl.len()).filter(pl.col("len") >= MIN_SPELLS)
    return dict(medians["key", "value"].rows())
