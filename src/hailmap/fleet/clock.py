"""The fleet's clock, which is the time in fixes and queries and never the wall's."""

from itertools import islice
from statistics import median_low

from hailmap.arrays import Floats, Ints

VOTERS = 51


class FleetClock:
    """The median of the times of the last cabs heard from. Each has one vote, however often it
    reports, so no single wrong clock moves it. Recorded days move it as they are played in."""

    def __init__(self) -> None:
        self.now_s: float | None = None
        self._votes: dict[int, float] = {}

    def hear(self, cabs: Ints, time_s: Floats) -> None:
        """Take the times that some cabs have just given, oldest first."""
        for cab, time in zip(cabs[-VOTERS:].tolist(), time_s[-VOTERS:].tolist(), strict=True):
            self._votes.pop(cab, None)
            self._votes[cab] = time
        for cab in list(islice(self._votes, max(len(self._votes) - VOTERS, 0))):
            del self._votes[cab]
        if self._votes:
            self.now_s = float(median_low(self._votes.values()))
