"""A city's clock: the local day and the slot of any moment."""

from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np

from hailmap.arrays import Bools, Ints

HOUR_S = 3600
DAY_S = 86_400
OFFSET_STEP_S = 900
"""Every zone changes its clocks on a quarter of an hour."""


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def weekday(day: Ints) -> Ints:
    """Monday is 0, as in `datetime`."""
    return (day + 3) % 7


@dataclass(frozen=True)
class Clock:
    timezone: str
    first_day: int
    rest_days: Bools
    """From `first_day` on. Its first and last weeks have no holidays, and repeat beyond it."""

    def seconds(self, time: datetime) -> int:
        """Unix seconds. A time without an offset is local."""
        return int((time if time.tzinfo else time.replace(tzinfo=self.zone)).timestamp())

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def local(self, seconds: Ints) -> Ints:
        """Seconds since 1970 on the local wall clock."""
        steps, zone = seconds // OFFSET_STEP_S, self.zone
        first, last = int(steps.min(initial=2**62)), int(steps.max(initial=0))
        dense = last - first < steps.size
        distinct = range(first, last + 1) if dense else np.unique(steps).tolist()
        offsets = [
            zone.utcoffset(datetime.fromtimestamp(step * OFFSET_STEP_S, zone)).total_seconds()  # type: ignore[union-attr]
            for step in distinct
        ]
        return (
            seconds
            + np.array(offsets, np.int64)[
                steps - first if dense else np.searchsorted(distinct, steps)
            ]
        )

    def day(self, seconds: Ints) -> Ints:
        return self.local(seconds) // DAY_S

    def slot(self, seconds: Ints) -> Ints:
        return self.slot_at(self.local(seconds))

    def slot_at(self, local: Ints) -> Ints:
        day, second = np.divmod(local, DAY_S)
        day, count = day - self.first_day, len(self.rest_days)
        day = np.where(day < 0, day % 7, np.where(day < count, day, day % 7 + count - 7))
        return second // HOUR_S + 24 * self.rest_days[day]

    def midnight(self, day: int) -> int:
        """When a local day begins."""
        return self.seconds(datetime.fromordinal(date(1970, 1, 1).toordinal() + day))
