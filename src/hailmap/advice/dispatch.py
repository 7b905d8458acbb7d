"""Spreading cabs that ask one after another, by remembering where each was last sent."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from hailmap.advice.answers import Advice, Cab
from hailmap.advice.model import Model
from hailmap.advice.ranking import MEMORY_S
from hailmap.settings import Asking

DRIVERS = 50_000
"""Beyond this many, the driver who asked longest ago is forgotten."""


class Dispatch:
    """Areas are remembered by their keys, so the memory outlives a change of model."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._key, self._time = np.full(DRIVERS, -1), np.zeros(DRIVERS, np.int64)
        self._lock = Lock()

    def advise(
        self, model: Model, cabs: Sequence[Cab], drivers: Sequence[str | None], asking: Asking
    ) -> list[Advice]:
        """A cab with no driver ID sees the others, but is not remembered."""
        with self._lock:
            rows = [self._row(driver) if driver else None for driver in drivers]
            sent = np.flatnonzero(self._key[: len(self._rows)] >= 0)
            area, age_s = (
                model.areas.number(self._key[sent]),
                self._time[sent] - min(cab.time for cab in cabs),
            )
            weight = np.exp(-np.abs(age_s) / MEMORY_S)[area >= 0]
            advice = model.advise(
                cabs, asking, np.bincount(area[area >= 0], weight, len(model.areas)).astype(float)
            )
            for row, cab, one in zip(rows, cabs, advice, strict=True):
                if row is not None and one.areas:
                    self._key[row], self._time[row] = model.key_of[one.areas[0].area], cab.time
        return advice

    def _row(self, driver: str) -> int:
        """The driver's row, cleared: a cab does not compete with its own earlier advice."""
        name = hash(driver)
        oldest = (
            next(iter(self._rows))
            if len(self._rows) == DRIVERS and name not in self._rows
            else name
        )
        row = self._rows.pop(oldest, len(self._rows))
        self._rows[name], self._key[row] = row, -1
        return row
