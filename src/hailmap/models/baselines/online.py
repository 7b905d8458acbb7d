"""A rival that knows the cab's position and the feed, as the online scorers do, with no network."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.situation import RECENT_S, RecentPickups
from hailmap.features.task import Task
from hailmap.geo.distance import distance_m, in_space
from hailmap.models.baselines.simple import DECAYS, Busiest
from hailmap.models.scorer import Rows
from hailmap.models.tuning import tuned
from hailmap.progress import Progress
from hailmap.settings import DEMAND_RADIUS_M, Learning


@dataclass(frozen=True, eq=False)
class BusiestOnline:
    """`Busiest` x (1 + metres / near_m) ** -power x lift ** lift_power, for areas or points.

    lift = (the place's pick-ups in the last hour + prior) / (its usual share of them + prior)
    """

    share: Floats
    """Slots x places: each place's usual share of a slot's pick-ups."""
    lat: Floats
    lon: Floats
    within_m: float
    """A recent pick-up counts for the nearest place within this distance."""
    near_m: float
    power: float
    prior: float = 1
    lift_power: float = 0

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        places = task.places
        within_m = settings.point_radius_m if places.group.any() else DEMAND_RADIUS_M
        busiest = cache(lambda task: Busiest.fit(task, settings, progress))

        def with_decay(task: Task, near_m: float, power: float) -> Any:
            counts = busiest(task).counts
            share = counts / counts.sum(1, keepdims=True)
            return cls(share, places.lat, places.lon, within_m, near_m, power)

        nearby = cache(lambda task: tuned(task, with_decay, **DECAYS))

        def with_lift(task: Task, prior: float, lift_power: float) -> Any:
            return replace(nearby(task), prior=prior, lift_power=lift_power)

        return tuned(
            task, with_lift, prior=(3, 0.1, 0.3, 1, 10, 30), lift_power=(0.5, 0, 0.25, 1, 2)
        )

    def score(self, rows: Rows) -> Floats:
        share, now = self.share[rows.slot, rows.place], rows.situation
        if now is None:
            return share
        # Rows of points carry no distance. A cab of unknown position is equally near to all.
        metres = distance_m(now.lat, now.lon, self.lat[rows.place], self.lon[rows.place])
        score = share * (1 + np.nan_to_num(metres) / self.near_m) ** -self.power
        if now.recent is None or not self.lift_power:
            return score
        return score * self._lift(rows.place, share, now.time, now.recent) ** self.lift_power

    def _lift(self, place: Ints, share: Floats, time: Ints, recent: RecentPickups) -> Floats:
        index = recent.by_place(self, self._locate)
        (here,), (anywhere,) = index.at(place, time, (RECENT_S,)), index.anywhere(time, (RECENT_S,))
        return (here + self.prior) / (share * anywhere + self.prior)

    def _locate(self, lat: Floats, lon: Floats) -> Ints:
        metres, place = self._tree.query(in_space(lat, lon), distance_upper_bound=self.within_m)
        return np.where(np.isfinite(metres), place, -1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # Only here, as an answer without a feed needs no SciPy.

        return KDTree(in_space(self.lat, self.lon))
