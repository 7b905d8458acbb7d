"""A feed of the generated city's own Tuesday noon, with something planted in it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from planted_trips import AIRPORT, BARS, OFFICES, QUICK, town

import hailmap
from hailmap.demo.city import CENTRE, HOTSPOTS, to_degrees
from hailmap.geo.distance import distance_m
from hailmap.planning import advised_cabs

NOON = "2024-05-21T12:00"
SPOTS = {spot.name: (spot.lat, spot.lon) for spot in HOTSPOTS}
VENUE = SPOTS["Nightlife"]
"""Dead at noon."""


@pytest.fixture
def fed(model, generated):
    """Plays the half hour up to `NOON`, with some more fixes among the real ones."""
    noon_s = model.clock.parse(NOON)
    seconds = pl.col("time").dt.epoch("s")
    real = generated.fixes.filter(seconds.is_between(noon_s - 1800, noon_s)).with_columns(seconds)

    def fed(more=()):
        copy, fixes = replace(model), sorted([*real.to_dicts(), *more], key=lambda fix: fix["time"])
        for first in range(0, len(fixes), 30):
            copy.observe(fixes[first : first + 30])
        return copy

    fed.noon_s = noon_s
    return fed


def fix(driver, place, time, occupied=False):
    return {"driver": driver, "lat": place[0], "lon": place[1], "time": time, "occupied": occupied}


def first_area(model, place, time=NOON, **options):
    return model.recommend(*place, time, "me", **options).areas[0]


def away_m(area, place):
    return distance_m(area.lat, area.lon, *place)


def test_a_usual_feed_gives_about_the_usual_wait(model, fed):
    assert first_area(fed(), CENTRE).wait_min == pytest.approx(
        first_area(model, CENTRE).wait_min, rel=0.35
    )


def test_a_surge_draws_cabs_within_ten_minutes(fed):
    times = range(fed.noon_s - 600, fed.noon_s, 20)
    surge = [fix(f"x{t}", VENUE, t - back, not back) for t in times for back in (60, 0)]
    cab = to_degrees(-250 + 0j)
    assert away_m(first_area(fed(), cab), VENUE) > 1000
    assert away_m(first_area(fed(surge), cab), VENUE) < 400


def test_a_long_queue_turns_cabs_away(fed):
    best = first_area(fed(), SPOTS["Hospital"])
    kerb = best.points[0].lat, best.points[0].lon
    queue = [fix(f"x{n}", kerb, fed.noon_s - 30) for n in range(25)]
    assert away_m(first_area(fed(queue), SPOTS["Hospital"]), kerb) > 600


def test_the_wait_at_a_stand_follows_its_queue():
    trips = town(
        4, lambda place, day, hour: 50 if place == AIRPORT else 6, (BARS, OFFICES, AIRPORT)
    )
    model, noon = hailmap.build(trips, **QUICK), "2024-10-01T12:00"
    model.observe([fix(f"x{n}", AIRPORT, noon) for n in range(16)])
    # A cab leaves every 70 / 8 minutes, and this is the 17th, less a doubt of 5.
    wait_min = first_area(model, AIRPORT, noon, radius_m=1000).wait_min
    assert wait_min == pytest.approx(12 * 70 / 8, rel=0.2)


def test_a_cab_that_drives_away_from_its_target_stops_counting(model):
    noon_s, target = model.clock.parse(NOON), first_area(model, CENTRE)
    model.observe([fix("me", (target.lat, target.lon), noon_s + 60)])
    assert advised_cabs.still_following(model.fleet.vacant(noon_s), noon_s + 60).tolist() == [1]
    model.observe([fix("me", (target.lat + 0.05, target.lon), noon_s + 90)])
    assert advised_cabs.still_following(model.fleet.vacant(noon_s), noon_s + 90).tolist() == [0]


def test_when_the_feed_stops_the_advice_is_the_usual_and_says_so(model, fed):
    live, later = fed(), "2024-05-21T12:20"
    assert not any("feed" in note for note in live.recommend(*CENTRE, NOON, "me").notes)
    stopped, usual = (one.recommend(*CENTRE, later, "me") for one in (live, model))
    assert stopped.areas == usual.areas
    assert [note for note in stopped.notes if note not in usual.notes] == [
        "The feed of fixes has stopped, so this is the advice for a usual day."
    ]


def test_a_data_frame_is_a_feed_too(model, generated):
    fixes = generated.fixes.head(500)
    assert model.observe(fixes) == replace(model).observe(fixes.to_pandas())
    assert model.fleet.now_s == pytest.approx(fixes["time"][-1].timestamp(), abs=300)


def test_counting_only_what_changed_gives_the_same_advice(model, monkeypatch):
    def advice():
        copy, rng, found = replace(model), np.random.default_rng(0), []
        for n in rng.integers(30, size=120).tolist():
            place = CENTRE + rng.normal(0, 0.01, 2)
            if n % 4 == 0:
                copy.fleet.observe([f"cab{n + 1}"], *place, model.clock.parse(NOON), 1)
            found.append(copy.recommend(*place, NOON, f"cab{n}", top=1).areas[0])
        return [area.area for area in found], [area.wait_min for area in found]

    whole = advice()
    monkeypatch.setattr(advised_cabs, "LARGE_FLEET", 1)
    assert advice() == (whole[0], pytest.approx(whole[1], abs=0.011))
