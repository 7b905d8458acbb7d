"""The usual state at any moment, blended from hours that are worked out once and kept."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.roads import Neighbours
from hailmap.planning.outlook import UsualHour, usual_hour
from hailmap.planning.tables import WaitTables

STEP_S = 600
"""The forecast moves on in steps of this length."""
CACHE_BYTES = 2**26

DemandFactor = Callable[[int], Floats]
"""From a moment to the context's factor on each area's demand."""
Packed = tuple[Floats, Floats]
"""A `UsualHour`'s arrays, stacked in single precision, and its numbers."""


class UsualSteps:
    """The usual state in each step of `STEP_S`. It keeps as many hours as fit in `CACHE_BYTES`."""

    def __init__(
        self,
        tables: WaitTables,
        near: Neighbours,
        is_target: Bools,
        clock: Clock,
        demand_factor: DemandFactor | None,
    ) -> None:
        self._clock, self._has_context = clock, demand_factor is not None
        self._hours_kept = max(CACHE_BYTES // (4 * len(UsualHour._fields) * len(is_target)), 4)
        # Bound methods here would be cycles, which keep a replaced model in memory.
        self._hour = lru_cache(self._hours_kept)(partial(_packed_hour, tables, near, is_target))
        self._step = lru_cache(8)(partial(_blended, self._hour, clock, demand_factor))

    def at(self, time_s: int, earnings: bool = False) -> UsualHour:
        """The state in the step of a time. Only for the goal `earnings` do fares have gains."""
        return self._step(time_s // STEP_S, earnings)

    @contextmanager
    def preparing(self, time_s: Ints, earnings: bool) -> Iterator[None]:
        """Work out the hours of many sorted times on another core, while the block runs."""
        hours = list(dict.fromkeys(self._clock.week_hour(time_s + HOUR_S).tolist()))
        pool = ThreadPoolExecutor(1)
        try:
            for hour in [] if self._has_context else hours[: self._hours_kept - 2]:
                pool.submit(self._hour, hour, earnings, None)
            yield
        finally:
            pool.shutdown(cancel_futures=True)


def _packed_hour(
    tables: WaitTables,
    near: Neighbours,
    is_target: Bools,
    week_hour: int,
    earnings: bool,
    factor: bytes | None,
) -> Packed:
    on_demand = np.frombuffer(factor) if factor else 1
    hour = usual_hour(tables, near, is_target, week_hour, earnings, on_demand)
    *arrays, vacant, search_min, pace = hour
    return np.array(arrays, np.float32), np.array([vacant, search_min, pace])


def _blended(
    hour: Callable[..., Packed],
    clock: Clock,
    demand_factor: DemandFactor | None,
    step: int,
    earnings: bool,
) -> UsualHour:
    """Blend the two hours around the middle of the next step. An hour's holds at half past."""
    before_s = int((step + 1.5) * STEP_S - HOUR_S / 2)
    moments = np.array([before_s, before_s + HOUR_S])
    share = float(clock.local(moments)[0] % HOUR_S / HOUR_S)
    # As bytes, so that steps with the same factors share their hours.
    factor = demand_factor(before_s + HOUR_S // 2).tobytes() if demand_factor else None
    before, after = (hour(one, earnings, factor) for one in clock.week_hour(moments).tolist())
    arrays, numbers = ((1 - share) * a + share * b for a, b in zip(before, after, strict=True))
    return UsualHour(*arrays.astype(float), *numbers.tolist())
