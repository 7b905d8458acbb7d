"""What the judges need of a fleet's days: fitted on the earlier side, and judged on the later."""

from dataclasses import dataclass, replace

import numpy as np

from hailmap.arrays import Bools, Floats, Positions
from hailmap.errors import InputError
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.policies.driving import (
    LONGEST_MIN,
    Driving,
    Following,
    Habit,
    checked_advice,
)
from hailmap.evaluation.policies.market import Market
from hailmap.evaluation.policies.pace import Pace
from hailmap.evaluation.policies.tracks import MINUTE_S, Tracks, near, queue_sites
from hailmap.evaluation.policies.weights import Weights, fit_weights
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.clock import Clock
from hailmap.geo.plane import Plane
from hailmap.planning.policy import Policy
from hailmap.settings import Tariff

MIN_SEARCHES = 100
FAITHFUL = 0.25
"""The market is believed if `habit` searches within this share of the real cabs' minutes."""
REAL_CAB_FACTORS = (1, 0.5, 0.25, 0)
"""Only passengers whom one of the fleet's cabs met are in the data, so that cab is always near.
Where the fleet is a small part of its city's, this makes every passenger look contested. The
weight of that cab is then lowered, by as little as lets `habit` reproduce the validation days."""
VALIDATION_ADOPTION_PCT = 30


@dataclass(frozen=True)
class Arena:
    """The searches on both sides of a split, and what the earlier ones show of the city."""

    plane: Plane
    clock: Clock
    queues: Positions
    earlier: Tracks
    later: Tracks
    replaceable: Bools
    """The later searches that did not begin at a queue either."""
    weights: Weights
    pace: Pace

    @classmethod
    def of(cls, holdout: Holdout, tariff: Tariff | None = None) -> "Arena":
        activity = holdout.earlier.activity
        sides = (activity, holdout.later)
        if min(side.searches.filter(queue_s=0).height for side in sides) < MIN_SEARCHES:
            raise InputError(
                f"A replay needs {MIN_SEARCHES} searches each to learn, to tune and to judge on. "
                "Give more traces, or more trips with driver IDs."
            )
        plane = Plane(*holdout.earlier.areas.circle[:2])
        queues = queue_sites(activity, plane)
        earlier, later = (Tracks.of(side, plane, queues, tariff) for side in sides)
        return cls(
            plane=plane,
            clock=activity.clock,
            queues=queues,
            earlier=earlier,
            later=later,
            replaceable=~near(queues, later.start) & (later.search_min > 0),
            weights=fit_weights(earlier),
            pace=Pace.of(earlier, activity.clock, activity.tracked),
        )

    def market(self, adoption_pct: float, seed: int, draw: int = 0) -> Market:
        """Replace a share of the drivers. Each further `draw` takes the next ones in the lot."""
        drivers, number = np.unique(self.later.driver.astype(str), return_inverse=True)
        count = max(round(len(drivers) * adoption_pct / 100), 1)
        place = np.random.default_rng(seed).permutation(len(drivers))
        chosen = (place - draw * count) % len(drivers) < count
        replaced = chosen[number] & self.replaceable
        return Market.of(self.later, self.plane, self.weights, replaced, seed + draw)

    def with_real_cab(self, factor: float) -> "Arena":
        """The same, with one of the `REAL_CAB_FACTORS`."""
        return replace(self, weights=replace(self.weights, real_cab=factor))

    def faithful_real_cab(self, seed: int) -> float:
        """The first of the `REAL_CAB_FACTORS` with which `habit` is near enough the real cabs."""
        for factor in REAL_CAB_FACTORS:
            market = self.with_real_cab(factor).market(VALIDATION_ADOPTION_PCT, seed)
            habit_min = market.run(self.driving(None, seed), feed=False)["search_min"].to_numpy()
            real_min = np.minimum(self.later.search_min[market.replaced], LONGEST_MIN)
            if habit_min.sum() <= (1 + FAITHFUL) * real_min.sum():
                break
        return factor

    def driving(self, policy: Policy | None, seed: int = 0) -> Driving:
        """Cabs that follow a policy, or without one their habit."""
        if policy is None:
            return Habit(self.earlier, self.clock, self.pace, seed)
        return Following(policy, self.plane, self.pace)

    def first_advice(self, policy: Policy) -> tuple[Positions, Floats]:
        """Where each later search's cab is sent if no other has advice, and the promised wait."""
        tracks = self.later
        queries = Queries(*self.plane.degrees(tracks.start), tracks.start_s, tracks.driver)
        target, promised_min = np.empty(len(tracks), complex), np.empty(len(tracks))
        order = np.argsort(tracks.start_s, kind="stable")
        no_cabs = FleetState()
        for rows in np.split(order, np.flatnonzero(np.diff(tracks.start_s[order] // MINUTE_S)) + 1):
            sent = checked_advice(policy, queries.where(rows), no_cabs)
            target[rows] = self.plane.metres(sent.lat, sent.lon)
            promised_min[rows] = sent.wait_min
        return target, promised_min
