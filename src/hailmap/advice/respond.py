"""From queries to ranked areas and points: the one path of the library, service and replay."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hailmap.advice.notes import Note, is_answerable, notes_for
from hailmap.advice.parts import ModelParts
from hailmap.arrays import Ints
from hailmap.features.situation import Situation
from hailmap.features.task import ANYONE
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FRESH_S, FleetState
from hailmap.planning.ranked import RankedAreas
from hailmap.planning.usual_steps import STEP_S
from hailmap.settings import DEMAND_RADIUS_M, Asking

POINTS = 5
"""An answer names at most this many in each area."""
CORNERS = 24
"""A route has at most this many."""
ROUND_CABS = 250
"""At most so many cabs are planned in one call. Other callers get a turn after each."""
DEMAND_ROUND_S = 60
"""Under `demand`, advice does not fade within a round, so rounds are short."""


class Answers(NamedTuple):
    """A row for each query."""

    ranked: RankedAreas
    points: Ints
    """Queries x ranks x points, best first, filled with -1."""
    pickups: Ints
    """Queries x ranks: the pick-ups seen in each area in the query's slot."""
    notes: Ints
    """`Note` flags."""
    queries: Queries
    """What was asked, in WGS-84."""


@dataclass(frozen=True)
class ModelPolicy:
    """A model's advice under some options. It is a `Policy`."""

    model: ModelParts
    asking: Asking

    def advise(self, cabs: Queries, fleet: FleetState) -> Destinations:
        """Send each cab along its route to the first point of its first area."""
        ranked, points = self._plan(cabs, fleet, top=1, corners=CORNERS)
        corners = ranked.corners[:, 0]
        lats, lons = self.model.areas.centres
        turns = np.column_stack([lats[corners[corners >= 0]], lons[corners[corners >= 0]]])
        ends = (corners >= 0).sum(1).cumsum().tolist()
        routes = [turns[start:end] for start, end in pairwise([0, *ends])]
        return self._destinations(ranked, points)._replace(routes=routes)

    def answer(self, queries: Queries, fleet: FleetState, routes: bool = False) -> Answers:
        """Answer any queries, valid or not, in order of time. Spread advice is recorded."""
        model, top, corners = self.model, self.asking.top, CORNERS if routes else 0
        ranked = RankedAreas.empty(len(queries.time), top, corners)
        width = min(POINTS, model.points.of_area.shape[1])
        points = np.full((*ranked.area.shape, width), -1, np.int32)
        with self._preparing(queries):
            for rows in self.rounds(queries):
                cabs = queries.where(rows)
                with fleet.lock if self.asking.spreads else nullcontext():
                    part, points[rows] = self._plan(cabs, fleet, top, corners)
                    if self.asking.spreads:
                        fleet.record(cabs, self._destinations(part, points[rows]))
                ranked.fill(rows, part)
        slot = model.clock.slot(np.maximum(queries.time, 0))
        pickups = model.counts.pickups[slot[:, None], ranked.area]
        notes = notes_for(model, queries, self.asking, ranked, pickups)
        if self.asking.spreads and model.waits and (last_fix_s := fleet.last_fix_s) is not None:
            stopped = (ranked.area[:, 0] >= 0) & (queries.time > last_fix_s + FRESH_S)
            notes |= stopped * Note.FEED_STOPPED.value
        return Answers(ranked, points, pickups, notes, queries)

    def rounds(self, queries: Queries) -> list[Ints]:
        """The rows of the answerable queries, a round at a time."""
        rows = np.flatnonzero(is_answerable(queries))
        if len(rows) < 2 or not self.asking.spreads:
            return [rows] if len(rows) else []
        rows = rows[np.argsort(queries.time[rows], kind="stable")]
        round_s = DEMAND_ROUND_S if self._goal == "demand" else STEP_S
        rounds = np.split(rows, np.flatnonzero(np.diff(queries.time[rows] // round_s)) + 1)
        return [one[n : n + ROUND_CABS] for one in rounds for n in range(0, len(one), ROUND_CABS)]

    def _preparing(self, queries: Queries) -> AbstractContextManager[None]:
        """For a file of queries, have the planner's hours worked out ahead."""
        if len(queries.time) <= ROUND_CABS or not self.model.waits:
            return nullcontext()
        time_s = np.sort(queries.time[is_answerable(queries)])
        return self.model.wait_planner.usual.preparing(time_s, self._goal == "earnings")

    @property
    def _goal(self) -> str:
        return (self.asking.goal or "wait") if self.model.waits else "demand"

    def _plan(
        self, cabs: Queries, fleet: FleetState, top: int, corners: int
    ) -> tuple[RankedAreas, Ints]:
        """Rank areas, and then the points inside them."""
        model, radius_m = self.model, self.asking.radius_m
        driver = np.array([max(model.driver_number(name), ANYONE) for name in cabs.driver])
        goal = self._goal
        others = fleet if self.asking.spreads else None
        ranked = RankedAreas.empty(len(driver), top, corners)
        situation = self._situation(cabs, fleet)
        if goal == "demand":
            radius_m = radius_m or DEMAND_RADIUS_M
            model.demand_ranker.rank(cabs, driver, situation, others, ranked, radius_m)
        if model.waits:
            model.wait_planner.rank(cabs, others, ranked, radius_m, goal)
        slot = model.clock.slot(cabs.time)
        return ranked, model.points.ranked(driver, slot, ranked.area, situation)[..., :POINTS]

    def _situation(self, cabs: Queries, fleet: FleetState) -> Situation:
        """What the cabs say of themselves, and what the feed adds unless they ask as if alone."""
        hired_lat = hired_lon = np.full(len(cabs.time), np.nan)
        recent = None
        if self.asking.spread is not False and fleet.last_fix_s is not None:
            hired_lat, hired_lon = fleet.last_hired(cabs)
            recent = fleet.recent_pickups()
        local_s = self.model.clock.local(cabs.time)
        positions = cabs.lat, cabs.lon, hired_lat, hired_lon
        return Situation(cabs.time, local_s, *positions, recent, self.model.area_context)

    def _destinations(self, ranked: RankedAreas, points: Ints) -> Destinations:
        lat, lon = self.model.points.position(points[:, 0, 0], ranked.area[:, 0], self.model.areas)
        return Destinations(
            lat,
            lon,
            ask_again_min=ranked.ask_again_min,
            wait_min=ranked.wait_min[:, 0],
            wait_low_min=ranked.wait_low_min[:, 0],
            wait_high_min=ranked.wait_high_min[:, 0],
        )
