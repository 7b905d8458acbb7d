from datetime import date, datetime

import numpy as np
import pytest

from hailmap import InputError
from hailmap.geo.clock import day_number
from hailmap.geo.holidays import city_clock, days_off_in_words
from hailmap.geo.timezones import country_at, timezone_at


@pytest.mark.parametrize(
    ("zone", "time", "slot"),
    [
        ("America/Los_Angeles", "2008-05-27T08:59", 8),
        ("America/Los_Angeles", "2008-05-26T08:00", 32),  # Memorial Day
        ("America/Los_Angeles", "2008-05-24T06:59+00:00", 23),  # still Friday there
        ("America/Los_Angeles", "2024-03-10T10:00+00:00", 27),  # the clocks skip 02:00
        ("Asia/Shanghai", "2016-10-03T09:00", 33),  # National Day week
        ("Asia/Shanghai", "2016-10-08T09:00", 9),  # a Saturday worked in exchange
        ("Asia/Riyadh", "2024-05-17T09:00", 33),  # Friday is the weekend
        ("Asia/Kathmandu", "2024-05-14T00:15+00:00", 6),
        ("Asia/Calcutta", "2024-08-15T09:00", 33),
        ("US/Pacific", "2024-07-04T09:00", 33),
        ("Asia/Dubai", "2021-06-04T09:00", 33),  # Friday was the weekend until 2022
        ("Asia/Dubai", "2021-06-06T09:00", 9),
        ("Asia/Dubai", "2022-06-03T09:00", 9),
        ("Europe/London", "2024-04-01T09:00", 33),  # Easter Monday
        ("Europe/Zurich", "2024-04-01T09:00", 33),
        ("America/Toronto", "2024-05-20T09:00", 33),  # Victoria Day
        ("Europe/Berlin", "2024-10-31T09:00", 9),  # a holiday in only half of the states
        ("Etc/GMT+3", "2024-05-18T12:00", 36),
        ("Europe/Lisbon", "2099-05-16T12:00", 36),
        ("Europe/Lisbon", "1995-05-15T12:00", 12),
    ],
)
def test_slots(zone, time, slot):
    clock = city_clock(zone)
    assert clock.slot(np.array([clock.seconds(datetime.fromisoformat(time))])) == [slot]


def test_the_zone_comes_from_the_location():
    assert timezone_at(30.66, 104.06) == "Asia/Shanghai"


@pytest.mark.parametrize(
    ("country", "places"),
    [
        ("VN", [(21.03, 105.85), (18.68, 105.68), (21.39, 103.02), (17.47, 106.6), (10.8, 106.7)]),
        ("TH", [(13.75, 100.5), (19.9, 99.83), (17.4, 104.77), (15.24, 104.85)]),
        ("XK", [(42.66, 21.16), (42.21, 20.74)]),
        ("RS", [(44.8, 20.46), (43.32, 21.9), (42.55, 21.9), (43.14, 20.51)]),
        ("GB", [(51.5, -0.12), (54.98, -1.61), (54.89, -2.93)]),
        ("GB-SCT", [(55.95, -3.19), (55.07, -3.61), (57.15, -2.1)]),
        ("GB-NIR", [(54.6, -5.93), (55.0, -7.31)]),
        (None, [(0, -30)]),
    ],
)
def test_the_country_comes_from_the_location(country, places):
    assert {country_at(*place) for place in places} == {country}


def test_days_off_in_words():
    days = date(2021, 12, 1), date(2022, 2, 1)
    assert days_off_in_words(None, *days) == "Saturday and Sunday, and no holidays"
    assert days_off_in_words("AE", *days) == (
        "Friday and Saturday, later Saturday and Sunday, and the holidays of AE"
    )


def test_an_unknown_country_is_refused():
    with pytest.raises(InputError, match="ISO 3166"):
        city_clock("Europe/Lisbon", "Atlantis")


@pytest.mark.parametrize(
    ("zone", "monday", "kinds"),
    [
        ("Europe/Berlin", date(2024, 9, 2), [0, 1, 2, 3, 4, 5, 6]),
        ("Europe/Berlin", date(2024, 9, 30), [0, 3, 4, 6, 4, 5, 6]),  # Thursday is a holiday.
        ("America/Los_Angeles", date(2008, 5, 26), [6, 0, 2, 3, 4, 5, 6]),
        ("Asia/Riyadh", date(2024, 10, 7), [1, 2, 3, 4, 5, 6, 0]),
    ],
)
def test_a_days_kind_follows_the_days_off_around_it(zone, monday, kinds):
    assert city_clock(zone).day_kind(day_number(monday) + np.arange(7)).tolist() == kinds
