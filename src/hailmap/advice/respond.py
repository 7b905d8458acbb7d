"""From queries to ranked areas and points: the one path of the library, service and replay."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.advice.notes import is_answerable, notes_for
from hailmap.advice.parts import ModelParts
from hailmap.arrays import Ints
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState
from hailmap.planning.ranked import RankedAreas
from hailmap.settings import Asking

POINTS = 5
"""An answer names at most this many in each area."""
ROUND_S = 60
"""Cabs that ask within one such round are planned in one call."""


class Answers(NamedTuple):
    """A row for each query."""

    ranked: RankedAreas
    points: Ints
    """Queries x ranks x points, best first, filled with -1."""
    pickups: Ints
    """Queries x ranks: the pick-ups seen in each area in the query's slot."""
    notes: Ints
    """`Note` flags."""


@dataclass(frozen=True)
class ModelPolicy:
    """A model's advice under some options. It is a `Policy`."""

    model: ModelParts
    asking: Asking

    def advise(self, cabs: Queries, fleet: FleetState) -> Destinations:
        """Send each cab to the first point of its first area."""
        return self._destinations(*self._plan(cabs, fleet, top=1))

    def answer(self, queries: Queries, fleet: FleetState) -> Answers:
        """Answer any queries, valid or not, in order of time. Spread advice is recorded."""
        model, top = self.model, self.asking.top
        ranked = RankedAreas.empty(len(queries.time), top)
        points = np.full((*ranked.area.shape, min(POINTS, model.points.of_area.shape[1])), -1)
        for rows in self._rounds(queries):
            cabs = queries.where(rows)
            with fleet.lock:
                part, points[rows] = self._plan(cabs, fleet, top)
                if self.asking.spread:
                    fleet.record(cabs, self._destinations(part, points[rows]))
            ranked.fill(rows, part)
        slot = model.clock.slot(np.maximum(queries.time, 0))
        pickups = model.counts.pickups[slot[:, None], ranked.area]
        notes = notes_for(model, queries, self.asking, ranked, pickups)
        return Answers(ranked, points, pickups, notes)

    def _rounds(self, queries: Queries) -> Iterator[Ints]:
        """The rows of the answerable queries, a round at a time."""
        rows = np.flatnonzero(is_answerable(queries))
        rows = rows[np.argsort(queries.time[rows], kind="stable")]
        if not self.asking.spread:
            yield from [rows] if len(rows) else []
        elif len(rows):
            yield from np.split(rows, np.flatnonzero(np.diff(queries.time[rows] // ROUND_S)) + 1)

    def _plan(self, cabs: Queries, fleet: FleetState, top: int) -> tuple[RankedAreas, Ints]:
        """Rank areas, and then the points inside them."""
        model, asking = self.model, self.asking
        driver = np.array([max(model.driver_number(name), 0) for name in cabs.driver])
        goal = (asking.goal or "wait") if model.waits else "demand"
        others = fleet if asking.spread else None
        ranked = model.planner.rank(cabs, driver, others, goal, top, asking.radius_m)
        slot = model.clock.slot(cabs.time)
        points = model.points.ranked(driver.repeat(top), slot.repeat(top), ranked.area.ravel())
        return ranked, points[:, :POINTS].reshape(len(driver), top, -1)

    def _destinations(self, ranked: RankedAreas, points: Ints) -> Destinations:
        lat, lon = self.model.points.position(points[:, 0, 0], ranked.area[:, 0], self.model.areas)
        return Destinations(
            lat,
            lon,
            wait_min=ranked.wait_min[:, 0],
            wait_low_min=ranked.wait_low_min[:, 0],
            wait_high_min=ranked.wait_high_min[:, 0],
        )
