import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import hailmap
from hailmap.demo.city import CENTRE, HOTSPOTS, to_degrees
from hailmap.geo.distance import distance_m

TUESDAY, SATURDAY = "2024-05-28", "2024-06-01"
WHEN = f"{TUESDAY}T09:00"


@pytest.mark.parametrize("spot", HOTSPOTS, ids=lambda spot: spot.name)
def test_planted_demand_is_found(model, spot):
    day = SATURDAY if spot.day_type == "weekend" else TUESDAY
    advice = model.recommend(
        spot.lat + 0.005,
        spot.lon,
        f"{day}T{spot.hours[1]:02}:30",
        goal="demand",
        top=3,
        radius_m=1200,
    )
    doors = [area.points[0] for area in advice.areas if area.points]
    assert min(distance_m(spot.lat, spot.lon, door.lat, door.lon) for door in doors) < 200


def test_the_advice_follows_the_hour(model):
    spots = {spot.name: spot for spot in HOTSPOTS}
    for name, hour in ("Station", "07:30"), ("Nightlife", "23:30"):
        day = TUESDAY if name == "Station" else SATURDAY
        first = model.recommend(
            *to_degrees(-1200 - 600j), f"{day}T{hour}", goal="demand", radius_m=1800
        ).areas[0]
        assert distance_m(first.lat, first.lon, spots[name].lat, spots[name].lon) < 400


def test_answers_lie_in_the_radius_in_order_with_points_inside_their_area(model):
    rng = np.random.default_rng(0)
    for _ in range(100):
        (lat, lon), radius_m = CENTRE + rng.normal(0, 0.015, 2), rng.uniform(100, 5000)
        areas = model.recommend(lat, lon, WHEN, "cab07", radius_m=radius_m).areas
        assert [a.score for a in areas] == sorted((a.score for a in areas), reverse=True)
        for area in areas:
            assert distance_m(lat, lon, area.lat, area.lon) <= radius_m + 0.2
            assert all(distance_m(p.lat, p.lon, area.lat, area.lon) < 215 for p in area.points)


def test_a_time_without_an_offset_is_local(model):
    utc = datetime(2024, 5, 27, 23, tzinfo=UTC)
    assert model.recommend(*CENTRE, WHEN, "cab07") == model.recommend(*CENTRE, utc, "cab07")


def test_an_unknown_driver_gets_the_advice_for_anyone(model):
    stranger, anyone = (
        model.recommend(*CENTRE, WHEN, name, spread=False) for name in ("nobody", None)
    )
    assert stranger.areas == anyone.areas
    assert [n for n in stranger.notes if n not in anyone.notes] == [
        "Unknown driver: the advice is that for any driver."
    ]


@pytest.mark.parametrize(
    ("position", "note"),
    [((48.85, 2.35), "outside the city"), (to_degrees(-9000 + 0j), "No area with pick-ups")],
)
def test_nowhere_to_go_is_an_answer(model, position, note):
    advice = model.recommend(*position, WHEN, radius_m=3000)
    assert advice.areas == []
    assert [note in text for text in advice.notes] == [True]


def test_fewer_areas_than_asked_for(model):
    advice = model.recommend(HOTSPOTS[0].lat, HOTSPOTS[0].lon, WHEN, top=50, radius_m=400)
    assert 0 < len(advice.areas) < 10
    assert any("Fewer areas" in note for note in advice.notes)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"lat": CENTRE[1], "lon": CENTRE[0]}, "look swapped"),
        ({"lat": float("nan")}, "Impossible position"),
        ({"time": "tomorrow"}, "Unreadable time"),
        ({"top": 0}, "from 1 to 100"),
        ({"radius": 5}, "Unknown setting radius"),
    ],
)
def test_a_bad_query_names_its_cause(model, query, message):
    with pytest.raises(hailmap.InputError, match=message):
        model.recommend(**{"lat": CENTRE[0], "lon": CENTRE[1]} | query)


def test_a_batch_gives_the_single_answers(model):
    rng = np.random.default_rng(1)
    queries = pl.DataFrame(
        {
            "lat": [*rng.normal(CENTRE[0], 0.004, 60), 10.0, CENTRE[1]],
            "lon": [*rng.normal(CENTRE[1], 0.004, 60), 10.0, CENTRE[0]],
            "time": [f"{TUESDAY}T{n % 24:02}:{n % 60:02}" for n in range(62)],
            "driver": [[None, "cab03", "nobody"][n % 3] for n in range(62)],
        }
    )
    answers = model.recommend_many(queries, spread=False)
    for n, query in enumerate(queries[:61].iter_rows(named=True)):
        advice, rows = model.recommend(**query, spread=False), answers.filter(query=n)
        assert rows["area"].drop_nulls().to_list() == [a.area for a in advice.areas]
        for name in ("score", "wait_min", "wait_low_min", "wait_high_min", "drive_min", "pickups"):
            singly = [getattr(area, name) for area in advice.areas]
            assert rows[name].drop_nulls().to_list() == pytest.approx(singly, abs=0.011)
        assert rows["point_lat"].drop_nulls().to_list() == [
            a.points[0].lat for a in advice.areas if a.points
        ]
        assert (rows["note"][0] or "") == " ".join(advice.notes)
    assert "swapped" in answers.filter(query=61)["note"].item()


@pytest.mark.parametrize("time", ["2024-05-14", "20240514", "1969-12-30T10:00", "9999-01-01T10:00"])
def test_a_time_that_one_query_refuses_a_batch_refuses_too(model, time):
    with pytest.raises(hailmap.InputError, match="Unreadable time"):
        model.recommend(*CENTRE, time)
    queries = pl.DataFrame({"time": [WHEN, time]}).with_columns(lat=CENTRE[0], lon=CENTRE[1])
    assert "Unreadable time" in model.recommend_many(queries, top=1)["note"][1]


def test_an_empty_batch_has_the_columns(model):
    queries = pl.DataFrame(schema={"lat": pl.Float64, "lon": pl.Float64, "time": pl.String})
    answers = model.recommend_many(queries)
    assert answers.is_empty()
    assert answers.columns[:10] == [
        *("query", "rank", "area", "lat", "lon", "score", "wait_min"),
        *("point_lat", "point_lon", "note"),
    ]


def test_answering_imports_neither_jax_nor_polars(model_file):
    program = (
        f"import hailmap, sys; assert hailmap.load(sys.argv[1]).recommend(*{CENTRE}).areas;"
        "assert not {'jax', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, model_file], check=True)


def test_a_single_trip_without_pois_builds_a_model():
    trip = {"driver": "A", "start_time": "2024-05-06T10:00", "start_lat": 41.9, "start_lon": 12.5}
    trip |= {"end_time": "2024-05-06T10:10", "end_lat": 41.91, "end_lon": 12.5}
    model = hailmap.build(pl.DataFrame([trip]))
    advice = model.recommend(41.9, 12.51)
    assert [area.points for area in advice.areas] == [[]]
    assert any("No point" in note for note in advice.notes)
    assert "swapped" in model.recommend(12.5, 41.9).notes[0]
