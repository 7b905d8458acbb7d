"""A city's days off, worked out once so that answering needs no calendar library."""

import warnings
from calendar import day_name
from collections import Counter
from datetime import date, timedelta
from functools import cache

import holidays
import numpy as np

from hailmap.errors import InputError
from hailmap.geo.clock import Clock, day_number
from hailmap.geo.timezones import country_of

YEARS = range(2000, 2051)
MOST_REGIONS = 2 / 3
"""A holiday that this share of a country's regions keep counts for the whole country."""


def city_clock(timezone: str, country: str | None = None) -> Clock:
    """Make the clock of a time zone, with its country's weekends and holidays.

    `country` is an ISO 3166 code such as 'US' or 'US-CA'; by default, that of the zone.
    """
    country = chosen_country(country, country_of(timezone))
    calendar, first = _calendar(country), date(YEARS[0], 1, 1) - timedelta(7)
    days = (first + timedelta(day) for day in range(7 * (53 * len(YEARS) + 2)))
    # This knows each year's weekend, and the weekend days that are worked to lengthen a holiday.
    working = np.fromiter(map(calendar.is_working_day, days), bool)
    return Clock(timezone, day_number(first), ~working, country)


def chosen_country(given: str | None, *found: str | None) -> str | None:
    """The user's country, or else the first of those found whose holidays are known."""
    if given:
        return given.upper()
    known = holidays.list_supported_countries()
    return next((one for one in found if one and one.partition("-")[0] in known), None)


def days_off_in_words(country: str | None, first: date, last: date) -> str:
    """Name the weekend, as it was on the first and on the last day, and whose holidays count."""
    calendar = _calendar(country)

    def weekend(day: date) -> str:
        monday = day - timedelta(day.weekday())
        week = (monday + timedelta(ahead) for ahead in range(7))
        return " and ".join(day_name[one.weekday()] for one in week if calendar.is_weekend(one))

    weekends = ", later ".join(dict.fromkeys([weekend(first), weekend(last)]))
    return f"{weekends}, and " + (f"the holidays of {country}" if country else "no holidays")


@cache
def _calendar(country: str | None) -> holidays.HolidayBase:
    """The holidays in `YEARS`. Without a country there are none, and the usual weekend."""
    if not country:
        return holidays.HolidayBase()
    code, _, region = country.partition("-")

    def of_region(name: str | None) -> holidays.HolidayBase:
        # Some lunar holidays are listed for fewer years, which is nothing that users can mend.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return holidays.country_holidays(code, subdiv=name, years=YEARS, expand=False)

    try:
        calendar = of_region(region or None)
    except NotImplementedError:
        raise InputError(
            f"No holidays are known for {country!r}. Give an ISO 3166 code: US, or US-CA."
        ) from None
    if not region:
        # The country's own list may hold only the days that every region keeps.
        kept = Counter(day for name in calendar.subdivisions for day in of_region(name))
        needed = MOST_REGIONS * len(calendar.subdivisions)
        calendar.update([day for day, regions in kept.items() if regions >= needed])
    return calendar
