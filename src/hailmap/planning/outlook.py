"""The usual state of the city at a time, before any advice is counted."""

from typing import NamedTuple

import numpy as np

from hailmap.arrays import Bools, Floats
from hailmap.geo.roads import Neighbours, rows_of
from hailmap.geo.slots import SLOT_OF_WEEK_HOUR, SLOT_SUMS
from hailmap.planning.tables import WaitTables
from hailmap.planning.wait_search import HOP, LONGEST_STAY_MIN, crowd, fares_won

LOCAL_TRUST, LOCAL_FADE = 0.35, 0.05
"""A lone cab's chance is multiplied by its area's local factor to the power `LOCAL_TRUST`. A
spot's own luck is soon used up, so the power falls by e with each `LOCAL_FADE` of adoption."""
STREET_SHARE = 0.9
"""The rest of a real cab's fares are calls and raised hands, which advice cannot find."""
SLOT_MEANS = SLOT_SUMS / SLOT_SUMS.sum(1, keepdims=True)
SETTLED_MIN = 0.05


class UsualHour(NamedTuple):
    """One hour of the week. Arrays have an entry for each area."""

    demand: Floats
    near_demand: Floats
    """Summed over the areas near each, by weight."""
    cabs: Floats
    """The vacant ones."""
    others: Floats
    """The weight of the usual vacant cabs on each area's passengers."""
    onward_min: Floats
    """The cost of the best plan from each area. Infinite where no target can be reached."""
    log_local_factor: Floats
    gain_min: Floats
    queue_min: Floats
    min_a_cab: Floats
    vacant: float
    """In the whole city."""
    search_min: float
    """The length of a usual search."""
    pace: float


def usual_hour(
    tables: WaitTables,
    near: Neighbours,
    is_target: Bools,
    week_hour: int,
    earnings: bool,
    on_demand: Floats | float,
) -> UsualHour:
    """Work out an hour's state for a goal, with a factor on its demand. `wait` has no gains."""
    slot, stands = SLOT_OF_WEEK_HOUR[week_hour], tables.stands
    demand = tables.demand[week_hour].astype(float) * (tables.constants.market_factor or 1)
    demand *= on_demand
    others = near.sums(tables.vacant[week_hour])
    gain_min = tables.gain_min[slot].astype(float) * earnings
    queue_min, min_a_cab = np.zeros((2, len(demand)))
    queue_min[stands.area], min_a_cab[stands.area] = stands.wait_min[slot], stands.min_a_cab[slot]

    fares = fares_won(demand[near.area], near.weight, crowd(others)[near.area])
    chance = near.totals(fares) + 1e-9
    fare_cost = -near.totals(fares * gain_min[near.area]) / chance
    stay_cost = np.where(queue_min > 0, queue_min - gain_min, 1 / chance + fare_cost)
    pace = float(tables.roads.pace[slot])
    return UsualHour(
        demand=demand,
        near_demand=near.sums(demand),
        cabs=tables.vacant[week_hour].astype(float),
        others=others,
        onward_min=_onward_min(
            tables, pace, chance, fare_cost, np.where(is_target, stay_cost, np.inf)
        ),
        log_local_factor=np.log(tables.local_factor[slot], dtype=float),
        gain_min=gain_min,
        queue_min=queue_min,
        min_a_cab=min_a_cab,
        vacant=float(tables.vacant[week_hour].sum()) + 1e-9,
        search_min=float(tables.vacant[week_hour].sum() / (tables.demand[week_hour].sum() + 1e-9)),
        pace=pace,
    )


def usual_chance(demand: Floats, vacant: Floats, near: Neighbours) -> Floats:
    """One more cab's fares a minute. The tables and the result are slots x areas."""
    won = (
        fares_won(asked[near.area], near.weight, crowd(near.sums(cabs))[near.area])
        for asked, cabs in zip(demand, vacant, strict=True)
    )
    return np.array([near.totals(of_slot) for of_slot in won])


def market_factor(demand: Floats, vacant: Floats, near: Neighbours) -> float:
    """How many passengers there are for each that the fleet carried. Tables are by week hour.

    A small fleet's cabs also meet the passengers of other fleets, whom its data lacks. The factor
    is the least with which the formula gives its cabs `STREET_SHARE` of the fares that they found.
    """
    demand, vacant = SLOT_MEANS @ demand, SLOT_MEANS @ vacant
    modelled = (vacant * usual_chance(demand, vacant, near)).sum()
    return float(max(STREET_SHARE * demand.sum() / max(modelled, 1e-9), 1))


def stay_minutes(tables: WaitTables, near: Neighbours) -> Floats:
    """Slots x areas: the usual wait of one more cab that is already there."""
    chance = usual_chance(SLOT_MEANS @ tables.demand, SLOT_MEANS @ tables.vacant, near)
    chance *= tables.constants.market_factor or 1
    stay_min = 1 / np.maximum(chance * tables.local_factor**LOCAL_TRUST, 1 / LONGEST_STAY_MIN)
    stay_min[:, tables.stands.grounds] = np.nan
    stay_min[:, tables.stands.area] = tables.stands.wait_min
    return stay_min


def _onward_min(
    tables: WaitTables, pace: float, chance: Floats, fare_cost: Floats, stay_cost: Floats
) -> Floats:
    """Value iteration: onward(a) = min(stay(a), min over roads of way + vacant * onward(to))."""
    roads = tables.roads
    if not len(roads.to):
        return stay_cost
    # Every road runs both ways, so those listed for an area are read as leading into it.
    starts, ends = roads.to.astype(np.intp), np.repeat(np.arange(len(chance)), np.diff(roads.first))
    on_road = (chance[starts] + chance[ends]) / 2
    on_road *= np.minimum(1, HOP * np.median(roads.minutes) / (roads.minutes + 1e-9))
    vacant = np.exp(-np.minimum(on_road * roads.minutes * pace, 50))
    way_cost = (1 - vacant) * (1 / on_road + fare_cost[ends])
    onward, changed = stay_cost.copy(), np.isfinite(stay_cost)
    # Only the roads into an area that has just got better can improve another.
    while len(road := rows_of(roads.first, changed.nonzero()[0])):
        start = starts[road]
        moving = way_cost[road] + vacant[road] * onward[ends[road]]
        better = moving < onward[start] - SETTLED_MIN
        np.minimum.at(onward, start[better], moving[better])
        changed[:] = False
        changed[start[better]] = True
    return onward
