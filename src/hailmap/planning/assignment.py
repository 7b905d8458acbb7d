"""Sharing areas out among cabs, by the marginal cost of one more cab in each."""

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.planning.shortlist import Shortlist
from hailmap.planning.wait import WaitTables

SHORTLIST = 100
BLOCK_CABS = 200
"""Cabs are assigned exactly within blocks of this size, each seeing the earlier blocks' load."""
DEMAND_STEP = float(np.log(2))
"""Under `demand`, each cab ahead halves an area's share."""


def crowding(
    options: Shortlist, slot: Ints, waits: WaitTables | None, goal: str
) -> tuple[Floats, Floats]:
    """What each cab ahead adds to the stay, and to the cost.

    An area's fares are shared with the cabs that are usually there, so a large rank hardly
    notices one more. A cab that will probably meet a fare on the way hardly cares.
    """
    usual = waits.cabs[slot[:, None], options.area] if waits else 0
    extra_min = options.plans.stay_min / (1 + usual)
    if goal == "demand":
        return extra_min, np.full_like(extra_min, DEMAND_STEP)
    return extra_min, extra_min * options.plans.arrives


def spread(
    options: Shortlist, slot: Ints, waits: WaitTables | None, goal: str, load: Floats
) -> Shortlist:
    """Put each cab's assigned area first. `load` counts the cabs sent to each area, and grows."""
    extra_min, step = crowding(options, slot, waits, goal)
    column, place = assign(options.area, options.cost, step, load)
    mine = np.arange(len(column)), column
    ahead = load[options.area]
    ahead[mine] = place
    cost = options.cost + step * ahead
    rank = np.where(options.area < 0, np.inf, cost)
    rank[mine] = -np.inf
    crowded = Shortlist(options.area, np.array([cost, *options.plans.crowded(extra_min * ahead)]))
    return crowded.part(mine[0][:, None], np.argsort(rank, kind="stable"))


def assign(area: Ints, cost: Floats, step: Floats, load: Floats) -> tuple[Ints, Floats]:
    """Choose a column for each row, to minimise the sum of cost + step x the cabs ahead.

    Rows are sorted by cost. Returns the columns and the cabs ahead, and adds to `load`.
    """
    column, ahead = np.zeros(len(area), int), np.zeros(len(area))
    cabs = np.flatnonzero(area[:, 0] >= 0)
    blocks = -(-len(cabs) // BLOCK_CABS)
    for first in range(blocks):
        block = cabs[first::blocks]
        column[block], ahead[block] = _seat(area[block], cost[block], step[block], load)
        np.add.at(load, area[block, column[block]], 1)
    return column, ahead


def _seat(area: Ints, cost: Floats, step: Floats, load: Floats) -> tuple[Ints, Floats]:
    """A linear assignment of cabs to seats, an area's seats getting dearer one by one."""
    from scipy.optimize import linear_sum_assignment

    cabs = np.arange(len(area))
    areas, local = np.unique(area, return_inverse=True)
    base, slope = np.full((len(area), len(areas)), np.inf), np.zeros((len(area), len(areas)))
    base[cabs[:, None], local] = np.where(area < 0, np.inf, cost + step * load[area])
    slope[cabs[:, None], local] = np.where(area < 0, 0, step)
    # A seat for everyone's favourite makes it feasible. Once no area is full, it is optimal.
    seats = np.bincount(base.argmin(1), minlength=len(areas)) + 1
    while True:
        owner = np.repeat(np.arange(len(areas)), seats)
        number = np.arange(len(owner)) - (np.cumsum(seats) - seats)[owner]
        _, seat = linear_sum_assignment(base[:, owner] + slope[:, owner] * number)
        full = np.bincount(owner[seat], minlength=len(areas)) == seats
        if not full.any():
            return (local == owner[seat, None]).argmax(1), load[areas[owner[seat]]] + number[seat]
        seats[full] = 2 * seats[full] + 2
