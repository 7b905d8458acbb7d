"""A fleet state that several processes share, each with a whole copy that follows one log."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, Literal
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike

from hailmap.arrays import Bools
from hailmap.fleet.event_log import PAGE_EVENTS, EventLog, LogUnavailable
from hailmap.fleet.events import Event, as_columns
from hailmap.fleet.outbox import Outbox
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState
from hailmap.status import Status

FOLLOW_S = 0.05
"""How often an idle process reads the log."""
TRIM_S = 1.0
"""How often the log is trimmed, or tried again after a failure."""
PAGES_BEHIND = 10
"""A caller waits for no more of the log than this. The rest is read in the background."""
DELAYED_S = 1.0
"""Advice that arrives so far out of order was held up by an outage, and may be out of date."""
logger = logging.getLogger("uvicorn.error")


class SharedFleetState(FleetState):
    """A `FleetState` that writes its changes to a log, and applies those of other processes.

    Taking `lock` excludes the other processes too, and first catches up with the log. So every
    copy makes the same changes in the same order. While the log is unavailable, the copy works
    alone and keeps its changes to send later. Use it within `following()`.
    """

    def __init__(self, log: EventLog) -> None:
        super().__init__()
        self.in_step = False
        """Whether this copy has all of the log, and the log has all of this copy's changes."""
        self._log = log
        self._failed = self._warned = False
        self._writer = uuid4().hex[:16]
        self._outbox = Outbox()
        self._last_applied: dict[str, int] = {}
        self._newest_made_s = 0.0
        self._lock = NestedLock(self._enter, self._leave)
        self.lock: Any = self._lock

    def observe(
        self,
        driver: Sequence[Any],
        lat: ArrayLike,
        lon: ArrayLike,
        time: ArrayLike,
        status: ArrayLike,
    ) -> dict[str, int]:
        return self._change("fixes", driver, [lat, lon, time, status])

    def record(self, cabs: Queries, sent: Destinations) -> None:
        numbers = sent[: Destinations._fields.index("routes")]
        self._change("advice", cabs.driver, [cabs.lat, cabs.lon, cabs.time, *numbers])

    @contextmanager
    def following(self) -> Iterator[None]:
        """Rebuild the state from the log, and follow it in a thread until the block ends."""
        stop = threading.Event()
        follower = threading.Thread(target=self._follow, args=[stop], daemon=True)
        with closing(self._log):
            while not (self.in_step or self._failed):
                self._exchange()
            follower.start()
            try:
                yield
            finally:
                stop.set()
                follower.join()

    def _change(self, kind: Literal["fixes", "advice"], driver: Any, fields: list[Any]) -> Any:
        """Apply a change here, and queue it for the log, which gets it as the lock is released."""
        drivers = [None if name is None else str(name) for name in driver]
        columns = as_columns(fields, len(drivers))
        with self.lock:
            event = Event(self._writer, self._outbox.last + 1, time.time(), kind, drivers, columns)
            data = event.to_bytes()
            outcome = self._apply_event(event)
            self._outbox.add(data)
        return outcome

    def _apply_event(self, event: Event) -> Any:
        self._last_applied[event.writer] = event.number
        self._newest_made_s = max(self._newest_made_s, event.made_s)
        if event.kind == "fixes":
            outcomes = super().observe(event.drivers, *event.columns)
            if outcomes["kept"]:
                self.fed_at_s = event.made_s  # The event may be an old one from the log.
            return outcomes
        lat, lon, time_s = event.columns[:3]
        cabs = Queries(lat, lon, time_s.astype(np.int64), np.array(event.drivers, object))
        sent = event.columns[3:]
        if event.made_s < self._newest_made_s - DELAYED_S:
            current = ~self._superseded(cabs)
            cabs, sent = cabs.where(current), sent[:, current]
        return super().record(cabs, Destinations(*sent)) if len(cabs.time) else None

    def _superseded(self, cabs: Queries) -> Bools:
        """Which cabs have had other advice, or have stopped being vacant, since they asked."""
        rows = self.rows_of(cabs.driver)
        known = rows >= 0
        now, asked_s = self._cabs.take(rows[known]), cabs.time[known]
        busy = (now["status"] != Status.VACANT) & (now["seen_s"] >= asked_s)
        superseded = np.zeros(len(rows), bool)
        superseded[known] = busy | (now["advised_s"] > asked_s)
        return superseded

    def _enter(self) -> None:
        if not self.in_step:
            return
        with self._noting_failure():
            self._log.acquire()
            if not any(self._read_page() for _ in range(PAGES_BEHIND)):
                self.in_step = False
                self._log.release()

    def _leave(self) -> None:
        if not self.in_step:
            return
        with self._noting_failure():
            if self._outbox.unsent:
                self.in_step = self._send_page()
            self._log.release()

    def _read_page(self) -> bool:
        """Apply the next events that are new here, and return whether the log has no more."""
        page = self._log.read()
        for data in page:
            try:
                event = Event.from_bytes(data)
            except (ValueError, TypeError):
                logger.warning("Skipped an event in the fleet's log that hailmap did not write.")
                continue
            if event.number > self._last_applied.get(event.writer, 0):
                self._apply_event(event)
        return len(page) < PAGE_EVENTS

    def _send_page(self) -> bool:
        """Send the next changes that the log lacks, and return whether it now has them all."""
        outbox = self._outbox
        events, last = outbox.next_page()
        outbox.stored = self._log.append(events, outbox.stored, last)
        return not outbox.unsent

    def _exchange(self) -> None:
        """Send a page and read a page, without holding up other processes."""
        with self._lock.in_this_process(), self._noting_failure():
            if self._failed:
                return
            all_sent = self._send_page()
            all_read = self._read_page()
            self.in_step = all_sent and (all_read or self.in_step)
            if self._warned and self.in_step:
                self._warned = False
                logger.info("The fleet's state is shared again.")

    def _follow(self, stop: threading.Event) -> None:
        next_trim = 0.0
        while not stop.wait(FOLLOW_S if self.in_step or self._failed else FOLLOW_S / 10):
            if time.monotonic() >= next_trim:
                self._trim()
                next_trim = time.monotonic() + TRIM_S
            self._exchange()

    def _trim(self) -> None:
        """Delete old events, which after a failure also shows whether the log is back."""
        with self._lock.in_this_process():
            self._outbox.trim()
        try:
            self._log.trim()  # Without the lock, so that no request waits for a log that hangs.
            self._failed = False
        except LogUnavailable as error:
            with self._lock.in_this_process():
                self._note_failure(error)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except LogUnavailable as error:
            self._note_failure(error)

    def _note_failure(self, error: LogUnavailable) -> None:
        if not self._warned:
            logger.warning("The fleet's state cannot be shared (%s). Answering from memory.", error)
        self.in_step = False
        self._failed = self._warned = True


class NestedLock:
    """A reentrant lock that calls `enter` and `leave` at the ends of its outermost block."""

    def __init__(self, enter: Callable[[], None], leave: Callable[[], None]) -> None:
        self._enter, self._leave = enter, leave
        self._threads = threading.RLock()
        self._depth = 0

    def __enter__(self) -> None:
        self._threads.acquire()
        self._depth += 1
        try:
            if self._depth == 1:
                self._enter()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error: object) -> None:
        try:
            if self._depth == 1:
                self._leave()
        finally:
            self._depth -= 1
            self._threads.release()

    @contextmanager
    def in_this_process(self) -> Iterator[None]:
        """Hold the lock without those calls."""
        with self._threads:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
