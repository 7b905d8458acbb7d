"""The fleet state: each cab's last position, status and advice, and the recent pick-ups."""

from collections import deque
from collections.abc import Iterable, Sequence
from threading import RLock
from time import time as wall_time
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.situation import RECENT_S, RecentPickups
from hailmap.fleet.cabs import CAB, NO_ADVICE, UNUSED
from hailmap.fleet.clock import FleetClock
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.screening import screened, turns
from hailmap.fleet.tracker import is_pickup
from hailmap.geo.distance import distance_m
from hailmap.ids import unpadded
from hailmap.status import Status

MEMORY_S = 1800
"""Cabs are forgotten this long after they were last heard of."""
REINDEX_S = 30
"""Scorers see the recent pick-ups as they were up to so long ago, as indexing them takes time."""
SILENT_S = 300
"""A cab that is not heard of for so long drops out, but for its place in a queue."""
FRESH_S = 150
"""A fix shows the present for so long, and a feed without one has stopped."""
LATE_S = 3 * 3600
"""Fixes that are older than a cab's last by more than this are another day being played in."""
FIRST_ROWS, MAX_ROWS = 256, 2**18
"""Beyond half of `MAX_ROWS`, the cabs that were heard of longest ago are forgotten."""
CHANGES_KEPT = 256


class Promises(NamedTuple):
    """Sums over the advised searches whose fare the feed showed."""

    count: int = 0  # type: ignore[assignment]
    promised_min: float = 0
    waited_min: float = 0


class FleetState:
    """Remembers where each cab is and where it was sent.

    Every call brings its own times, so recorded days can be played in. It holds positions rather
    than areas, and so outlives a change of model. Only `observe` and `record` change it. Hold
    `lock` from reading the state until the advice is recorded.
    """

    def __init__(self) -> None:
        self.lock = RLock()
        self.promises = Promises()
        self.feed_start_s: float | None = None
        """When the feed began, or began again after a stop."""
        self.fed_at_s: float | None = None
        """When a new fix last arrived, by the wall's clock. It is only shown, never planned by."""
        self._cabs = np.zeros(0, CAB)
        self._row_of: dict[str, int] = {}
        self._free_rows: list[int] = []
        self._pickups: list[Floats] = [np.zeros((0, 3))]
        self._recent: tuple[float, RecentPickups] | None = None
        self._clock, self._fix_clock = FleetClock(), FleetClock()
        self._swept_s = -np.inf
        self._updates = 0
        self._changes: deque[Ints] = deque(maxlen=CHANGES_KEPT)

    @property
    def now_s(self) -> float | None:
        """The fleet's clock, in Unix seconds. None until a cab with an ID is heard of."""
        return self._clock.now_s

    @property
    def last_fix_s(self) -> float | None:
        """The same by fixes alone."""
        return self._fix_clock.now_s

    def has_feed(self, now_s: float) -> bool:
        """Whether fixes are coming in for about that time."""
        return self.last_fix_s is not None and abs(now_s - self.last_fix_s) <= FRESH_S

    def observe(
        self,
        driver: Sequence[str | None],
        lat: ArrayLike,
        lon: ArrayLike,
        time: ArrayLike,
        status: ArrayLike,
    ) -> dict[str, int]:
        """Take in fixes, in any order. A bad one is counted, and the rest are kept.

        Args:
            driver: The ID of each fix's cab.
            lat: WGS-84 degrees.
            lon: WGS-84 degrees.
            time: Unix seconds.
            status: A `Status` for each fix, or one for all.

        Returns:
            How many were `kept`, and how many were not for each reason that came up.
        """
        names = np.array(driver, object)
        fixes = np.empty((4, len(names)))
        fixes[0], fixes[1], fixes[2], fixes[3] = lat, lon, time, status
        good, outcomes = screened(names, *fixes)
        order = np.flatnonzero(good)
        order = order[np.argsort(fixes[2, order], kind="stable")]
        with self.lock:
            rows, fixes = self._claim_rows(names[order]), fixes[:, order]
            self._hear_fixes(rows, fixes[2])
            kept = sum(self._apply(rows[turn], *fixes[:, turn]) for turn in turns(rows))
            self._sweep()
            if kept:
                self.fed_at_s = wall_time()
        outcomes["late or repeated"] = len(rows) - kept
        return {"kept": kept} | {reason: count for reason, count in outcomes.items() if count}

    def record(self, cabs: Queries, sent: Destinations) -> None:
        """Remember advice. It replaces that driver's earlier advice, and counts as a sighting."""
        with self.lock:
            rows, stays = self._claim_rows(cabs.driver), np.isnan(sent.lat)
            lat, lon = np.where(stays, cabs.lat, sent.lat), np.where(stays, cabs.lon, sent.lon)
            before = self._cabs.take(rows)
            promised = np.abs(cabs.time - before["advised_s"]) <= MEMORY_S
            self._set(
                rows,
                lat=cabs.lat,
                lon=cabs.lon,
                seen_s=cabs.time,
                status=Status.VACANT,
                advised_s=cabs.time,
                target_lat=lat,
                target_lon=lon,
                away_m=distance_m(cabs.lat, cabs.lon, lat, lon),
                wait_min=sent.wait_min,
                ask_again_min=sent.ask_again_min,
                promised_s=np.where(promised, before["promised_s"], cabs.time),
                promised_min=np.where(promised, before["promised_min"], sent.wait_min),
            )
            named = cabs.driver.astype(bool)
            self._clock.hear(rows[named], cabs.time[named])
            self._sweep()

    def vacant(self, now_s: float) -> np.ndarray:
        """A copy of the cabs that were vacant when last heard of, with the fields of `CAB`."""
        with self.lock:
            return self._cabs.compress(is_vacant(self._cabs, now_s))

    def pickups(self) -> Floats:
        """The recent street hails, as rows of (lat, lon, Unix seconds)."""
        with self.lock:
            self._pickups = [np.concatenate(self._pickups)]
            return self._pickups[0]

    def recent_pickups(self) -> RecentPickups:
        """The same, as scorers take them."""
        with self.lock:
            now_s = self.last_fix_s or 0
            if self._recent is None or abs(now_s - self._recent[0]) >= REINDEX_S:
                self._recent = now_s, RecentPickups(*self.pickups().T)
            return self._recent[1]

    def last_hired(self, cabs: Queries) -> tuple[Floats, Floats]:
        """Where each asking cab's last trip began, or NaN if the feed has not lately shown it."""
        with self.lock:
            rows = self.rows_of(cabs.driver)
            known = np.full(len(rows), UNUSED)
            known[rows >= 0] = self._cabs.take(rows[rows >= 0])
        known[~(np.abs(cabs.time - known["fix_s"]) <= MEMORY_S)] = UNUSED
        return known["hired_lat"], known["hired_lon"]

    def listing(self) -> list[dict[str, Any]]:
        """The cabs with an ID that are not silent, as plain values."""
        with self.lock:
            names, cabs = list(self._row_of), self._cabs.take(list(self._row_of.values()))
            heard = np.abs(cabs["seen_s"] - (self.now_s or 0)) <= SILENT_S
        fields = ["lat", "lon", "seen_s", "status", "target_lat", "target_lon"]
        words = [status.name.lower() for status in Status]
        return [
            {
                "driver": name,
                "lat": lat,
                "lon": lon,
                "time": int(time),
                "status": words[status],
                "target": {"lat": to_lat, "lon": to_lon} if to_lat == to_lat else None,
            }
            for name, shown, (lat, lon, time, status, to_lat, to_lon) in zip(
                names, heard.tolist(), cabs[fields].tolist(), strict=True
            )
            if shown
        ]

    def status_counts(self) -> dict[Status, int]:
        """How many cabs of `listing` have each status."""
        with self.lock:
            rows = np.fromiter(self._row_of.values(), int)
            heard = np.abs(self._cabs["seen_s"][rows] - (self.now_s or 0)) <= SILENT_S
            counts = np.bincount(self._cabs["status"][rows[heard]], minlength=len(Status))
        return dict(zip(Status, counts.tolist(), strict=True))

    def rows_of(self, drivers: Iterable[str | None]) -> Ints:
        """Each driver's `row`, or -1 for one that the state does not hold."""
        rows = [self._row_of.get(unpadded(driver), -1) if driver else -1 for driver in drivers]
        return np.array(rows, np.int64)

    def changes(self, since: Any) -> tuple[Any, np.ndarray | None]:
        """A mark of the present, and the cabs changed since an earlier mark, or None for all."""
        with self.lock:
            mark = (self._changes, self._updates)
            behind = self._updates - since[1] if since and since[0] is self._changes else np.inf
            if behind > len(self._changes):
                return mark, None
            rows = [self._changes[-1 - back] for back in range(int(behind))]
            return mark, self._cabs.take(np.unique(np.concatenate([np.zeros(0, int), *rows])))

    def _hear_fixes(self, rows: Ints, time: Floats) -> None:
        """Move the clocks. A late fix votes with its cab's newer time."""
        newest = self._cabs["seen_s"][rows]
        votes = np.where((time < newest) & (newest - time < LATE_S), newest, time)
        before_s = self.last_fix_s
        self._clock.hear(rows, votes)
        self._fix_clock.hear(rows, votes)
        if before_s is None or abs((self.last_fix_s or 0) - before_s) > SILENT_S:
            self.feed_start_s = self.last_fix_s

    def _apply(self, rows: Ints, lat: Floats, lon: Floats, time: Floats, status: Any) -> int:
        """Take in one fix for each of some cabs. Returns how many were new."""
        before = self._cabs.take(rows)
        # A time from a clock that was ahead must not hold back the right ones that follow.
        was_ahead = before["seen_s"] > (self.now_s or 0) + SILENT_S
        new = ~((time < before["seen_s"]) | (time == before["fix_s"])) | was_ahead
        if not new.all():
            rows, lat, lon, time, status, before = (
                x[new] for x in (rows, lat, lon, time, status, before)
            )
        hailed = is_pickup(before, lat, lon, time, status)
        if hailed.any():
            self._pickups.append(np.column_stack([lat, lon, time])[hailed])
            self._set(rows[hailed], hired_lat=lat[hailed], hired_lon=lon[hailed])
            self._count_promises(before[hailed], time[hailed])
        vacant = status == Status.VACANT
        freed = vacant & ((before["status"] != Status.VACANT) | np.isnan(before["vacant_s"]))
        self._set(rows[freed], vacant_s=time[freed], vacant_lat=lat[freed], vacant_lon=lon[freed])
        self._set(rows[~vacant], vacant_s=np.nan, **NO_ADVICE)
        self._set(rows, lat=lat, lon=lon, seen_s=time, fix_s=time, status=status)
        return len(rows)

    def _count_promises(self, cabs: np.ndarray, pickup_s: Floats) -> None:
        waited_min = (pickup_s - cabs["promised_s"]) / 60
        known = np.isfinite(cabs["promised_min"]) & (waited_min >= 0) & (waited_min < LATE_S / 60)
        more = (
            int(known.sum()),
            float(cabs["promised_min"][known].sum()),
            float(waited_min[known].sum()),
        )
        self.promises = Promises(*(a + b for a, b in zip(self.promises, more, strict=True)))  # type: ignore[arg-type]

    def _set(self, rows: Ints, **values: Any) -> None:
        for name, value in values.items() if len(rows) else ():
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
        self._set(rows[newcomers], row=rows[newcomers], update=self._updates)
        self._changes.append(rows)
        return rows

    def _sweep(self) -> None:
        """Every few minutes of the fleet's clock, forget the positions that are too old to use."""
        if self.now_s is None or abs(self.now_s - self._swept_s) < SILENT_S:
            return
        self._swept_s = self.now_s
        self._forget(self._cabs["seen_s"] < self.now_s - MEMORY_S)
        self._pickups = [self.pickups()[np.abs(self.pickups()[:, 2] - self.now_s) <= RECENT_S]]

    def _make_room(self, needed: int) -> None:
        """Forget the cabs that no longer count, and grow until half of the table is free."""
        cabs = self._cabs
        used = np.flatnonzero(cabs["row"] >= 0)
        used = used[np.argsort(-cabs["update"][used], kind="stable")]
        # Cabs without IDs do not move the clock, so the newest quarter stands for the present too.
        newest_s = np.median(cabs["seen_s"][used[: len(used) // 4 + 1]]) if len(used) else 0
        apart_s = np.abs(cabs["seen_s"][used, None] - [newest_s, self.now_s or newest_s]).min(1)
        keep = (apart_s <= MEMORY_S) & (np.cumsum(apart_s <= MEMORY_S) <= MAX_ROWS // 2)
        keep |= cabs["update"][used] == self._updates
        size = max(FIRST_ROWS, 2 * (int(keep.sum()) + needed))
        self._cabs = np.concatenate([cabs, np.full(max(size - len(cabs), 0), UNUSED)])
        self._forget(used[~keep])

    def _forget(self, rows: Ints | Bools) -> None:
        self._cabs[rows] = UNUSED
        used = (self._cabs["row"] >= 0).tolist()
        self._row_of = {name: row for name, row in self._row_of.items() if used[row]}
        self._free_rows = np.flatnonzero(self._cabs["row"] < 0)[::-1].tolist()
        self._changes = deque(maxlen=CHANGES_KEPT)  # No earlier mark holds now.


def is_vacant(cabs: np.ndarray, now_s: float) -> Bools:
    """Which of some cabs were vacant when last heard of, if that was lately."""
    return (cabs["status"] == Status.VACANT) & (np.abs(cabs["seen_s"] - now_s) <= MEMORY_S)
