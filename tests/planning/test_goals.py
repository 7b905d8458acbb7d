"""The generated city has a river, a depot, a crowded square and a quick hospital."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely

import hailmap
from hailmap.advice.answers import Point
from hailmap.demo.city import CENTRE, DEPOT, HOTSPOTS
from hailmap.geo.distance import distance_m
from hailmap.planning.tables import Stands

NOON = "2024-05-28T12:30"
SPOTS = {spot.name: (spot.lat, spot.lon) for spot in HOTSPOTS}
BETWEEN = tuple(np.mean([SPOTS["Grand Square"], SPOTS["Hospital"]], 0))


def away_m(area, place):
    return distance_m(area.lat, area.lon, *place)


def test_busy_is_not_quick(model):
    areas = model.recommend(*BETWEEN, NOON, top=100).areas
    quick, busy = areas[0], max(areas, key=lambda area: area.pickups)
    assert away_m(quick, SPOTS["Hospital"]) < 400
    assert away_m(busy, SPOTS["Grand Square"]) < 400
    assert quick.wait_min < busy.wait_min


def test_a_cab_that_has_arrived_stays(model):
    first = model.recommend(*BETWEEN, NOON, "cab").areas[0]
    again = model.recommend(first.points[0].lat, first.points[0].lon, NOON, "cab").areas[0]
    assert (again.area, again.drive_min, again.route) == (first.area, 0, again.points[:1])


def test_a_plan_can_be_followed_from_anywhere(model):
    rng = np.random.default_rng(0)
    for lat, lon in CENTRE + rng.normal(0, 0.04, (40, 2)):
        advice = model.recommend(lat, lon, NOON, spread=False)
        assert len(advice.areas) == 5
        assert 2 <= advice.ask_again_min <= 5
        for area in advice.areas:
            assert (
                model.counts.pickups[:, model.areas.at(*np.array([[area.lat], [area.lon]]))].sum()
                >= 5
            )
            assert area.route[-1] == (area.points[0] if area.points else Point(area.lat, area.lon))


def test_the_depot_is_not_demand(model):
    for hour in range(24):
        assert away_m(model.recommend(*DEPOT, f"2024-05-28T{hour:02}:10").areas[0], DEPOT) > 300


def test_each_area_has_its_reasons(model):
    areas = model.recommend(*CENTRE, NOON, top=20).areas
    assert [a.score for a in areas] == sorted((a.score for a in areas), reverse=True)
    assert all(0 < a.wait_low_min < a.wait_min < a.wait_high_min for a in areas)
    assert all(a.drive_min > 0.001 * (away_m(a, CENTRE) - 300) for a in areas)
    assert areas[0].pickups > 5


def trips_along_a_river():
    """Two banks 700 m apart, and a bridge 5 km to the east. The north bank has quick fares."""
    rng, rows = np.random.default_rng(0), []
    for cab in range(12):
        north, time, lon = cab % 2, 1_715_000_000, 8.0
        for _ in range(250):
            time += int(rng.integers(60, 120) if north else rng.integers(900, 1500))
            start, lon = lon, float(np.clip(lon + rng.normal(0, 0.012), 8, 8.07))
            seconds, lat = 60 + int(abs(lon - start) * 14_000), 50 + 0.0063 * north
            rows.append((f"cab{cab}", time, lat, start, time := time + seconds, lat, lon))
    rows.append(("bridge", time, 50.0, 8.07, time + 200, 50.0063, 8.07))
    names = ["driver", "start_time", "start_lat", "start_lon", "end_time", "end_lat", "end_lon"]
    return pl.DataFrame(rows, names, orient="row")


def test_a_cab_is_not_sent_across_water():
    model = hailmap.build(trips_along_a_river(), method="busiest", point_method="Top-k")
    far, near = (
        model.recommend(50, lon, "2024-05-06T18:00", radius_m=1000, top=20)
        for lon in (8.005, 8.069)
    )
    assert all(area.lat < 50.003 for area in far.areas)
    assert any(area.lat > 50.003 for area in near.areas)
    assert near.areas[0].wait_min < far.areas[0].wait_min / 3
    assert any("gaps between trips" in note for note in far.notes)


def test_a_route_crosses_the_river_by_its_bridge():
    model = hailmap.build(trips_along_a_river(), method="busiest", point_method="Top-k")
    areas = model.recommend(50, 8.055, "2024-05-06T18:00", top=100).areas
    first = next(area for area in areas if area.lat > 50.003 and area.lon < 8.06)
    route = shapely.LineString([(8.055, 50), *((turn.lon, turn.lat) for turn in first.route)])
    crossing = route.intersection(shapely.LineString([(7, 50.00315), (9, 50.00315)]))
    assert crossing.x == pytest.approx(8.07, abs=0.005)


@pytest.mark.parametrize(("gain_min", "pays"), [(90, True), (5, False)])
def test_earnings_tell_when_a_long_queue_pays(model, gain_min, pays):
    area = model.areas.at(*np.array([SPOTS["Hotels"]]).T)
    gains = np.zeros_like(model.waits.gain_min)
    gains[:, area] = gain_min
    by_slot, grounds = np.ones((48, 1)), np.zeros(len(model.areas), bool)
    stands = Stands(area, 40 * by_slot, by_slot, np.array([[0.5, 1.5]]), grounds)
    demand = model.waits.demand * (np.arange(len(model.areas)) != area)
    queued = replace(
        model, waits=replace(model.waits, gain_min=gains, stands=stands, demand=demand)
    )
    first = queued.recommend(*SPOTS["Hotels"], NOON, goal="earnings").areas[0]
    assert (first.drive_min == 0) == pays


@pytest.mark.parametrize(
    ("fare", "tariff", "note"),
    [(None, None, "occupied minutes"), (9.0, None, "recorded fares"), (9.0, "3,2,0", "the tariff")],
)
def test_earnings_say_what_they_count(fare, tariff, note):
    trips = trips_along_a_river().with_columns(fare=pl.lit(fare, pl.Float64))
    advice = hailmap.build(trips, tariff=tariff, max_epochs=1).recommend(50, 8.03, goal="earnings")
    assert any(note in text for text in advice.notes)


def test_without_searches_the_goal_is_demand():
    model = hailmap.build(trips_along_a_river().drop("driver"), max_epochs=1)
    advice = model.recommend(50, 8.03, driver="cab1", goal="wait")
    assert advice.areas[0].wait_min is None
    assert sum("ranked by demand" in note or "not personal" in note for note in advice.notes) == 2


def write_zone(path, shape):
    path.write_text(json.dumps(shapely.geometry.mapping(shape)))
    return path


def test_a_no_pickup_zone_removes_areas_and_points(model, tmp_path):
    first = model.recommend(*BETWEEN, NOON).areas[0]
    door = shapely.Point(first.points[0].lon, first.points[0].lat).buffer(0.0001)
    ruled = model.forbidding(write_zone(tmp_path / "door.geojson", door))
    assert first.points[0] not in [
        p for a in ruled.recommend(*BETWEEN, NOON).areas for p in a.points
    ]

    block = shapely.Point(SPOTS["Hospital"][::-1]).buffer(0.005)
    ruled = model.forbidding(write_zone(tmp_path / "block.geojson", block))
    for goal in ("wait", "earnings", "demand"):
        areas = ruled.recommend(*SPOTS["Hospital"], NOON, goal=goal, top=50).areas
        places = [(p.lon, p.lat) for a in areas for p in (a, *a.points)]
        assert len(areas) == 50
        assert not block.intersects(shapely.multipoints(places))


def test_many_overlapping_zones_forbid_what_their_union_does(model, tmp_path):
    spots = np.random.default_rng(0).normal(CENTRE[::-1], 0.01, (600, 2))
    discs = shapely.buffer(shapely.points(spots), 0.001)
    features = [{"type": "Feature", "geometry": disc.__geo_interface__} for disc in discs]
    many = tmp_path / "many.geojson"
    many.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    ruled = model.forbidding(many)
    expected = model.forbidding(write_zone(tmp_path / "one.geojson", shapely.union_all(discs)))
    assert 0 < ruled.advisable.sum() < model.advisable.sum()
    assert np.array_equal(ruled.advisable, expected.advisable)
    assert np.array_equal(ruled.points.of_area, expected.points.of_area)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (shapely.Point(*CENTRE[::-1]), "polygon"),
        (shapely.Point(CENTRE).buffer(0.1), "longitude first"),
        (shapely.box(1, 1, 2, 2), "no zone lies"),
    ],
)
def test_a_rule_that_would_do_nothing_is_refused(model, tmp_path, shape, message):
    with pytest.raises(hailmap.InputError, match=message):
        model.forbidding(write_zone(tmp_path / "zone.geojson", shape))
