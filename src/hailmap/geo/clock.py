"""A city's clock: the local day and the slot of any moment."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np

from hailmap.arrays import Bools, Ints
from hailmap.geo.slots import DAY_OFF, EVE, FIRST_WORKDAY, LAST_DAY_OFF, slot_of, week_hour_of
from hailmap.geo.zone_rules import offsets_s, zone_named

HOUR_S = 3600
DAY_S = 86_400
OFFSET_STEP_S = 900
"""Every zone changes its clocks on a quarter of an hour."""
ISO_WITH_TIME = r"^\d{4}-?(\d\d-?\d\d|W\d\d(-?\d)?)[Tt ]\d"
UNREADABLE_TIME = -1
LAST_QUERY_S = 32_503_593_600
"""The last day of 2999."""


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def weekday(day: Ints) -> Ints:
    """Monday is 0, as in `datetime`."""
    return (day + 3) % 7


@dataclass(frozen=True)
class Clock:
    """A city's time zone and days off."""

    timezone: str
    first_day: int
    rest_days: Bools
    """From `first_day` on. Its first and last weeks have no holidays, and repeat beyond it."""
    country: str | None = None
    """Whose days off they are. A model keeps this among its facts."""

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)

    def seconds(self, time: datetime) -> int:
        """Unix seconds. A time without an offset is local."""
        return int((time if time.tzinfo else time.replace(tzinfo=self.zone)).timestamp())

    def parse(self, time: datetime | str) -> int:
        """The Unix seconds of a query's time, or `UNREADABLE_TIME`.

        Text is ISO 8601. A date alone is unreadable, as midnight is seldom what was meant.
        """
        if isinstance(time, str):
            if not re.match(ISO_WITH_TIME, time):
                return UNREADABLE_TIME
            try:
                time = datetime.fromisoformat(time)
            except ValueError:
                return UNREADABLE_TIME
        seconds = self.seconds(time) if time.year < 3000 else LAST_QUERY_S + 1
        return seconds if 0 <= seconds <= LAST_QUERY_S else UNREADABLE_TIME

    def local(self, seconds: Ints) -> Ints:
        """Seconds since 1970 on the local wall clock."""
        return seconds + offsets_s(self.timezone, seconds)

    def day(self, seconds: Ints) -> Ints:
        """The local day, counted from 1970."""
        return self.local(seconds) // DAY_S

    def is_day_off(self, day: Ints) -> Bools:
        """Whether each local day is a weekend or a holiday."""
        index, count = day - self.first_day, len(self.rest_days)
        first_week, last_week = index % 7, index % 7 + count - 7
        index = np.where(index < 0, first_week, np.where(index < count, index, last_week))
        return self.rest_days[index]

    def slot(self, seconds: Ints) -> Ints:
        """The slot of each moment."""
        day, second = np.divmod(self.local(seconds), DAY_S)
        return slot_of(second // HOUR_S, self.is_day_off(day))

    def day_kind(self, day: Ints) -> Ints:
        """The day of an ordinary week that each local day is like, from 0 for Monday.

        It goes by the days off around it, so the eve of a holiday is a Friday in any country.
        """
        yesterday, today, *ahead = self.is_day_off(day + np.arange(-1, EVE + 1)[:, None])
        workdays_ahead = np.logical_not(ahead).cumprod(0).sum(0)
        workday = np.where(yesterday & ~ahead[0], FIRST_WORKDAY, EVE - workdays_ahead)
        return np.where(today, np.where(ahead[0], DAY_OFF, LAST_DAY_OFF), workday)

    def week_hour(self, seconds: Ints) -> Ints:
        """The hour of an ordinary week that each moment is like."""
        day, second = np.divmod(self.local(seconds), DAY_S)
        days, which = np.unique(day, return_inverse=True)
        return week_hour_of(second // HOUR_S, self.day_kind(days)[which])

    def midnight(self, day: int) -> int:
        """When a local day begins."""
        return self.seconds(datetime.fromordinal(date(1970, 1, 1).toordinal() + day))
