"""Which cabs count against the next advice, and how much."""

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.areas import Areas
from hailmap.ids import unpadded
from hailmap.planning.wait_search import Cabs

FRESH_FIX_S = 150
GRACE_MIN, LAPSE_MIN = 0.5, 1
"""Advice that is not renewed within the grace after its `ask_again_min` fades over `LAPSE_MIN`."""
UNKNOWN_WAIT_MIN = 10
NEGLIGIBLE = 0.02


def still_following(cabs: np.ndarray, now_s: float) -> Floats:
    """The chance that each cab of `FleetState.vacant` is still vacant and following its advice.

    A fresh fix shows that it is vacant. Without one, the chance falls as its promised wait goes
    by. It falls fast once the cab should have asked again, which also keeps a cab without an ID
    from counting twice for long. Advice from the future, as from a wrong clock, fades alike.
    """
    age_min = np.abs(now_s - cabs["advised_s"]) / 60
    wait_min = np.where(cabs["wait_min"] > 0, cabs["wait_min"], UNKNOWN_WAIT_MIN)
    seen = np.abs(now_s - cabs["fix_s"]) < FRESH_FIX_S
    overdue_min = np.maximum(age_min - cabs["ask_again_min"] - GRACE_MIN, 0)
    chance = np.exp(-np.where(seen, 0, age_min / wait_min) - overdue_min / LAPSE_MIN)
    return np.where(chance > NEGLIGIBLE, chance, 0)


def advised_cabs(asking: Queries, fleet: FleetState, areas: Areas) -> tuple[Cabs, Ints]:
    """The advised cabs followed by the asking ones, and each query's row among them.

    A driver has one row, however often they ask.
    """
    now_s = asking.time[0]
    known = fleet.vacant(now_s)
    weight = still_following(known, now_s)
    known, weight = known[weight > 0], weight[weight > 0]
    own = len(known) + np.arange(len(asking.time))
    first_ask: dict[str, int] = {}
    for query, driver in enumerate(asking.driver):
        if driver:
            own[query] = first_ask.setdefault(unpadded(driver), own[query])
    rows = fleet.rows_of(asking.driver)
    place = known["row"].searchsorted(rows)
    has_advice = np.append(known["row"], -2)[place] == rows
    own[has_advice] = place[has_advice]

    nowhere = np.full(len(own), -1)
    here = np.concatenate([areas.at(known["lat"], known["lon"]), nowhere])
    target = np.concatenate([areas.at(known["target_lat"], known["target_lon"]), nowhere])
    return Cabs(here, target, np.concatenate([weight, np.zeros(len(own))])), own


def no_cabs(queries: int) -> tuple[Cabs, Ints]:
    """The same for cabs that are each answered as if they were alone."""
    return Cabs(np.zeros(0, int), np.zeros(0, int), np.zeros(0)), np.full(queries, -1)
