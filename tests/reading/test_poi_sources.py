"""POIs as Overture, OpenStreetMap, Amap and GIS programs give them."""

import json
import shutil

import numpy as np
import osmium
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from hailmap.errors import InputError
from hailmap.geo.datums import from_wgs84
from hailmap.reading.poi_classes import CLASSES, classified, listed_tags
from hailmap.reading.pois import read_poi_records, read_pois
from hailmap.settings import Classing

LAT, LON = 30.657, 104.066
POINT = shapely.Point(LON, LAT)
HIERARCHIES = {
    "health_care > specialized_health_care > audiology": "health",
    "health_care > medical_service > cannabis_collective": "health",
    "health_care > a_branch_of_next_year": "health",
    "community_and_government > public_safety_service > police_station": "public_facilities",
    "cultural_and_historic > place_of_worship > buddhist_place_of_worship": "attractions",
    "food_and_drink > non_alcoholic_beverage_venue > bubble_tea_shop": "food",
    "shopping > specialty_store > pharmacy_and_drug_store > pharmacy": "health",
    "arts_and_entertainment > museum > history_museum": "science_culture",
    "sports_and_recreation > park > national_park": "attractions",
    "travel_and_transportation > vehicle_service > boat_service": "life_services",
    "services_and_business > financial_service > appraisal_service": "finance",
    "services_and_business > laundry_service > laundromat": "life_services",
    "services_and_business > b2b_service > b2b_clinical_lab": "offices_housing",
}


def places(path, **options):
    """Each place's name, class and position."""
    settings = Classing(**options)
    pois = classified(read_pois(path, settings), settings.poi_classes)
    return [
        (name, None if kind is None else CLASSES[kind], round(lat, 5), round(lon, 5))
        for lat, lon, name, _, kind in pois.rows()
    ]


def write_layer(path, shapes, crs="EPSG:4326", layer=None, **columns):
    path.parent.mkdir(exist_ok=True, parents=True)
    project = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    wkb = shapely.to_wkb(shapely.transform(shapes, project, interleaved=False))
    values = [np.array(column, object) for column in columns.values()]
    kind = shapes[0].geom_type
    driver = {".kml": "LIBKML", ".gdb": "OpenFileGDB"}.get(path.suffix)
    pyogrio.raw.write(
        path, wkb, values, list(columns), driver=driver, crs=crs, layer=layer, geometry_type=kind
    )
    return path


def overture(path, status="open"):
    levels = path.split(" > ")
    return {
        "type": "place",
        "brand": {"names": {"primary": "A chain"}},
        "names": {"primary": levels[-1], "common": None},
        "basic_category": levels[1],
        "taxonomy": {"primary": levels[-1], "hierarchy": levels, "alternates": ["hotel"]},
        "operating_status": status,
    }


@pytest.mark.parametrize("form", ["parquet", "geojson", "geojsonseq", "csv", "gpkg"])
def test_overture_is_classed_by_its_hierarchy_without_closed_places(tmp_path, form):
    records = [*map(overture, HIERARCHIES), overture("lodging > hotel", "permanently_closed")]
    features = [
        {"type": "Feature", "geometry": POINT.__geo_interface__, "properties": record}
        for record in records
    ]
    as_text = {
        key: [json.dumps(r[key]) if isinstance(r[key], dict) else r[key] for r in records]
        for key in records[0]
    }
    path = tmp_path / f"places.{form}"
    if form == "parquet":
        geo = {"primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
        table = pa.Table.from_pylist([record | {"geometry": POINT.wkb} for record in records])
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    elif form == "geojson":
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    elif form == "geojsonseq":
        path.write_text("\n".join(map(json.dumps, features)))
    elif form == "csv":
        pl.DataFrame(as_text).with_columns(lat=LAT, lon=LON).write_csv(path)
    else:
        write_layer(path, [POINT] * len(records), **as_text)
    expected = [(levels.split()[-1], kind, LAT, LON) for levels, kind in HIERARCHIES.items()]
    assert places(path) == expected
    assert read_poi_records(path, Classing())["left_out"].drop_nulls().to_list() == ["closed"]


def test_overture_without_its_hierarchy():
    frame = pl.DataFrame(
        {
            "primary_category": ["police_station", "body_contouring", "cardiology"],
            "basic_category": [None, "specialized_health_care", None],
        }
    )
    found = places(frame.with_columns(lat=LAT, lon=LON))
    assert [kind for _, kind, *_ in found] == ["public_facilities", "health", "health"]


@pytest.mark.parametrize("suffix", ["shp", "gpkg", "kml", "fgb", "gml", "geojson", "gdb"])
@pytest.mark.parametrize("zipped", [False, True])
def test_any_vector_format_in_its_own_crs(tmp_path, suffix, zipped):
    path = tmp_path / "export" / "data" / f"pois.{suffix}"
    write_layer(path, [POINT], "EPSG:32648", name=["天府"], fclass=["cafe"], osm_id=["17"])
    if zipped:
        path = shutil.make_archive(tmp_path / "export", "zip", tmp_path, "export")
    assert places(path) == places(tmp_path / "export") == [("天府", "food", LAT, LON)]


def test_a_shapefile_that_is_packed_twice_is_refused_for_that(tmp_path):
    write_layer(tmp_path / "inner" / "pois.shp", [POINT], category=["bar"])
    shutil.make_archive(tmp_path / "outer" / "inner", "zip", tmp_path / "inner")
    with pytest.raises(InputError, match="packed twice"):
        places(shutil.make_archive(tmp_path / "outer", "zip", tmp_path / "outer"))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(
            [{"name": "Tosca", "lat": LAT, "lon": LON, "type": "bar", "features": ["wifi"]}]
        ),
        json.dumps(
            {
                "geometryType": "esriGeometryPoint",
                "features": [
                    {
                        "attributes": {"name": "Tosca", "type": "bar"},
                        "geometry": {"x": LON, "y": LAT},
                    }
                ],
            }
        ),
        f"lat,lon,names,taxonomy\n{LAT},{LON},\"{{'primary': 'Tosca', 'rules': None}}\","
        "\"{'primary': 'new', 'hierarchy': array(['food_and_drink', 'new'], dtype=object)}\"",
    ],
    ids=["records", "ArcGIS", "pandas"],
)
def test_other_exports_beside_a_readme(tmp_path, content):
    (tmp_path / "pois.txt").write_text(content)
    (tmp_path / "README").write_text("These are some places\nthat we have found\n")
    assert places(tmp_path) == [("Tosca", "food", LAT, LON)]


def test_a_map_of_osm_tags():
    tags = [[{"key": "amenity", "value": "bar"}], []]
    found = places(pl.DataFrame({"lat": LAT, "lon": LON, "tags": tags}))
    assert [kind for _, kind, *_ in found] == ["food", None]


def test_overpass_json(tmp_path):
    way = {"type": "way", "center": {"lat": LAT, "lon": LON}, "tags": {"shop": "mall", "name": "A"}}
    corner = {"type": "node", "lat": LAT, "lon": LON}
    (tmp_path / "export.json").write_text(json.dumps({"elements": [way, corner]}))
    assert places(tmp_path) == [("A", "shopping", LAT, LON)]


def test_every_layer_of_places_is_read_with_its_tags(tmp_path):
    path = tmp_path / "osm.gpkg"
    write_layer(path, [POINT], layer="points", name=["A"], other_tags=['"amenity"=>"cafe"'])
    write_layer(path, [POINT.buffer(0.001).envelope], layer="areas", leisure=["park"], type=["x"])
    write_layer(
        path, [POINT.buffer(1).exterior.envelope.boundary], layer="roads", fclass=["residential"]
    )
    assert places(path) == [("A", "food", LAT, LON), (None, "attractions", LAT, LON)]


@pytest.mark.parametrize(
    ("header", "option", "name"),
    [
        ("Venue Name,Venue Latitude,Venue Longitude,Venue Category", None, "Tosca"),
        ("outlet_name,outlet_lat,outlet_lng,outlet_type", None, "Tosca"),
        ("city_name,lat,lon,category", None, None),
        ("name,@lat,@lon,amenity", None, "Tosca"),
        ("who,north,east,what", "name=who,lat=2,lon=3,category=What", "Tosca"),
    ],
)
def test_the_columns_of_a_table(tmp_path, header, option, name):
    (tmp_path / "pois.csv").write_text(f"{header}\nTosca,{LAT},{LON},bar\n")
    assert places(tmp_path, poi_columns=option) == [(name, "food", LAT, LON)]


def test_the_option_names_properties_and_a_refusal_names_the_option(tmp_path):
    path = write_layer(tmp_path / "pois.fgb", [POINT], who=["Tosca"], what=["bar"], type=["zoo"])
    option = {"name": "who", "category": "what"}
    assert places(path, poi_columns=option) == [("Tosca", "food", LAT, LON)]
    with pytest.raises(InputError, match="--poi-columns category="):
        places(pl.DataFrame({"lat": [LAT], "lon": [LON], "what": ["bar"]}))


@pytest.mark.parametrize("suffix", ["osm.pbf", "osm"])
def test_osm_relations_and_every_listed_tag(tmp_path, suffix):
    (own := tmp_path / "own.toml").write_text('attractions = ["man_made=tower"]')
    tags = [{key: value.replace("*", "any")} for key, value in listed_tags(str(own))]
    corners = [(LON + east, LAT + north) for east in (-0.01, 0.01) for north in (-0.01, 0.01)]
    path, make = tmp_path / f"city.{suffix}", osmium.osm.mutable
    with osmium.SimpleWriter(path) as writer:
        for number, corner in enumerate(corners, 1):
            writer.add_node(make.Node(id=number, location=corner, tags={"natural": "tree"}))
        for number, tag in enumerate(tags, 10):
            writer.add_node(make.Node(id=number, location=(LON, LAT), tags=tag))
        writer.add_way(make.Way(id=1, nodes=[1, 2, 4], tags={"highway": "service"}))
        writer.add_way(make.Way(id=2, nodes=[4, 3, 9999, 1]))
        members = [("w", 1, "outer"), ("w", 2, "outer"), ("w", 3, "outer"), ("n", 9999, "label")]
        hospital = {"type": "multipolygon", "amenity": "hospital", "name": "General"}
        writer.add_relation(make.Relation(id=1, members=members, tags=hospital))
    *nodes, relation = places(path, poi_classes=own)
    assert [kind is not None for _, kind, *_ in nodes] == [True] * len(tags)
    assert relation == ("General", "health", LAT, LON)


def amap_page(*ids):
    lat, lon = from_wgs84(np.array([LAT]), np.array([LON]), "gcj02")
    place = {"typecode": "050100", "location": f"{lon[0]},{lat[0]}", "tel": [], "type": "餐饮服务"}
    pois = [{"id": one, "name": one, **place} for one in ids]
    return {"status": "1", "info": "OK", "infocode": "10000", "count": len(ids), "pois": pois}


@pytest.mark.parametrize("one_a_file", [True, False])
def test_amap_pages_lose_their_repeats_and_may_be_empty(tmp_path, one_a_file):
    pages = [amap_page("B1", "B2"), amap_page("B2", "B3"), amap_page()]
    for number, content in enumerate(pages if one_a_file else [pages]):
        (tmp_path / f"{number}.json").write_text(json.dumps(content))
    assert places(tmp_path) == [(name, "food", LAT, LON) for name in ("B1", "B2", "B3")]
    assert read_poi_records(tmp_path, Classing())["left_out"].drop_nulls().to_list() == ["repeated"]


def test_an_error_page_of_amap_is_refused(tmp_path):
    error = {"status": "0", "info": "DAILY_QUERY_OVER_LIMIT", "infocode": "10003"}
    (tmp_path / "pages.json").write_text(json.dumps([amap_page("B1"), error]))
    with pytest.raises(InputError, match="DAILY_QUERY_OVER_LIMIT"):
        places(tmp_path)


def test_amap_coordinates_that_are_named_as_wgs84_stay():
    frame = pl.DataFrame(amap_page("B1")["pois"]).drop("tel")
    assert places(frame.with_columns(lon_wgs84=LON, lat_wgs84=LAT)) == [("B1", "food", LAT, LON)]
