"""The planner's inner loop: each area's chance of a fare, and the best ways to find one.

`docs/planner.md` derives the formulas. Numba compiles this file, so it is written as plain loops,
and its rules stay in one file so that Numba's cache sees every change to them.
"""

from math import exp, log
from typing import Any

import numpy as np

from hailmap.arrays import Ints
from hailmap.planning.compiled import HotLoop
from hailmap.planning.heap import ENTRY, pop, push
from hailmap.planning.search_tables import Asks, Cabs, Network, Outlook, Plans

NOBODY = 0.02
"""The weight with which a passenger finds no cab at all. A cab in the same area weighs 1."""
PATCHINESS = 0.3
"""Rivals come and go, which leaves a cab more fares than their steady mean would."""
AT_TARGET, AT_POSITION = 0.42, 0.28
"""An advised cab counts so much in each. The rest is the chance that it finds a fare first."""
STAY_BONUS = 0.03
"""Moving must beat staying by this share of the wait."""
DRIVE_COST = 0.05
"""Each minute to the target counts this much more, so that a plan is no longer than it need be."""
KERB_CABS, KERB_COST = 2, 0.6
"""Over so many cabs at one kerb get in each other's way, which the weights are too coarse to see.
It costs so much of a search, times the share that those too many have among all rivals."""
HOP = 4.0
"""A road over this many times the usual length is a hop, on which a cab meets few passengers."""
SEARCHED_AREAS = 150
CLOSE_ENOUGH = 0.1
"""A search ends after so many areas, if what is left to gain is this share of a usual search."""
MOST_AREAS = 450
"""Or after so many in any case, as when a crowd of cabs has made every area worse than usual."""
DETOUR = 2.5
"""A way may leave the radius, but only to this many times its size."""
LOW, HIGH = 0.1, 0.9
"""The promised range lies between these quantiles of the wait."""
LONGEST_STAY_MIN = 120.0
ASK_AGAIN_MIN = (2, 5)
"""A cab asks again after a third of its expected wait, within these limits."""
GRACE_MIN, LAPSE_MIN = 0.5, 1
"""Advice that is not renewed within the grace after its `ask_again_min` fades over `LAPSE_MIN`."""
NEGLIGIBLE = 0.02
"""A cab with less weight than this does not count."""


ADVISED = np.dtype(
    [
        ("weight", float),  # The advised cabs' weight on the area's passengers.
        ("queued", float),  # How many were sent to it.
        ("crowd", float),  # With `fare_cost`, it follows from the weight. 0 until `_weigh` has run.
        ("fare_cost", float),
    ]
)
WAY = np.dtype(
    [
        ("reached", np.int64),  # The last query, from 1, that the fields below were found for.
        ("settled", np.int64),  # The last query that knew its best way here.
        ("chance", float),  # Of a fare a minute, in this area.
        ("fare_cost", float),  # Such a fare's toll less its gain, in minutes.
        ("priority", float),
        ("parent", np.int64),
        ("drive_min", float),
        ("vacant", float),  # The chance of having met no fare on the way.
        ("way_min", float),  # The expected minutes on the way, which a fare may cut short.
        ("way_cost", float),  # Those, and the expected cost of a fare that is met on the way.
    ]
)
"""By area: the best way to it that the search has found."""


def crowd(rivals: Any) -> Any:
    """The weight against a cab: that of its rivals, and of nobody. Takes numbers or arrays."""
    return rivals * rivals / (rivals + PATCHINESS) + NOBODY


def fares_won(demand: Any, weight: Any, crowd: Any) -> Any:
    """The fares a minute that a cab wins of one area's demand. Takes numbers or arrays.

    Each passenger goes by lot to the cab, with its `weight`, or to the `crowd`.
    """
    return demand * weight / (weight + crowd)


def ask_again_min(wait_min: Any) -> Any:
    """When a cab should ask again, in whole minutes. The longest where the wait is NaN."""
    return np.maximum(np.fmin(np.rint(wait_min / 3), ASK_AGAIN_MIN[1]), ASK_AGAIN_MIN[0])


def unfaded(age_min: Any, wait_min: Any, again_min: Any) -> Any:
    """The share of an advised cab that still counts. Takes numbers or arrays.

    It falls as the promised wait goes by, and fast once the cab should have asked again.
    """
    overdue_min = np.maximum(age_min - again_min - GRACE_MIN, 0)
    return np.exp(-age_min / wait_min - overdue_min / LAPSE_MIN)


def _plan_all(net: Network, outlook: Outlook, cabs: Cabs, asks: Asks, plans: Plans) -> None:
    """Fill `plans`. Each cab's first area counts against the cabs that are served after it."""
    advised, ways = np.zeros(len(net.at), ADVISED), np.empty(len(net.at), WAY)
    frontier = np.empty(len(net.road_to) + 1, ENTRY)
    for way in ways:
        way["reached"] = way["settled"] = 0
    for cab in range(len(cabs.here)):
        _count(net, advised, cabs.here[cab], cabs.target[cab], cabs.weight[cab])
    counted_min = 0.0
    for query in range(len(asks.origin)):
        cab, origin, now_min = asks.cab[query], asks.origin[query], asks.minute[query]
        if now_min > counted_min:
            _fade(net, advised, cabs, counted_min, now_min)
            counted_min = now_min
        if cab >= 0:  # A cab does not compete with its own earlier advice.
            _count(net, advised, cabs.here[cab], cabs.target[cab], -cabs.weight[cab])
            cabs.weight[cab] = 0.0
        if origin < 0:
            continue
        _search(net, outlook, advised, ways, frontier, asks, query, plans)
        for rank, area in enumerate(plans.area[query]):
            if area >= 0 and ways[area]["settled"] == query + 1:
                _describe(net, outlook, advised, ways, plans, query, rank)
        if cab >= 0:
            cabs.here[cab], cabs.target[cab], cabs.weight[cab] = origin, plans.area[query, 0], 1.0
            cabs.advised_min[cab], cabs.wait_min[cab] = now_min, plans.wait_min[query, 0]
            _count(net, advised, origin, plans.area[query, 0], 1.0)


def _fade(net: Network, advised: Any, cabs: Cabs, from_min: float, to_min: float) -> None:
    """Move the cabs' weights on in time."""
    for cab in range(len(cabs.weight)):
        advised_min, wait_min = cabs.advised_min[cab], cabs.wait_min[cab]
        if cabs.weight[cab] > 0 and advised_min == advised_min and wait_min > 0:
            again_min = ask_again_min(wait_min)
            weight = cabs.weight[cab] / unfaded(abs(from_min - advised_min), wait_min, again_min)
            weight *= unfaded(abs(to_min - advised_min), wait_min, again_min)
            weight *= weight > NEGLIGIBLE
            _count(net, advised, cabs.here[cab], cabs.target[cab], weight - cabs.weight[cab])
            cabs.weight[cab] = weight


def _count(net: Network, advised: Any, here: int, target: int, weight: float) -> None:
    """Add a cab to the advised supply, or with a negative weight take it out."""
    if weight == 0.0:
        return
    if target >= 0:
        advised[target]["queued"] += weight
    for place, share in ((target, AT_TARGET), (here, AT_POSITION)):
        if place >= 0:
            for link in range(net.near_first[place], net.near_first[place + 1]):
                area = net.near_area[link]
                advised[area]["weight"] += weight * share * net.near_weight[link]
                advised[area]["crowd"] = 0.0


def _weigh(outlook: Outlook, of_area: Any, area: int) -> None:
    """Work out the crowd around an area's passengers, and the cost of one of its fares.

    Of the fares that a cab wins, the advised share of its rivals would have gone to a colleague.
    """
    colleagues = max(of_area["weight"], 0.0)
    rivals = outlook.others[area] + colleagues
    of_area["crowd"] = crowd(rivals)
    of_area["fare_cost"] = (
        outlook.toll_min * colleagues / (rivals + NOBODY) - outlook.gain_min[area]
    )


def _assess(net: Network, outlook: Outlook, advised: Any, way: Any, place: int) -> None:
    """Sum a cab's chance of a fare a minute over the areas near it, and such a fare's cost."""
    chance, cost = 1e-9, 0.0
    for link in range(net.near_first[place], net.near_first[place + 1]):
        area = net.near_area[link]
        if advised[area]["crowd"] == 0.0:
            _weigh(outlook, advised[area], area)
        fares = fares_won(outlook.demand[area], net.near_weight[link], advised[area]["crowd"])
        chance += fares
        cost += fares * advised[area]["fare_cost"]
    way["chance"] = chance * exp(outlook.local_trust * outlook.log_local_factor[place])
    way["fare_cost"] = cost / chance


def _search(
    net: Network,
    outlook: Outlook,
    advised: Any,
    ways: Any,
    frontier: Any,
    asks: Asks,
    query: int,
    plans: Plans,
) -> None:
    """Find one cab's best areas by A* search, which looks as far as pays.

    A plan costs way_cost + vacant * (the cost of the stay). Areas are visited in the order of
    way_cost + vacant * onward_min, so ways lead through busy streets and towards good targets.
    For areas that are `wanted`, the order is that of the drive.
    """
    origin, stamp, at = asks.origin[query], query + 1, asks.at[query]
    seeks_best, missing = asks.wanted.shape[1] == 0, 0
    for wanted in asks.wanted[query]:
        missing += wanted >= 0
    start = ways[origin]
    _assess(net, outlook, advised, start, origin)
    start["reached"], start["parent"], start["vacant"] = stamp, -1, 1.0
    start["drive_min"] = start["way_min"] = start["way_cost"] = asks.access_min[query]
    size, searched = push(frontier, 0, -np.inf, origin), 0
    while size:
        priority, area = frontier[0]["priority"], frontier[0]["area"]
        size = pop(frontier, size)
        way = ways[area]
        if way["settled"] == stamp:
            continue
        way["settled"] = stamp
        searched += 1
        away_m = abs(net.at[area] - at) if asks.radius_m < np.inf else 0.0
        if seeks_best:
            if net.is_target[area] and away_m <= asks.radius_m:
                _offer(outlook, advised, way, plans, query, area)
            to_gain = plans.cost_min[query, 0] - priority
            done = searched > SEARCHED_AREAS and to_gain < CLOSE_ENOUGH * outlook.search_min
            if (done or searched > MOST_AREAS) and plans.area[query, -1] >= 0:
                return
        else:
            for wanted in asks.wanted[query]:
                missing -= wanted == area
            if missing <= 0:
                return
        if away_m > DETOUR * asks.radius_m + net.size_m:
            continue
        for road in range(net.road_first[area], net.road_first[area + 1]):
            to = net.road_to[road]
            onto = ways[to]
            if onto["settled"] == stamp:
                continue
            if onto["reached"] != stamp:
                _assess(net, outlook, advised, onto, to)
                onto["reached"], onto["priority"] = stamp, np.inf
            # On the road, the chance is the mean of its two ends.
            minutes = net.road_min[road] * outlook.pace
            chance = (way["chance"] + onto["chance"]) / 2
            chance *= min(1.0, HOP * net.usual_road_min / (net.road_min[road] + 1e-9))
            vacant = way["vacant"] * exp(-chance * minutes)
            found = way["vacant"] - vacant
            way_cost = way["way_cost"] + found * (1 / chance + onto["fare_cost"])
            drive_min = way["drive_min"] + minutes
            plan_cost = way_cost + vacant * outlook.onward_min[to] + DRIVE_COST * drive_min
            priority = plan_cost if seeks_best else drive_min
            if priority < onto["priority"]:
                onto["priority"], onto["parent"] = priority, area
                onto["drive_min"], onto["vacant"] = drive_min, vacant
                onto["way_min"], onto["way_cost"] = way["way_min"] + found / chance, way_cost
                size = push(frontier, size, priority, to)


def _stay_min(outlook: Outlook, advised: Any, way: Any, area: int) -> float:
    """The expected wait of a cab that is in an area: in its queue, or else for a street hail."""
    if outlook.queue_min[area] > 0:
        return outlook.queue_min[area] + max(advised[area]["queued"], 0.0) * outlook.min_a_cab[area]
    return 1 / way["chance"]


def _offer(outlook: Outlook, advised: Any, way: Any, plans: Plans, query: int, area: int) -> None:
    """Put the plan to drive to an area and stay there among the cab's ranks, if it belongs."""
    stay_min = _stay_min(outlook, advised, way, area)
    if way["parent"] < 0:
        stay_min *= 1 - STAY_BONUS
    fare_cost = -outlook.gain_min[area] if outlook.queue_min[area] > 0 else way["fare_cost"]
    cost = way["way_cost"] + way["vacant"] * (stay_min + fare_cost) + DRIVE_COST * way["drive_min"]
    if outlook.queue_min[area] == 0:
        rivals = outlook.others[area] + advised[area]["weight"]
        too_many = max(advised[area]["queued"] - KERB_CABS, 0.0)
        cost += KERB_COST * max(outlook.search_min, stay_min) * too_many / (rivals + KERB_CABS)
    rank = plans.area.shape[1] - 1
    if cost >= plans.cost_min[query, rank]:
        return
    while rank > 0 and cost < plans.cost_min[query, rank - 1]:
        plans.area[query, rank] = plans.area[query, rank - 1]
        plans.cost_min[query, rank] = plans.cost_min[query, rank - 1]
        rank -= 1
    plans.area[query, rank], plans.cost_min[query, rank] = area, cost


def _describe(
    net: Network, outlook: Outlook, advised: Any, ways: Any, plans: Plans, query: int, rank: int
) -> None:
    """Give a chosen plan its minutes and its route."""
    area = plans.area[query, rank]
    way = ways[area]
    stay_min = min(_stay_min(outlook, advised, way, area), LONGEST_STAY_MIN)
    plans.drive_min[query, rank] = way["drive_min"]
    plans.wait_min[query, rank] = way["way_min"] + way["vacant"] * stay_min
    plans.low_min[query, rank] = _quantile_min(ways, area, LOW, stay_min, net.queue_range[area, 0])
    plans.high_min[query, rank] = _quantile_min(
        ways, area, HIGH, stay_min, net.queue_range[area, 1]
    )
    _trace(net, ways, area, plans.corners[query, rank])


def _quantile_min(ways: Any, area: int, share: float, stay_min: float, in_queue: float) -> float:
    """By when this share of cabs has a fare. `in_queue` is a stand's quantile, or 0."""
    vacant, way = 1 - share, ways[area]
    if way["vacant"] >= vacant:
        # Street hails come at random, so the rest of the wait is exponential.
        return way["drive_min"] + stay_min * (in_queue or log(way["vacant"] / vacant))
    while ways[way["parent"]]["vacant"] < vacant:
        way = ways[way["parent"]]
    before = ways[way["parent"]]
    part = (before["vacant"] - vacant) / (before["vacant"] - way["vacant"])
    return before["drive_min"] + part * (way["drive_min"] - before["drive_min"])


def _trace(net: Network, ways: Any, area: int, corners: Ints) -> None:
    """List the few areas between which straight lines stay within half an area of the way."""
    count, end, turn = 0, area, ways[area]["parent"]
    while turn >= 0 and ways[turn]["parent"] >= 0 and count < len(corners):
        # Could the line to `end` start one area earlier, and so skip `turn`?
        start = ways[turn]["parent"]
        line = net.at[end] - net.at[start]
        skipped, off_m = ways[end]["parent"], 0.0
        while skipped != start:
            across = ((net.at[end] - net.at[skipped]) * line.conjugate()).imag
            off_m = max(off_m, abs(across) / (abs(line) + 1e-9))
            skipped = ways[skipped]["parent"]
        if off_m > net.size_m / 2:
            corners[count], end = turn, turn
            count += 1
        turn = start
    for first in range(count // 2):  # They were found backwards.
        corners[first], corners[count - 1 - first] = corners[count - 1 - first], corners[first]


plan_all = HotLoop(
    _plan_all,
    helpers=(
        crowd,
        fares_won,
        ask_again_min,
        unfaded,
        _fade,
        _count,
        _weigh,
        _assess,
        _search,
        push,
        pop,
        _stay_min,
        _offer,
        _describe,
        _quantile_min,
        _trace,
    ),
)
