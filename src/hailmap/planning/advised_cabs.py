"""Which cabs count against the next advice, and how much."""

from typing import Any

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FRESH_S, FleetState, is_vacant
from hailmap.geo.areas import Areas
from hailmap.geo.distance import distance_m
from hailmap.ids import unpadded
from hailmap.planning.search_tables import Cabs
from hailmap.planning.wait_search import NEGLIGIBLE, unfaded

ASTRAY_M = 600
"""A cab that is this much further from its target than when it was advised ignores the advice."""
UNKNOWN_WAIT_MIN = 10
LARGE_FLEET, RECOUNT_S = 2000, 20
"""With so many vacant cabs, all are weighed anew only this often; in between, those that change.
Fewer are weighed more often in proportion."""
COUNTED = np.dtype(
    [("here", int), ("target", int), ("weight", float), ("advised_s", float), ("wait_min", float)]
)


def still_following(cabs: np.ndarray, now_s: float) -> Floats:
    """The chance that each of the fleet state's cabs is still vacant and following its advice.

    A fresh fix shows that it is vacant. Without one, the chance falls as its promised wait goes
    by. It falls fast once the cab should have asked again, which also keeps a cab without an ID
    from counting twice for long. Advice from the future, as from a wrong clock, fades alike.
    """
    age_min = np.abs(now_s - cabs["advised_s"]) / 60
    wait_min = np.where(cabs["wait_min"] > 0, cabs["wait_min"], UNKNOWN_WAIT_MIN)
    seen = np.abs(now_s - cabs["fix_s"]) < FRESH_S
    chance = unfaded(age_min, np.where(seen, np.inf, wait_min), cabs["ask_again_min"])
    away_m = distance_m(cabs["lat"], cabs["lon"], cabs["target_lat"], cabs["target_lon"])
    on_course = away_m <= cabs["away_m"] + ASTRAY_M
    return np.where((chance > NEGLIGIBLE) & on_course & is_vacant(cabs, now_s), chance, 0)


class AdvisedCabs:
    """One fleet state's advised cabs, summed by one model's areas."""

    def __init__(self, areas: Areas) -> None:
        self.areas = areas
        self._mark: Any = None
        self._counted_s, self._vacant = 0.0, 0
        self._of_row = np.zeros(0, COUNTED)
        # Each has one more entry, which area -1 finds.
        self._here, self._target = np.zeros((2, len(areas) + 1))

    def before(self, asking: Queries, fleet: FleetState) -> tuple[Cabs, Ints]:
        """The advised cabs as a round begins, and each query's row among them.

        Each asking driver has one row, however often they ask. The others have theirs after those.
        """
        self._catch_up(fleet, asking.time[0])
        own = np.arange(len(asking.time))
        first_ask: dict[str, int] = {}
        for query, driver in enumerate(asking.driver):
            if driver:
                own[query] = first_ask.setdefault(unpadded(driver), query)
        rows = fleet.rows_of(asking.driver)
        known = (rows >= 0) & (rows < len(self._of_row)) & (own == np.arange(len(own)))
        askers = np.zeros(len(own), COUNTED)
        askers[known] = self._of_row[rows[known]]
        if self._vacant >= LARGE_FLEET and np.ptp(asking.time) < 60:
            others = self._sums_without(askers)
        else:
            counts = self._of_row["weight"] > 0
            counts[rows[known]] = False
            others = self._of_row[counts]
        here, target, weight, advised_s, wait_min = (
            np.concatenate([askers[name], others[name]]) for name in askers.dtype.names or ()
        )
        return Cabs(here, target, weight, (advised_s - asking.time[0]) / 60, wait_min), own

    def _sums_without(self, askers: np.ndarray) -> np.ndarray:
        """The other cabs as a row for each area that they are in, or were sent to."""
        here, target = self._here.copy(), self._target.copy()
        _add(here, target, askers, -1)
        at, to = np.flatnonzero(here[:-1] > 1e-6), np.flatnonzero(target[:-1] > 1e-6)
        sums = np.full(len(at) + len(to), np.array((-1, -1, 0, np.nan, np.nan), COUNTED))
        sums["here"][: len(at)], sums["target"][len(at) :] = at, to
        sums["weight"] = np.concatenate([here[at], target[to]])
        return sums

    def _catch_up(self, fleet: FleetState, now_s: float) -> None:
        keeps = abs(now_s - self._counted_s) <= RECOUNT_S * min(self._vacant / LARGE_FLEET, 1)
        self._mark, cabs = fleet.changes(self._mark if keeps else None)
        if cabs is None:
            cabs = fleet.vacant(now_s)
            self._counted_s, self._vacant = now_s, len(cabs)
            self._of_row["weight"] = self._here[:] = self._target[:] = 0
        if (missing := cabs["row"].max(initial=-1) + 1 - len(self._of_row)) > 0:
            self._of_row = np.append(self._of_row, np.zeros(missing + len(self._of_row), COUNTED))
        _add(self._here, self._target, self._of_row[cabs["row"]], -1)
        self._of_row["weight"][cabs["row"]] = 0
        cabs = cabs[np.isfinite(cabs["advised_s"])]
        counted = np.empty(len(cabs), COUNTED)
        counted["here"] = self.areas.at(cabs["lat"], cabs["lon"])
        counted["target"] = self.areas.at(cabs["target_lat"], cabs["target_lon"])
        counted["advised_s"], counted["wait_min"] = cabs["advised_s"], cabs["wait_min"]
        counted["weight"] = still_following(cabs, now_s)
        self._of_row[cabs["row"]] = counted
        _add(self._here, self._target, counted, 1)


def _add(here: Floats, target: Floats, cabs: np.ndarray, sign: int) -> None:
    np.add.at(here, cabs["here"], sign * cabs["weight"])
    np.add.at(target, cabs["target"], sign * cabs["weight"])


def no_cabs(queries: int) -> tuple[Cabs, Ints]:
    """What `AdvisedCabs.before` gives, for cabs that are each answered as if they were alone."""
    return Cabs(*np.zeros((2, 0), int), *np.zeros((3, 0))), np.full(queries, -1)
