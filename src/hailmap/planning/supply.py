"""The fleet's supply as a dispatcher sees it: the queues at stands, and where cabs are short."""

from typing import NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.fleet.state import SILENT_S, FleetState
from hailmap.planning.advised_cabs import still_following
from hailmap.planning.outlook import UsualHour
from hailmap.planning.wait import WaitPlanner

MOST_SHORTAGES = 8
APART_REACHES = 2.5
"""Two shortages lie this many reaches apart, so that they hardly share a passenger."""


class Queues(NamedTuple):
    """A row for each stand."""

    area: Ints
    cabs: Ints
    """The vacant cabs on its grounds."""
    wait_min: Floats
    """For a cab that joins now."""


class Shortages(NamedTuple):
    """A row for each place that lacks a cab or more, worst first."""

    area: Ints
    cabs: Floats
    """How many are lacking around it."""
    pickups_an_hour: Floats
    """The fleet's expected street hails around it."""


def supply(planner: WaitPlanner, fleet: FleetState, now_s: int) -> tuple[Queues, Shortages]:
    """Compare the vacant cabs with the present demand. This changes nothing for later advice."""
    usual_at, has_feed = planner.usual.at, fleet.has_feed(now_s)
    present = planner.nowcast.present(fleet, now_s, usual_at) if has_feed else usual_at(now_s)
    cabs = fleet.vacant(now_s)
    return _queues(planner, present, cabs), _shortages(planner, present, cabs, now_s)


def _queues(planner: WaitPlanner, present: UsualHour, cabs: np.ndarray) -> Queues:
    """Count the cabs at each stand. Silent ones count, as devices sleep in a queue."""
    entrance = planner.tables.stands.area
    area = planner.areas.at(cabs["lat"], cabs["lon"])
    stand = planner.nowcast.stand_of[area[area >= 0]]
    count = np.bincount(stand[stand >= 0], minlength=len(entrance))
    return Queues(entrance, count, present.queue_min[entrance])


def _shortages(planner: WaitPlanner, present: UsualHour, cabs: np.ndarray, now_s: int) -> Shortages:
    """Find the places whose share of the passengers most exceeds their share of searching cabs.

    short(a) = sum over areas b near a of  weight(a, b) x (cabs x demand share(b) - cabs in b)

    A cab that follows advice counts where it is heading.
    """
    cabs = cabs[np.abs(cabs["seen_s"] - now_s) <= SILENT_S]
    heading = still_following(cabs, now_s) > 0.5
    lat, lon = (np.where(heading, cabs[f"target_{axis}"], cabs[axis]) for axis in ("lat", "lon"))
    area = planner.areas.at(lat, lon)
    on_street = planner.nowcast.on_street
    searching = np.bincount(area[area >= 0], minlength=len(on_street)) * on_street
    demand = present.demand * on_street
    fair = searching.sum() * demand / max(demand.sum(), 1e-9)
    short = planner.near.sums(fair - searching) * on_street

    chosen: list[int] = []
    left, at = short.copy(), planner.network.at
    while len(chosen) < MOST_SHORTAGES and left.max() >= 1:
        chosen.append(int(left.argmax()))
        left[np.abs(at - at[chosen[-1]]) < APART_REACHES * planner.tables.constants.reach_m] = 0
    own_an_hour = 60 * planner.near.sums(demand) / (planner.tables.constants.market_factor or 1)
    return Shortages(np.array(chosen, int), short[chosen], own_an_hour[chosen])
