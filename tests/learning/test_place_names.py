import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hailmap
from hailmap.advice.directions import directions
from hailmap.advice.model_file import container
from hailmap.demo.run import LAT, LON, TIME
from hailmap.geo.areas import Areas
from hailmap.geo.grid import Grid
from hailmap.geo.plane import Plane
from hailmap.learning.landmarks import landmarks
from hailmap.learning.streets import StreetPlan
from hailmap.reading.poi_classes import classified

PLANE = Plane(50.0, 10.0)
STREETS = [
    ("MARKET ST", [-1000, 0]),
    ("MARKET ST", [0, 1000]),
    ("05TH ST", [-500j, 500j]),
    ("CENTRAL FWY", [40 - 500j, 40 + 500j]),
    ("FAR RD", [9000, 9500]),
]


def street_plan(folder, plane=PLANE):
    features = [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "LineString", "coordinates": np.c_[plane.degrees(course)[::-1]]},
        }
        for name, course in STREETS
    ]
    path = folder / "streets.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, default=list))
    areas = Areas(Grid(100), Grid(100).locate(*PLANE.degrees([0])))
    return StreetPlan.read(str(path), "wgs84", areas)


def test_an_address_is_the_kerbs_street_and_then_its_crossing(tmp_path):
    addresses = street_plan(tmp_path).addresses(*PLANE.degrees([40 + 8j, 5 + 60j, 600, 600 + 400j]))
    assert addresses == ["Market St & 5th St", "5th St & Market St", "Market St", ""]


def test_the_maps_lines_are_joined_simplified_and_within_the_city(tmp_path):
    lines = street_plan(tmp_path).map_lines()
    assert sorted(line.name for line in lines) == ["5th St", "Central Fwy", "Market St"]
    assert [(line.name, len(line.lat)) for line in lines if line.major] == [("Market St", 2)]


def test_another_citys_streets_are_refused(tmp_path):
    with pytest.raises(hailmap.InputError, match="no street lies in the fleet's city"):
        street_plan(tmp_path, Plane(10.0, 50.0))


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ([("Joe's", "burger_restaurant", 5), ("Central", "train_station", 90)], "Central"),
        ([("Joe's", "shop=bakery", 5), ("GRAND HOTEL", "tourism=hotel", 40)], "Grand Hotel"),
        ([("Joe's", "cafe", 15), ("Bus Stop", "bus_station", 2)], "Joe's"),
        ([("Joe's", "cafe", 15), *[("SUBWAY", "cafe", m) for m in (2, 3000, 6000)]], "Joe's"),
        ([("Joe's", "cafe", 80), ("Ace Law", "lawyer", 2)], ""),
        ([("Grand Hotel - Ballroom", "hotel", 9), ("City Airport", "airport", 5)], "Grand Hotel"),
        ([(None, "cafe", 5)], ""),
        ([("Joe's", None, 5)], ""),
    ],
)
def test_a_landmark_is_prominent_specific_and_near(places, expected):
    rows = [(name, kind, *map(float, PLANE.degrees(at))) for name, kind, at in places]
    schema = {"name": pl.String, "category": pl.String, "lat": pl.Float64, "lon": pl.Float64}
    pois = classified(pl.DataFrame(rows, schema, orient="row"), None)
    assert landmarks(pois, *PLANE.degrees([0]), ["Main St & Elm St"]) == [expected]


def test_a_station_has_the_word_that_marks_the_others():
    names = [f"Gare {n}" for n in range(12)] + ["Centre-ville"] + [f"Chez {n}" for n in range(400)]
    lat, lon = PLANE.degrees([150] * 12 + [5] + [900] * 400)
    kinds = ["train_station"] * 13 + ["cafe"] * 400
    pois = pl.DataFrame({"name": names, "category": kinds, "lat": lat, "lon": lon})
    assert landmarks(classified(pois, None), *PLANE.degrees([0]), [""])[0].startswith("Gare")


def test_a_place_far_from_the_crossing_in_its_name_is_misplaced(tmp_path):
    names = ["5th and Market Station", "5th and Market Station", "Fish and Chips"]
    misplaced = street_plan(tmp_path).misplaced(names, *PLANE.degrees([50, 900, 900]))
    assert misplaced.tolist() == [False, True, False]


def test_directions():
    cabs, places = PLANE.degrees([0] * 4), PLANE.degrees([30, 600 + 600j, -2310, -990j])
    words = ["Where you are", "850 m north-east", "2.3 km west", "1.0 km south"]
    assert directions(*cabs, *places).tolist() == words


def test_an_answer_names_its_first_point(model):
    numbers = [str(number) for number in range(len(model.points.lat))]
    info = replace(model.map_info, point_names=numbers, point_addresses=numbers)
    model = replace(model, map_info=info)
    areas = [area for area in model.recommend(LAT, LON, TIME, top=20).areas if area.points]
    assert areas
    for area in areas:
        assert area.address == area.name
        assert model.points.lat[int(area.name)] == pytest.approx(area.points[0].lat, abs=1e-6)


def test_a_batch_has_the_same_names_and_addresses(model):
    areas = model.recommend(LAT, LON, TIME, spread=False).areas
    queries = pl.DataFrame({"lat": [LAT, None], "lon": LON, "time": TIME})
    rows = model.recommend_many(queries, spread=False).select("name", "address").rows()
    assert rows == [*((area.name, area.address) for area in areas), (None, None)]
    assert " & " in areas[0].address


def test_a_file_that_names_no_points_opens_and_gives_directions(model_file, tmp_path):
    manifest = container.read(model_file).manifest
    for field in ("addresses", "point_names", "point_addresses", "street_lines"):
        del manifest["map"][field]
    manifest["map"]["names"] = [""] * len(manifest["map"]["names"])
    container.write(tmp_path / "earlier.hailmap", 2, manifest)
    first = hailmap.load(tmp_path / "earlier.hailmap").recommend(LAT, LON, TIME).areas[0]
    assert (first.name.split()[1:], first.address) == (["m", "south-east"], None)
