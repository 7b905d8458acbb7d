from dataclasses import replace

from planted_trips import AIRPORT, BARS, OFFICES, QUICK, town

import hailmap
from hailmap.demo.city import CENTRE, HOTSPOTS
from hailmap.geo.distance import distance_m
from hailmap.service.fleet_schemas import Fleet
from hailmap.service.fleet_view import fleet_view

NOON = "2024-05-21T12:00"
NIGHTLIFE = next((spot.lat, spot.lon) for spot in HOTSPOTS if spot.name == "Nightlife")


def view(model, *places):
    """With a vacant cab at each place."""
    model = replace(model)
    cabs = [
        {"driver": f"cab{n}", "lat": lat, "lon": lon, "time": NOON, "occupied": False}
        for n, (lat, lon) in enumerate(places)
    ]
    model.observe(cabs)
    return Fleet.model_validate(fleet_view(model, model.fleet))


def test_before_any_fix_there_is_nothing_to_show(model):
    assert view(model) == Fleet(time=None, feed_age_s=None, cabs=[], stands=[], short=[])


def test_cabs_are_short_where_the_passengers_are_until_they_go_there(model):
    seen = view(model, *[NIGHTLIFE] * 40)
    worst = seen.short[0]
    assert 0 <= seen.feed_age_s < 60
    assert worst.cabs_short >= 3
    assert distance_m(worst.lat, worst.lon, *NIGHTLIFE) > 500
    moved = view(model, *[NIGHTLIFE] * 20, *[(worst.lat, worst.lon)] * 20)
    assert all(distance_m(one.lat, one.lon, worst.lat, worst.lon) > 300 for one in moved.short)


def test_a_stand_counts_the_cabs_on_its_grounds():
    trips = town(4, lambda place, *_: 50 if place == AIRPORT else 6, (BARS, OFFICES, AIRPORT))
    model = hailmap.build(trips, **QUICK)
    (stand,), (queued,) = (view(model, BARS, *[AIRPORT] * cabs).stands for cabs in (0, 30))
    assert (stand.cabs, queued.cabs) == (0, 30)
    assert queued.wait_min > stand.wait_min


def test_looking_changes_no_advice(model):
    def advice(looks):
        copy = replace(model)
        copy.observe(
            [{"driver": "a", "lat": CENTRE[0], "lon": CENTRE[1], "time": NOON, "occupied": 0}]
        )
        if looks:
            fleet_view(copy, copy.fleet)
        return copy.recommend(*CENTRE, NOON, "b").areas

    assert advice(looks=True) == advice(looks=False)
