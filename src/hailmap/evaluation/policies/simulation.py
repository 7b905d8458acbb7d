"""Cabs competing for a market's passengers, minute by minute."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from hailmap.arrays import Floats, Ints
from hailmap.evaluation.policies.market import Market
from hailmap.planning.assignment import assign

HAIL_M = 200
EARLY_STEPS = 3
"""A passenger appears this long before the real pick-up, and from then on may phone."""
PATIENCE_STEPS = 10
STAY_STEPS = 5
"""An advised cab asks again after circling for this long."""
GIVE_UP_STEPS = 30
"""After this long without a fare, an advised driver asks no more until the next one."""
REMOTE = 1.75
"""Where searches take this many times the usual, drivers know that they must leave the radius."""
CIRCLE_M = 150
MERGE = 0.5
"""The share closed, at each step, of the gap between a cab and the path that it copies."""
TOTALS = ("fares", "vacant_min", "occupied_min", "empty_m", "takings")


@dataclass(frozen=True)
class Policy:
    """Advice for every slot and area that a cab may ask from: slots x areas x options."""

    area: Ints
    cost: Floats
    step: Floats | None = None
    """With the cost of each cab ahead, cabs are spread. Without, each takes the first option."""


def simulate(
    market: Market, policy: Policy | None, adoption: float, call_m: float, seed: int
) -> Floats:
    """Days x (unadvised, advised) x `TOTALS`. `call_m` is how far a cab comes for a phone call."""
    return _Fleet(market, policy, adoption, call_m, seed).run()


class _Fleet:
    """The state of each shift's cab."""

    def __init__(
        self, market: Market, policy: Policy | None, adoption: float, call_m: float, seed: int
    ) -> None:
        self.market, self.policy, self.call_m = market, policy, call_m
        self.rng, shifts = np.random.default_rng(seed), market.shifts
        count = len(shifts["step"])
        self.advised = self.rng.permutation(count) < np.ceil(adoption * count)
        self.at, self.target = shifts["start"].copy(), shifts["start"].copy()
        self.area = shifts["area"].copy()
        """Where the cab will next decide: its drop-off, or its target."""
        self.free, self.decides = shifts["step"].copy(), shifts["step"].copy()
        self.cursor = np.full(count, -1)
        """Where in `paths` a cab is, or -1 if it follows advice. `target` is then its gap to it."""
        self.driving_m = np.zeros(count)
        steps = market.habits["steps"]
        self.in_town = steps[market.habit_of].mean((0, 2)) < REMOTE * steps.mean()
        self.totals = np.zeros((market.day[-1] + 1, 2, len(TOTALS)))

    def run(self) -> Floats:
        market = self.market
        steps = np.arange(len(market.slot) + 1)
        starts = market.shifts["step"].searchsorted(steps)
        appears = (market.fares["step"] - EARLY_STEPS).clip(0).searchsorted(steps)
        # Half of all cabs are occupied when their time is up, and then overrun by half a trip.
        last_step = market.shifts["over"] - market.fares["steps"].mean() / 4
        working = waiting = np.zeros(0, int)
        for now in range(len(market.slot)):
            working = np.concatenate([working, np.arange(starts[now], starts[now + 1])])
            working = working[last_step[working] > now]
            waiting = np.concatenate([waiting, np.arange(appears[now], appears[now + 1])])
            waiting = waiting[market.fares["step"][waiting] - EARLY_STEPS + PATIENCE_STEPS > now]
            vacant = working[self.free[working] <= now]
            if len(vacant):
                self._decide(vacant, now)
                self._move(vacant, now)
                waiting = self._pick_up(vacant, waiting, now)
        return self.totals

    def _decide(self, vacant: Ints, now: int) -> None:
        market, slot = self.market, self.market.slot[now]
        due = vacant[self.decides[vacant] <= now]
        asks = self.advised[due] & (now - self.free[due] < GIVE_UP_STEPS)
        asks &= self.in_town[self.area[due]] | (now > self.free[due]) & (self.cursor[due] < 0)
        cabs = due[~asks]
        options = market.habit_of[slot]
        habit = options[self.area[cabs], self.rng.integers(options.shape[1], size=len(cabs))]
        steps = market.habits["steps"][habit]
        self.cursor[cabs], self.area[cabs] = (
            market.habits[k][habit] for k in ("first", "end_area")
        )
        self.target[cabs] = self.at[cabs] - market.habits["start"][habit]
        self.driving_m[cabs] = market.habits["metres"][habit] / steps
        self.decides[cabs] = now + steps

        cabs = due[asks]
        if self.policy is None or not len(cabs):
            return
        origin, column = (slot, self.area[cabs]), np.zeros(len(cabs), int)
        area = self.policy.area[origin]
        if self.policy.step is not None:
            others = vacant[(self.cursor[vacant] < 0) & (self.decides[vacant] > now)]
            load = np.bincount(self.area[others], minlength=len(market.centre)).astype(float)
            column, _ = assign(area, self.policy.cost[origin], self.policy.step[origin], load)
        chosen = area[np.arange(len(cabs)), column]
        self.area[cabs] = np.where(chosen < 0, self.area[cabs], chosen)
        self.target[cabs] = np.where(chosen < 0, self.at[cabs], market.centre[chosen])
        speed_m = market.m_a_step[slot]
        self.cursor[cabs] = -1
        drive = np.abs(self.target[cabs] - self.at[cabs]) / speed_m
        self.decides[cabs] = now + np.ceil(drive) + STAY_STEPS

    def _move(self, vacant: Ints, now: int) -> None:
        market, speed_m = self.market, self.market.m_a_step[self.market.slot[now]]
        copies = self.cursor[vacant] >= 0
        cabs = vacant[copies]
        gap = self.target[cabs]
        self.target[cabs] -= gap * np.minimum(MERGE, speed_m / (np.abs(gap) + 1e-9))
        self.at[cabs] = market.paths[self.cursor[cabs]] + self.target[cabs]
        self.cursor[cabs] += 1

        cabs = vacant[~copies]
        turn = np.exp(1j * (cabs + now * market.circling_m / CIRCLE_M))
        way = self.target[cabs] + CIRCLE_M * turn - self.at[cabs]
        self.at[cabs] += way * np.minimum(speed_m / (np.abs(way) + 1e-9), 1)
        far = np.abs(way) > 3 * CIRCLE_M
        self.driving_m[cabs] = np.where(far, speed_m * market.detour, market.circling_m)
        self._count(vacant, now, vacant_min=None, empty_m=self.driving_m[vacant])

    def _pick_up(self, vacant: Ints, waiting: Ints, now: int) -> Ints:
        """Match as many passengers as can be, over the least distance. Returns the rest."""
        fares = self.market.fares
        metres = np.abs(fares["start"][waiting, None] - self.at[vacant])
        reach = metres <= np.where(fares["step"][waiting] <= now, self.call_m, HAIL_M)[:, None]
        rider, cab = linear_sum_assignment(np.where(reach, metres, 1e9))
        rider, cab = rider[reach[rider, cab]], cab[reach[rider, cab]]
        away_m, cabs, fare = metres[rider, cab], vacant[cab], waiting[rider]
        fetch = np.rint(
            np.maximum(away_m - HAIL_M, 0) / self.market.m_a_step[self.market.slot[now]]
        )
        self.free[cabs] = self.decides[cabs] = now + 1 + fetch + fares["steps"][fare]
        self.at[cabs], self.area[cabs] = fares["end"][fare], fares["end_area"][fare]
        self._count(
            cabs,
            now,
            fares=None,
            vacant_min=fetch,
            occupied_min=fares["steps"][fare],
            empty_m=away_m * self.market.detour,
            takings=fares["takings"][fare],
        )
        return np.delete(waiting, rider)

    def _count(self, cabs: Ints, now: int, **amounts: Floats | None) -> None:
        """None counts one for each cab."""
        totals, group = self.totals[self.market.day[now]], self.advised[cabs]
        for name, amount in amounts.items():
            totals[:, TOTALS.index(name)] += np.bincount(group, amount, 2)
