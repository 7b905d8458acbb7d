from datetime import date, datetime

import numpy as np
import pytest

from hailmap import InputError
from hailmap.geo.clock import day_number
from hailmap.geo.holidays import city_clock
from hailmap.geo.timezones import timezone_at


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
