"""Two points of one area, with a pattern that only one online field can see."""

from dataclasses import replace

import numpy as np
import pytest
from planted import CLOCK, pickups_at, row_of_places

from hailmap.advice.respond import ModelPolicy
from hailmap.demo.city import CENTRE
from hailmap.features.situation import RecentPickups
from hailmap.features.task import Task
from hailmap.fleet.queries import Queries
from hailmap.models.choices import Choices
from hailmap.models.deepfm.online_fields import OnlineFields
from hailmap.settings import Asking

SIZE, DAYS = 20_000, 40
PLACES = row_of_places(2)
TIME = np.sort(np.random.default_rng(0).integers(DAYS * 86_400, size=SIZE)) + 600
COIN = np.random.default_rng(1).integers(2, size=SIZE)


def task_of(place, **more):
    pickups = pickups_at(place, east_m=300.0 * place)
    midway = np.full(SIZE, PLACES.lon.mean())
    asked = {"time": TIME, "from_s": TIME - 60, "day": TIME // 86_400, "from_lon": midway}
    return Task(replace(pickups, slot=CLOCK.slot(TIME), **asked | more), PLACES, 2, CLOCK)


def no_knowledge(rows):
    return np.zeros(rows.place.shape, np.float32)


def accuracy(task):
    """On the last days, of fields that were learned from the days before."""
    earlier, later = task.split()
    online = OnlineFields.fit(earlier, no_knowledge, within_m=40)
    choices = Choices.of(later, known=earlier, recent=task)
    logits = online.logits(choices.rows, no_knowledge(choices.rows))
    return (logits.argmax(1) == choices.chosen).mean()


@pytest.mark.parametrize(
    "task",
    [
        task_of(COIN, from_lon=PLACES.lon[COIN] + 0.001),
        task_of(COIN, hired_lat=np.zeros(SIZE), hired_lon=PLACES.lon[COIN]),
        task_of(TIME // 86_400 % 7 // 4),
        task_of(COIN[TIME // 20_000]),
    ],
    ids=["position", "last trip", "day of the week", "recent pick-ups"],
)
def test_a_planted_pattern_is_found(task):
    assert accuracy(task) > 0.9


def test_no_field_sees_the_pick_up_that_it_is_to_foretell():
    assert accuracy(task_of(COIN)) == pytest.approx(0.5, abs=0.03)


def test_recent_pick_ups_are_those_before_the_query():
    rng = np.random.default_rng(0)
    place, time = rng.integers(-1, 5, 500), rng.integers(10_000, size=500)
    index = RecentPickups(place, place, time).by_place("any", lambda lat, lon: lat)
    for asked_s in time[:50]:
        inside = (time < asked_s) & (time >= asked_s - 900) & (place >= 0)
        (counts,) = index.at(np.arange(5), asked_s, (900,))
        assert counts.tolist() == np.bincount(place[inside], minlength=5).tolist()


def test_the_feed_gives_the_last_trip_and_recent_pick_ups_unless_a_cab_asks_as_if_alone(model):
    now_s, (lat, lon) = model.clock.parse("2024-05-21T12:00"), CENTRE
    for minutes, north, occupied in [(-12, 0, 0), (-10, 0.001, 1), (-5, 0.01, 1), (0, 0.02, 0)]:
        fix = {"driver": "a", "lat": lat + north, "lon": lon, "occupied": occupied}
        model.observe([fix | {"time": now_s + 60 * minutes}])
    cabs = Queries(
        np.full(2, lat), np.full(2, lon), np.full(2, now_s), np.array(["a", "b"], object)
    )
    fed, alone = (
        ModelPolicy(model, Asking(spread=spread))._situation(cabs, model.fleet)
        for spread in (None, False)
    )
    np.testing.assert_equal(fed.hired_lat, [lat + 0.001, np.nan])
    assert fed.recent.time.tolist() == [now_s - 600]
    assert alone.recent is None
    assert np.isnan(alone.hired_lat).all()
