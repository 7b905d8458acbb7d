from dataclasses import dataclass

import numpy as np
import pytest
from planted_trips import BARS, OFFICES, QUICK, town

import hailmap
from hailmap.geo.distance import distance_m
from hailmap.learning.forecast import deviance
from hailmap.models.registry import SCORERS


def demand_an_hour(model, place, time):
    near = distance_m(*place, *model.areas.centres) < 700
    week_hour = model.clock.week_hour(np.array([model.clock.parse(time)]))
    return 60 * model.waits.demand[week_hour, near].sum()


def wait_min(model, place, time):
    return model.recommend(*place, time, spread=False, radius_m=700).areas[0].wait_min


@pytest.fixture(scope="module")
def friday_nights():
    def search_min(place, day, hour):
        return 4 if place == BARS and day % 7 == 4 and hour >= 20 else 16

    return hailmap.build(town(21, search_min), country="GB", **QUICK)


def test_a_known_rate_is_recovered(friday_nights):
    # Eight cabs, each with a search of 16 minutes and a trip of 20.
    assert demand_an_hour(friday_nights, OFFICES, "2024-10-01T12:00") == pytest.approx(
        8 * 60 / 36, rel=0.12
    )
    assert wait_min(friday_nights, OFFICES, "2024-10-01T12:00") == pytest.approx(16, rel=0.2)


def test_friday_night_and_the_eve_of_a_holiday_differ_from_tuesday(friday_nights):
    tuesday, friday, christmas_eve = (
        wait_min(friday_nights, BARS, f"2024-{day}T22:00") for day in ("10-01", "10-04", "12-24")
    )
    assert friday == christmas_eve < 0.65 * tuesday


def test_a_dead_hotspot_fades():
    trips = town(28, lambda place, day, hour: None if place == BARS and day >= 18 else 16)
    model = hailmap.build(trips, **QUICK)
    assert model.summary()["constants"]["half_life_days"] == 3
    dead, alive = (demand_an_hour(model, place, "2024-10-01T12:00") for place in (BARS, OFFICES))
    assert dead < 0.2 * alive


def test_a_users_scorer_drives_the_default_advice(monkeypatch):
    @dataclass(frozen=True)
    class Westwards:
        weight: np.ndarray

        @classmethod
        def fit(cls, task, settings, progress):
            return cls(task.counts() * np.where(task.places.lon < -0.085, 9, 1))

        def score(self, rows):
            return self.weight[rows.place]

    monkeypatch.setitem(SCORERS, "west", Westwards)
    model = hailmap.build(town(2, lambda *_: 16), method="west", **QUICK)
    west, east = (wait_min(model, place, "2024-10-01T12:00") for place in (BARS, OFFICES))
    assert east / west == pytest.approx(9, rel=0.3)


def test_the_deviance_is_poissons():
    seen, expected = np.array([0.0, 4]), np.array([1.0, 2])
    assert deviance(seen, expected) == pytest.approx(2 * (1 + 4 * np.log(2) - 2) / 4)
