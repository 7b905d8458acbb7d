import json

import polars as pl
import pytest
import shapely
from planted_trips import AIRPORT, BARS, OFFICES, QUICK, town

import hailmap

NOON = "2024-10-01T12:00"
TRIPS = town(4, lambda place, day, hour: 50 if place == AIRPORT else 6, (BARS, OFFICES, AIRPORT))
ENTRANCE = shapely.Point(AIRPORT[1] + 0.002, AIRPORT[0])


def stands_file(folder, *features):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in features
    ]
    path = folder / "stands.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def test_a_queue_is_learned_with_its_wait_and_its_pace():
    model = hailmap.build(TRIPS, **QUICK)
    assert model.summary()["stands"] == 1
    advice = model.recommend(*AIRPORT, NOON, radius_m=1000, spread=False)
    first = advice.areas[0]
    assert first.name == "Taxi stand"
    assert any("join its queue" in note for note in advice.notes)
    # Waits are spread evenly from 25 to 75 minutes.
    assert (first.wait_low_min, first.wait_min, first.wait_high_min) == pytest.approx(
        (30, 50, 70), abs=6
    )
    # Eight cabs leave once in 70 minutes each.
    cabs = pl.DataFrame({"time": [NOON] * 2}).with_columns(lat=AIRPORT[0], lon=AIRPORT[1])
    waits = model.recommend_many(cabs, radius_m=1000, top=1)["wait_min"]
    assert waits[1] - waits[0] == pytest.approx(70 / 8, rel=0.2)


def test_a_declared_stand_gives_its_name_and_entrance(tmp_path):
    holding_area = shapely.Point(AIRPORT[::-1]).buffer(0.004)
    stands = stands_file(tmp_path, ("Terminal 1", ENTRANCE), ("Terminal 1", holding_area))
    hailmap.build(TRIPS, stands=stands, **QUICK).save(tmp_path / "model")
    model = hailmap.load(tmp_path / "model")
    (first,) = model.recommend(*AIRPORT, NOON, radius_m=1000).areas
    assert first.name == "Terminal 1"
    assert [(p.lat, p.lon) for p in first.points] == [pytest.approx((ENTRANCE.y, ENTRANCE.x))]
    assert first.route[-1] == first.points[0]
    assert first.wait_min - first.drive_min == pytest.approx(50, abs=6)
    assert str(tmp_path) not in json.dumps(model.summary())


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([("T1", ENTRANCE.buffer(0.001))], "needs one point"),
        ([("T1", ENTRANCE), ("T1", ENTRANCE)], "needs one point"),
        ([(None, ENTRANCE)], "has no name"),
        ([("T1", shapely.Point(AIRPORT))], "longitude first"),
        ([("T1", ENTRANCE), ("T2", ENTRANCE)], "lie in one area"),
    ],
)
def test_a_stand_that_cannot_be_placed_is_refused(tmp_path, features, message):
    with pytest.raises(hailmap.InputError, match=message):
        hailmap.build(TRIPS, stands=stands_file(tmp_path, *features), **QUICK)
