import json

import polars as pl
import pytest
import shapely

from hailmap.errors import InputError
from hailmap.reading.pois import read_pois
from hailmap.settings import Settings


def test_a_table_ignores_the_settings_of_the_traces(tmp_path):
    path = tmp_path / "pois.csv"
    path.write_text("Name;Latitude;Longitude;Type\nTosca;37,7976;-122,4059;bar\nLost;;;zoo\n")
    assert read_pois(path, Settings(columns="lat=1,lon=2", separator=" ")).rows() == [
        (37.7976, -122.4059, "Tosca", "bar"),
        (None, None, "Lost", "zoo"),
    ]


def test_overture_as_released(tmp_path):
    places = {
        "geometry": [shapely.Point(-122.4, 37.8).wkb],
        "names": [{"primary": "Tosca"}],
        "categories": [{"primary": "cocktail_bar", "alternate": ["restaurant"]}],
    }
    pl.DataFrame(places).write_parquet(tmp_path / "places.parquet")
    assert read_pois(tmp_path, Settings()).rows() == [(37.8, -122.4, "Tosca", "cocktail_bar")]


def test_osm_geojson(tmp_path):
    park = shapely.box(-122.5, 37.0, -122.0, 38.0).__geo_interface__
    features = [
        {
            "geometry": {"type": "Point", "coordinates": [-122.4, 37.8]},
            "properties": {"id": 1, "tags": {"amenity": "bar", "name": "Tosca"}},
        },
        {"geometry": park, "properties": {"leisure": "park", "shop": None}},
        {"geometry": None, "properties": None},
    ]
    (tmp_path / "osm").write_text(json.dumps({"features": features}), "utf-8-sig")
    assert read_pois(tmp_path, Settings()).rows() == [
        (37.8, -122.4, "Tosca", "amenity=bar;name=Tosca"),
        (37.5, -122.25, None, "leisure=park"),
        (None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"features": [', "not a GeoJSON"),
        ("name,lat,lon\nTosca,37.8,-122.4", "no column for category"),
        ("lat,lon,category\n-122.4,37.8,bar", "swapped"),
    ],
)
def test_refusals(tmp_path, content, cause):
    (tmp_path / "pois").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_pois(tmp_path, Settings())
