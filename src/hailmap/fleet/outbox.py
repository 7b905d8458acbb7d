"""The events that a process has made, and which of them the log holds."""

import time
from collections import deque
from itertools import islice
from typing import NamedTuple

from hailmap.fleet.event_log import KEEP_S, PAGE_EVENTS

PAGE_BYTES = 2**20
OUTBOX_BYTES = 2**26


class Kept(NamedTuple):
    time_s: float
    data: bytes


class Outbox:
    """A process's own recent events, kept in case the log misses or loses them."""

    def __init__(self) -> None:
        self.last = 0
        """The number of the newest event."""
        self.stored = 0
        """The number of the newest event that the log holds."""
        self._kept: deque[Kept] = deque()
        self._bytes = 0

    @property
    def unsent(self) -> int:
        """How many of the kept events the log lacks."""
        return min(self.last - self.stored, len(self._kept))

    def add(self, data: bytes) -> None:
        """Keep the next event."""
        self._kept.append(Kept(time.monotonic(), data))
        self._bytes += len(data)
        self.last += 1

    def next_page(self) -> tuple[list[bytes], int]:
        """The oldest events that the log lacks, and the number of the last of them."""
        unsent = list(islice(reversed(self._kept), self.unsent))[::-1]
        events, size = [], 0
        for kept in unsent[:PAGE_EVENTS]:
            events.append(kept.data)
            size += len(kept.data)
            if size > PAGE_BYTES:
                break
        return events, self.last - len(unsent) + len(events)

    def trim(self) -> None:
        """Drop the oldest events, until the rest are within `KEEP_S` and `OUTBOX_BYTES`."""
        oldest_s = time.monotonic() - KEEP_S
        while self._kept and (self._bytes > OUTBOX_BYTES or self._kept[0].time_s < oldest_s):
            self._bytes -= len(self._kept.popleft().data)
