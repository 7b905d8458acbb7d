"""Planning the wait: where each cab finds a fare soonest, given the cabs that already have advice.

This file gathers what the search in `wait_search.py` needs, and turns its plans into ranks.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.geo.plane import Plane
from hailmap.geo.roads import Neighbours
from hailmap.planning import wait_search
from hailmap.planning.advised_cabs import AdvisedCabs, no_cabs
from hailmap.planning.nowcast import Nowcast
from hailmap.planning.outlook import (
    LOCAL_FADE,
    LOCAL_TRUST,
    UsualHour,
    market_factor,
    stay_minutes,
)
from hailmap.planning.ranked import RankedAreas
from hailmap.planning.search_tables import Asks, Network, Outlook, Plans
from hailmap.planning.tables import WaitTables
from hailmap.planning.usual_steps import STEP_S, DemandFactor, UsualSteps

OFF_ROAD_M = 20_000
"""With no radius given, a cab this far from any known area still gets advice."""
NOWCAST_S = 100
"""A nowcast is used for this long before it is worked out again."""
FULL_ADOPTION = 0.85
"""Even when every cab follows, only about this share has advice that counts at any time."""
MAX_TOLL = 6
"""In usual searches."""
ONWARD_TOLL = 0.85
"""The search expects this share of the usual toll ahead, so it looks for places with less."""

KeptNowcasts = dict[bool, tuple[int, UsualHour]]
"""By whether the goal is `earnings`: when the nowcast was made, and the nowcast."""


class WaitPlanner:
    """Ranks areas for the goals `wait` and `earnings`, and gives the waits of any others."""

    def __init__(
        self,
        areas: Areas,
        is_target: Bools,
        clock: Clock,
        tables: WaitTables,
        demand_factor: DemandFactor | None = None,
    ) -> None:
        self.areas, self.clock = areas, clock
        self.plane = Plane(*areas.circle[:2])
        roads, stands = tables.roads, tables.stands
        self.near = near = tables.near or Neighbours.of(areas, roads, tables.constants.reach_m)
        factor = tables.constants.market_factor or market_factor(tables.demand, tables.vacant, near)
        constants = tables.constants._replace(market_factor=factor)
        self.tables = tables = replace(tables, constants=constants)
        self.usual = UsualSteps(tables, near, is_target, clock, demand_factor)
        queue_range = np.zeros((len(areas), 2))
        queue_range[stands.area] = stands.range
        self.network = Network(
            at=self.plane.metres(*areas.centres),
            size_m=float(areas.tiling.size_m),
            road_first=roads.first.astype(np.int32),
            road_to=roads.to.astype(np.int64),
            road_min=roads.minutes.astype(float),
            usual_road_min=float(np.median(roads.minutes)) if len(roads.to) else 1.0,
            near_first=near.first.astype(np.int32),
            near_area=near.area.astype(np.int32),
            near_weight=near.weight.astype(float),
            is_target=is_target.copy(),
            queue_range=queue_range,
        )
        self.nowcast = Nowcast(areas, self.network.at, is_target, near, tables)
        self._advised: WeakKeyDictionary[FleetState, AdvisedCabs] = WeakKeyDictionary()
        self._nowcasts: WeakKeyDictionary[FleetState, KeptNowcasts] = WeakKeyDictionary()

    @cached_property
    def stay_min(self) -> Floats:
        """Slots x areas: the usual wait of a cab that is there, for the map."""
        return stay_minutes(self.tables, self.near)

    def rank(
        self,
        cabs: Queries,
        fleet: FleetState | None,
        into: RankedAreas,
        radius_m: float | None,
        goal: str,
    ) -> None:
        """Plan for valid queries, in their order.

        Args:
            cabs: With a `fleet`, they must ask in order, within one `STEP_S`.
            fleet: The other cabs. Without it, each cab is answered as if it were alone.
            into: Gets the result. Under `demand`, its areas and scores are given and are kept.
            radius_m: How far away an area may be, or None for as far as pays.
            goal: `wait`, `earnings` or `demand`.
        """
        for rows in _by_step(cabs.time) if fleet is None else [np.arange(len(cabs.time))]:
            wanted = into.area[rows] if goal == "demand" else into.area[rows, :0]
            plans = self._plans(cabs.where(rows), fleet, into, wanted, radius_m, goal)
            into.wait_min[rows] = plans.wait_min
            into.wait_low_min[rows] = plans.low_min
            into.wait_high_min[rows] = plans.high_min
            into.drive_min[rows] = plans.drive_min
            into.corners[rows] = plans.corners
            if goal != "demand":
                into.area[rows] = plans.area
                into.score[rows] = self._score(plans, cabs.time[rows], goal)

    def _plans(
        self,
        cabs: Queries,
        fleet: FleetState | None,
        like: RankedAreas,
        wanted: Ints,
        radius_m: float | None,
        goal: str,
    ) -> Plans:
        count, now_s = len(cabs.time), int(cabs.time[0])
        usual, adoption = self.usual.at(now_s, goal == "earnings"), 0.0
        (advised, own), minute = no_cabs(count), np.zeros(count)
        if fleet:
            advised, own = self._advised_of(fleet).before(cabs, fleet)
            minute = (cabs.time // 60 - now_s // 60).astype(float)
            # Cabs that ask together are about to be advised too.
            colleagues = float(advised.weight[count:] @ (advised.target[count:] >= 0))
            colleagues += len(set(own[minute == 0])) - 1
            if fleet.has_feed(now_s):
                usual = self._present(fleet, now_s, goal == "earnings")
                adoption = colleagues / (colleagues + usual.vacant)
            else:
                adoption = min(colleagues / usual.vacant, 1)
                usual = usual._replace(others=usual.others * (1 - adoption))
        outlook = _outlook(usual, adoption)
        at = self.plane.metres(cabs.lat, cabs.lon)
        origin, access_m = self._origins(cabs, at, outlook, radius_m or OFF_ROAD_M)
        asks = Asks(
            cab=own,
            minute=minute,
            at=at,
            origin=origin,
            access_min=access_m * self.tables.roads.min_a_m,
            radius_m=float(radius_m or np.inf),
            wanted=np.ascontiguousarray(wanted),
        )
        shape = (count, like.area.shape[1])
        plans = Plans(
            wanted.copy() if wanted.size else np.full(shape, -1),
            np.full(shape, np.inf),
            *(np.full(shape, np.nan) for _ in range(4)),
            np.full((*shape, like.corners.shape[2]), -1, np.int32),  # type: ignore[call-arg]
        )
        plan_all = wait_search.plan_all.for_work(count + len(advised.here) // 100)
        plan_all(self.network, outlook, advised, asks, plans)
        return plans

    def _advised_of(self, fleet: FleetState) -> AdvisedCabs:
        if fleet not in self._advised:
            self._advised[fleet] = AdvisedCabs(self.areas)
        return self._advised[fleet]

    def _present(self, fleet: FleetState, now_s: int, earnings: bool) -> UsualHour:
        """The nowcast, which is kept for `NOWCAST_S`."""
        kept = self._nowcasts.setdefault(fleet, {})
        if earnings not in kept or abs(now_s - kept[earnings][0]) >= NOWCAST_S:
            present = self.nowcast.present(fleet, now_s, partial(self.usual.at, earnings=earnings))
            kept[earnings] = now_s, present
        return kept[earnings][1]

    def _origins(
        self, cabs: Queries, at: np.ndarray, outlook: Outlook, within_m: float
    ) -> tuple[Ints, Floats]:
        """Each cab's area, or else the nearest from which a target can be reached, or -1."""
        origin, access_m = self.areas.at(cabs.lat, cabs.lon), np.zeros(len(at))
        for row in np.flatnonzero((origin < 0) | np.isinf(outlook.onward_min[origin])).tolist():
            metres = np.abs(self.network.at - at[row])
            metres[np.isinf(outlook.onward_min)] = np.inf
            nearest = metres.argmin()
            origin[row] = nearest if metres[nearest] <= within_m else -1
            access_m[row] = metres[nearest]
        return origin.astype(np.int64), access_m

    def _score(self, plans: Plans, time_s: Ints, goal: str) -> Floats:
        """Fares an hour of search, or the takings in the next hour."""
        cost_min = np.where(plans.area < 0, np.nan, plans.cost_min)
        if goal == "wait":
            return 60 / cost_min
        return self.tables.worth_a_min[self.clock.slot(time_s), None] * (60 - cost_min)


def _outlook(usual: UsualHour, adoption: float) -> Outlook:
    """Add what follows from the advised share of the vacant cabs.

    A colleague who loses a fare takes the next from another colleague with that chance, and so
    on, which makes the toll adoption^2 / (`FULL_ADOPTION` - adoption) usual searches.
    """
    toll_min = usual.search_min * min(adoption**2 / max(FULL_ADOPTION - adoption, 1e-9), MAX_TOLL)
    return Outlook(
        demand=usual.demand,
        others=usual.others,
        log_local_factor=usual.log_local_factor,
        local_trust=float(LOCAL_TRUST * np.exp(-adoption / LOCAL_FADE)),
        gain_min=usual.gain_min,
        queue_min=usual.queue_min,
        min_a_cab=usual.min_a_cab,
        onward_min=usual.onward_min + ONWARD_TOLL * adoption * toll_min,
        pace=float(usual.pace),
        toll_min=float(toll_min),
        search_min=float(usual.search_min),
    )


def _by_step(time_s: Ints) -> Iterator[Ints]:
    order = np.argsort(time_s, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(time_s[order] // STEP_S)) + 1)
