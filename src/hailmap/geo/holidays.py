"""A city's days off, worked out once so that answering needs no calendar library."""

from datetime import date

import holidays
import numpy as np

from hailmap.errors import InputError
from hailmap.geo.clock import Clock, day_number, weekday
from hailmap.geo.timezones import country_of

YEARS = range(2000, 2051)
SATURDAY_SUNDAY = {5, 6}


def city_clock(timezone: str, country: str | None = None) -> Clock:
    """Make the clock of a time zone, with its country's weekends and holidays.

    `country` is an ISO 3166 code such as 'US' or 'US-CA'; by default, that of the zone.
    """
    first = day_number(date(YEARS[0], 1, 1)) - 7
    days = np.arange(first, first + 7 * (53 * len(YEARS) + 2))
    code, _, region = (country or country_of(timezone) or "").upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None, years=YEARS)
    except NotImplementedError:
        if country:
            raise InputError(
                f"No holidays are known for {country!r}. Give an ISO 3166 code: US, or US-CA."
            ) from None
        return Clock(timezone, first, np.isin(weekday(days), list(SATURDAY_SUNDAY)))
    rest = np.isin(weekday(days), list(calendar.weekend))
    rest |= np.isin(days, [day_number(day) for day in calendar])
    # China and others move workdays onto weekends to lengthen a holiday.
    rest &= ~np.isin(days, [day_number(day) for day in calendar.weekend_workdays])
    return Clock(timezone, first, rest)
