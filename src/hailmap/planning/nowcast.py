"""Correcting the usual state of the city by what the feed shows now."""

from collections.abc import Callable

import numpy as np

from hailmap.arrays import Bools, Floats, Ints, Positions
from hailmap.fleet.state import SILENT_S, FleetState
from hailmap.geo.areas import Areas
from hailmap.geo.roads import Neighbours
from hailmap.planning.advised_cabs import still_following
from hailmap.planning.outlook import UsualHour
from hailmap.planning.tables import WaitTables
from hailmap.planning.wait_search import crowd, fares_won

WINDOW_MIN = 12
"""A pick-up's weight falls by e in this time, and it is dropped after twice as long."""
SHORTEST_SURGE_MIN = 5
SURGE_WAIT_MIN = 1
"""A surge is seen in its pick-ups, so rivals are there: each for about this long."""
PRIOR = 20
"""The city's levels are shrunk to the usual with so many pick-ups, or cabs."""
WHOLE_FLEET = 0.7
"""A feed with under this share of the usual pick-ups is taken to cover only part of the fleet."""
NOISE, QUEUE_NOISE = 3, 2
"""A place differs from the usual only by what lies beyond so many standard deviations."""
ASKS_WITHIN_S = 75
PARKED_S = 3600
"""A cab that has been vacant for longer is not searching, unless it is in a queue."""
SURGES = 3
"""The search is steered to so many of the largest surges."""


class Nowcast:
    """Turns a feed's recent pick-ups and vacant cabs into the present state of one city."""

    def __init__(
        self, areas: Areas, at: Positions, is_target: Bools, near: Neighbours, tables: WaitTables
    ) -> None:
        self.areas, self.at, self.near, self.tables = areas, at, near, tables
        stands = tables.stands
        self.stand_of = np.full(len(areas), -1)
        """For each area, the stand on whose grounds it lies, or -1."""
        if len(stands.area):
            grounds = np.union1d(np.flatnonzero(stands.grounds), stands.area)
            self.stand_of[grounds] = np.abs(at[grounds, None] - at[stands.area]).argmin(1)
        self.on_street = is_target & (self.stand_of < 0)
        """The city's levels are taken here, which leaves out depots and queues."""

    def present(
        self, fleet: FleetState, now_s: int, usual_at: Callable[[int], UsualHour]
    ) -> UsualHour:
        """The state of the next minutes, in which `others` and `vacant` leave out advised cabs."""
        # The usual state looks about a window ahead, and the pick-ups lie one behind.
        usual, lately = usual_at(now_s), usual_at(now_s - 2 * 60 * WINDOW_MIN)
        level, lull, surge = self._demand(lately, *self._pickups(fleet, now_s))
        coverage = min(level / WHOLE_FLEET, 1)

        cabs = fleet.vacant(now_s)
        area = self.areas.at(cabs["lat"], cabs["lon"])
        cabs, area = cabs[area >= 0], area[area >= 0]
        unadvised = 1 - still_following(cabs, now_s)
        heard = np.abs(now_s - cabs["seen_s"]) <= SILENT_S
        searching = heard & self.on_street[area] & ~(now_s - cabs["vacant_s"] > PARKED_S)
        # A cab that has only just become vacant may be about to ask, and says nothing of adoption.
        settled = searching & ~(now_s - cabs["vacant_s"] < ASKS_WITHIN_S)
        unadvised[searching & ~settled] = unadvised[settled].mean() if settled.any() else 1
        others, share = self._others(usual, area[searching], unadvised[searching], coverage)
        others += self.near.spread(surge * SURGE_WAIT_MIN)
        return usual._replace(
            demand=usual.demand * lull * level / coverage + surge,
            others=others,
            vacant=usual.vacant * share + 1e-9,
            queue_min=self._queue_min(usual, self.stand_of[area], unadvised / coverage),
            onward_min=self._steered(usual.onward_min, surge, others),
        )

    def _pickups(self, fleet: FleetState, now_s: int) -> tuple[Floats, float]:
        """Each area's recent street hails, weighted by age, and the minutes that they stand for."""
        lat, lon, time_s = fleet.pickups().T
        age_min = (now_s - time_s) / 60
        span_min = np.clip((now_s - (fleet.feed_start_s or now_s)) / 60, 1, 2 * WINDOW_MIN)
        area = self.areas.at(lat, lon)
        counts = (area >= 0) & (self.stand_of[area] < 0) & (age_min > -1) & (age_min <= span_min)
        seen = np.bincount(area[counts], np.exp(-age_min[counts] / WINDOW_MIN), len(self.areas))
        return seen.astype(float), float(WINDOW_MIN * -np.expm1(-span_min / WINDOW_MIN))

    def _demand(
        self, lately: UsualHour, seen: Floats, window_min: float
    ) -> tuple[float, Floats, Floats]:
        """Compare the recent pick-ups with the usual.

        Returns:
            The city's level, as a factor. By area, a further factor where pick-ups clearly lack,
            and the pick-ups a minute by which they clearly abound.
        """
        # The model's demand includes other fleets' passengers, whom the feed cannot show.
        own_min = window_min / (self.tables.constants.market_factor or 1)
        expected, seen_near = own_min * lately.demand @ self.on_street, self.near.spread(seen)
        excess = np.zeros(len(seen))
        for _ in range(3):  # A surge must not raise the level by which it is found.
            level = float((seen * (1 - excess) @ self.on_street + PRIOR) / (expected + PRIOR))
            expected_near = level * own_min * lately.near_demand + 1e-9
            noise = NOISE * np.sqrt(expected_near + 1)
            excess = np.maximum(seen_near - expected_near - noise, 0) / (seen_near + 1e-9)
        lull = np.minimum((seen_near + noise) / expected_near, 1)
        return level, lull, seen * excess / max(window_min, SHORTEST_SURGE_MIN)

    def _others(
        self, usual: UsualHour, area: Ints, unadvised: Floats, coverage: float
    ) -> tuple[Floats, float]:
        """The unadvised cabs' weight on each area, and their number as a share of the usual.

        They move on within minutes, so they count where they usually are, unless they pile up.
        """
        level = (len(area) / coverage + PRIOR) / (usual.cabs @ self.on_street + PRIOR)
        share = float(level * (unadvised.mean() if len(area) else 1))
        others = usual.others * share
        counted = self.near.spread(np.bincount(area, unadvised, len(self.areas)))
        return np.maximum(others, counted - NOISE * np.sqrt(others + 1)), share

    def _queue_min(self, usual: UsualHour, stand: Ints, weight: Floats) -> Floats:
        """A queue's wait is its cabs times the minutes between two departures.

        Devices sleep in queues, and some cabs on the grounds only park or pass. So the usual
        length is moved only as far as the count clearly differs from it.
        """
        area, queue_min = self.tables.stands.area, usual.queue_min.copy()
        counted = np.bincount(stand[stand >= 0], weight[stand >= 0], len(area)) + 1
        length = queue_min[area] / usual.min_a_cab[area]
        noise = QUEUE_NOISE * np.sqrt(length + 1)
        queue_min[area] = length.clip(counted - noise, counted + noise) * usual.min_a_cab[area]
        return queue_min

    def _steered(self, onward_min: Floats, surge: Floats, others: Floats) -> Floats:
        """Let the search expect what the largest surges offer, or it might not look that far."""
        surging = np.flatnonzero((surge > 0) & self.on_street)
        for area in surging[np.argsort(-surge[surging])[:SURGES]].tolist():
            metres = np.abs(self.at - self.at[area])
            around = surge[metres < self.tables.constants.reach_m].sum()
            stay_min = 1 / fares_won(around, 1, crowd(others[area]))
            there_min = metres * self.tables.roads.min_a_m + stay_min
            onward_min = np.where(np.isinf(onward_min), np.inf, np.minimum(onward_min, there_min))
        return onward_min
