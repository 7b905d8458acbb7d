"""The fleet state: each cab's last position, status and advice."""

from collections.abc import Iterable, Sequence
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hailmap.arrays import Ints
from hailmap.fleet.queries import Destinations, Queries
from hailmap.ids import unpadded
from hailmap.status import Status

MEMORY_S = 1800
"""A cab that was neither seen nor advised within this time of the present does not count."""
FIRST_ROWS = 256
MAX_ROWS = 2**18
"""Beyond this many cabs, those that were heard of longest ago are forgotten."""

CAB = np.dtype(
    [
        ("lat", float),
        ("lon", float),
        ("seen_s", float),  # The time of that position, from a fix or a query.
        ("fix_s", float),  # The time of the last fix. NaN if the cab has only asked.
        ("status", np.int64),
        ("advised_s", float),  # This and the next four are NaN unless the cab has advice.
        ("target_lat", float),
        ("target_lon", float),
        ("wait_min", float),
        ("ask_again_min", float),
        ("row", np.int64),  # Tells cabs apart: see `FleetState.rows_of`.
        ("update", np.int64),  # Counts up, so that it shows which cab was heard of last.
    ]
)
ADVICE_FIELDS = ("advised_s", "target_lat", "target_lon", "wait_min", "ask_again_min")
UNUSED = np.array((*[np.nan] * 4, Status.OFF, *[np.nan] * 5, -1, -1), CAB)


class FleetState:
    """Remembers where each cab is and where it was sent.

    It has no clock of its own: every call brings its times, so recorded days can be played in and
    a cab with a wrong clock affects no other. It holds positions rather than areas, and so
    outlives a change of model. Hold `lock` from reading the state until the advice is recorded.
    """

    def __init__(self) -> None:
        self.lock = RLock()
        self._cabs = np.zeros(0, CAB)
        self._row_of: dict[str, int] = {}
        self._free_rows: list[int] = []
        self._updates = 0

    def observe(
        self,
        driver: Sequence[str],
        lat: ArrayLike,
        lon: ArrayLike,
        time: ArrayLike,
        status: ArrayLike,
    ) -> None:
        """Take in fixes, in any order. One that is older than the cab's last is ignored.

        Args:
            driver: The ID of each fix's cab.
            lat: WGS-84 degrees.
            lon: WGS-84 degrees.
            time: Unix seconds.
            status: A `Status` for each fix, or one for all.
        """
        with self.lock:
            rows = self._claim_rows(driver)
            rows, lat, lon, time, status = np.broadcast_arrays(rows, lat, lon, time, status)
            cabs = self._cabs
            # A cab that stopped being vacant has used its advice up, whatever it did next.
            ended = (status != Status.VACANT) & (time >= cabs["advised_s"][rows])
            self._set(rows[ended], **dict.fromkeys(ADVICE_FIELDS, np.nan))
            # In order of time, so that a cab's newest fix is written last.
            new = np.argsort(time, kind="stable")
            new = new[~(time[new] < cabs["seen_s"][rows[new]])]
            self._set(rows[new], lat=lat[new], lon=lon[new], status=status[new])
            self._set(rows[new], seen_s=time[new], fix_s=time[new])

    def record(self, cabs: Queries, sent: Destinations) -> None:
        """Remember advice. It replaces that driver's earlier advice, and counts as a sighting."""
        with self.lock:
            stays = np.isnan(sent.lat)
            self._set(
                self._claim_rows(cabs.driver),
                lat=cabs.lat,
                lon=cabs.lon,
                seen_s=cabs.time,
                status=Status.VACANT,
                advised_s=cabs.time,
                target_lat=np.where(stays, cabs.lat, sent.lat),
                target_lon=np.where(stays, cabs.lon, sent.lon),
                wait_min=sent.wait_min,
                ask_again_min=sent.ask_again_min,
            )

    def vacant(self, now_s: float) -> np.ndarray:
        """A copy of the cabs that were vacant when last heard of, with the fields of `CAB`."""
        with self.lock:
            recent = np.abs(self._cabs["seen_s"] - now_s) <= MEMORY_S
            return self._cabs.compress(recent & (self._cabs["status"] == Status.VACANT))

    def rows_of(self, drivers: Iterable[str | None]) -> Ints:
        """Each driver's `row`, or -1 for one that the state does not hold."""
        rows = [self._row_of.get(unpadded(driver), -1) if driver else -1 for driver in drivers]
        return np.array(rows, np.int64)

    def _set(self, rows: Ints, **values: Any) -> None:
        for name, value in values.items():
            self._cabs[name][rows] = value

    def _claim_rows(self, drivers: Any) -> Ints:
        """Each driver's row. New drivers, and every cab without an ID, get a free one."""
        rows = self.rows_of(drivers)
        self._updates += 1
        self._cabs["update"][rows[rows >= 0]] = self._updates
        newcomers = np.flatnonzero(rows < 0).tolist()
        if len(newcomers) > len(self._free_rows):
            self._make_room(len(newcomers))
        for index in newcomers:
            if not drivers[index]:
                rows[index] = self._free_rows.pop()
                continue
            driver = unpadded(drivers[index])
            if driver not in self._row_of:
                self._row_of[driver] = self._free_rows.pop()
            rows[index] = self._row_of[driver]
        self._set(rows, row=rows, update=self._updates)
        return rows

    def _make_room(self, needed: int) -> None:
        """Forget the cabs that no longer count, and grow until half of the table is free."""
        cabs = self._cabs
        used = np.flatnonzero(cabs["row"] >= 0)
        used = used[np.argsort(-cabs["update"][used], kind="stable")]
        if len(used):
            # The present is a median, so that no single wrong clock decides who is forgotten.
            now_s = np.median(cabs["seen_s"][used[: len(used) // 4 + 1]])
            keep = np.abs(cabs["seen_s"][used] - now_s) <= MEMORY_S
            keep &= np.cumsum(keep) <= MAX_ROWS // 2
            keep |= cabs["update"][used] == self._updates
            cabs[used[~keep]] = UNUSED
        self._row_of = {name: row for name, row in self._row_of.items() if cabs["row"][row] >= 0}
        size = max(FIRST_ROWS, 2 * (int(np.count_nonzero(cabs["row"] >= 0)) + needed))
        self._cabs = np.concatenate([cabs, np.full(max(size - len(cabs), 0), UNUSED)])
        self._free_rows = np.flatnonzero(self._cabs["row"] < 0)[::-1].tolist()
