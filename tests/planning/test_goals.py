"""The generated city has a river, a depot, a crowded square and a quick hospital."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import shapely

import hailmap
from hailmap.demo.city import CENTRE, DEPOT, HOTSPOTS
from hailmap.geo.distance import distance_m
from hailmap.geo.routes import Roads
from hailmap.planning.wait import Moments, WaitTables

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


def test_staying_put_is_an_answer(model):
    first = model.recommend(*BETWEEN, NOON).areas[0]
    again = model.recommend(first.lat, first.lon, NOON).areas[0]
    assert (again.area, again.drive_min) == (first.area, 0)


def test_the_depot_is_not_demand(model):
    for hour in range(24):
        assert away_m(model.recommend(*DEPOT, f"2024-05-28T{hour:02}:10").areas[0], DEPOT) > 300


def test_each_area_has_its_reasons(model):
    areas = model.recommend(*CENTRE, NOON, top=20).areas
    assert [a.wait_min for a in areas] == sorted(a.wait_min for a in areas)
    assert all(0 < a.wait_low_min < a.wait_min < a.wait_high_min for a in areas)
    assert all(a.drive_min > 0.001 * (away_m(a, CENTRE) - 300) for a in areas)
    assert areas[0].pickups > 5


def line_of_three(rate, stay_min, gain=(0, 0, 0)):
    """Areas 0 - 1 - 2, two minutes apart. Slot 1 has twice the stays of the others."""

    def table(values):
        return np.tile(np.array(values, np.float32), (48, 1))

    roads = Roads(
        np.array([0, 1, 3, 4]), np.array([1, 0, 2, 1]), np.full(4, 2.0), np.ones(48), 0.01
    )
    stays = table(stay_min) * np.where(np.arange(48) == 1, 2, 1)[:, None]
    return WaitTables(roads, table(rate), stays, table(gain), table([0] * 3), np.ones(48), True)


def plan(waits, left_min=1e6):
    when = Moments(np.array([0]), np.array([1]), np.array([left_min]))
    ways = waits.ways(*waits.roads.routes(0, np.arange(3), 1000), *when[:2])
    return ways.plans(when, np.zeros(1))


def test_fares_met_on_the_way_count():
    assert plan(line_of_three([0, 0, 0], [30, 20, 5])).wait_min[0] == pytest.approx(
        [30, 22, 9], rel=0.02
    )
    even = plan(line_of_three([0.1] * 3, [10] * 3, gain=[7] * 3))
    assert even.wait_min[0] == pytest.approx([10] * 3, rel=1e-4)
    assert even.gain_min[0] == pytest.approx([7] * 3, rel=1e-4)
    assert even.quantile_min(0.9)[0] == pytest.approx([10 * np.log(10)] * 3, rel=1e-4)


def test_the_hour_of_arrival_counts():
    assert plan(line_of_three([0, 0, 0], [30, 20, 5]), left_min=3).wait_min[0, 2] == pytest.approx(
        14, rel=0.02
    )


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
        model.recommend(50, lon, "2024-05-06T18:00", radius_m=1000) for lon in (8.005, 8.069)
    )
    assert all(area.lat < 50.003 for area in far.areas)
    assert near.areas[0].lat > 50.003
    assert any("gaps between trips" in note for note in far.notes)


def test_the_generated_river_is_crossed_only_by_its_bridges(model, generated):
    roads, (lats, lons) = model.waits.roads, model.areas.centres
    start = np.repeat(np.arange(len(lats)), np.diff(roads.first))
    metres = distance_m(lats[start], lons[start], lats[roads.to], lons[roads.to])
    near = metres < 700
    assert near.mean() > 0.98
    driven = set(
        model.areas.tiling.locate(*(generated.fixes[c].to_numpy() for c in ("lat", "lon")))
    )
    assert set(model.areas.keys) <= driven


@pytest.mark.parametrize(("takings", "pays"), [(60, True), (5, False)])
def test_earnings_tell_when_a_long_queue_pays(model, takings, pays):
    queue = model.areas.at(*np.array([SPOTS["Hotels"]]).T)[0]
    stay_min, gain = model.waits.stay_min.copy(), np.zeros_like(model.waits.gain)
    stay_min[:, queue], gain[:, queue] = 40, takings
    waits = replace(model.waits, stay_min=stay_min, gain=gain)
    first = replace(model, waits=waits).recommend(*SPOTS["Hotels"], NOON, goal="earnings").areas[0]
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
