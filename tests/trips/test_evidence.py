"""Orders, bare fixes, and the other forms of positions, times and POIs."""

import json

import osmium
import polars as pl
import pytest

from hailmap import InputError
from hailmap.reading.inputs import open_inputs
from hailmap.reading.parse.schemas import BARE_FIX, ORDER_FIX
from hailmap.reading.pois import read_pois
from hailmap.reading.queries import read_queries
from hailmap.settings import Classing, Format, Reading

A, B = "a1" * 16, "b2" * 16
CHENGDU = pytest.approx((30.6595, 104.0792), abs=2e-4)  # 30.65705, 104.0817 in GCJ-02


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    return write


@pytest.fixture
def read(write):
    return lambda text, name="data.csv", **options: pl.concat(
        open_inputs(write(text, name), Reading(**options)).batches()
    )


@pytest.mark.parametrize("header", ["", "driver_id,order_id,timestamp,lon,lat\n", "a,b,c,d,e\n"])
def test_didi_fixes_are_in_gcj02(read, header):
    rows = read(header + f"{A},{B},1477955400,104.0817,30.65705\n" * 3 + f"{A},,1477955403,0,0\n")
    assert rows.schema == ORDER_FIX
    assert rows.select("lat", "lon").row(0) == CHENGDU
    assert rows["order"][0] > 0
    assert rows.select("lat", "lon", "order").row(3) == (0, 0, 0)


def test_another_fleets_orders_are_not(read):
    rows = read("driver,order_id,time,lon,lat\n7,R1,1477955400,104.0817,30.65705\n")
    assert rows.select("lat", "lon").row(0) == (30.65705, 104.0817)


@pytest.mark.parametrize("reward", ["", ",3.54"])
def test_didi_orders(read, reward):
    trips = read(f"{B},1477955400,1477956400,104.0817,30.65705,104.0917,30.66705{reward}\n" * 2)
    assert trips.select("start_lat", "start_lon").row(0) == CHENGDU
    assert trips.select("driver", "end_time").row(0) == ("", 1477956400)


@pytest.mark.parametrize("name", ["zst", "passengers"])
def test_a_possible_status_is_not_left_to_inference(read, name):
    text = (
        f"cab,time,lat,lon,{name}\n7,1477955400,30.657,104.081,2\n7,1477955460,30.658,104.081,0\n"
    )
    with pytest.raises(InputError, match=r"occupied=5.*occupied=none"):
        read(text)
    assert read(text, columns="occupied=none").schema == BARE_FIX


def test_status_codes_need_a_status(read):
    with pytest.raises(InputError, match="no column for occupied"):
        read("cab,time,lat,lon\n7,1477955400,30.657,104.081\n", occupied="2")


def test_positions_in_one_cell(read):
    def position(cell, **options):
        return read(f'cab,time,location\n7,1477955400,"{cell}"\n', **options).row(0)[2:4]

    assert position("POINT(13.405 52.521)") == position("13.405,52.521", axis_order="lonlat")
    assert position("POINT(13.405 52.521)") == (52.521, 13.405)
    assert position("37.775,-122.419") == (37.775, -122.419)
    with pytest.raises(InputError, match="--axis-order"):
        position("13.405,52.521")


def test_polylines_need_their_step(read):
    text = 'cab,time,route\n7,1477955400,"[[104.08,30.65],[104.08,30.66],[104.08,30.65]]"\n'
    text += "7,1477956400,[]\n"
    with pytest.raises(InputError, match="--step-s"):
        read(text)
    trips = read(text, step_s=10)
    assert trips["start_lat"].to_list() == [30.65, None]
    assert trips.select("end_time", "distance_m").row(0) == pytest.approx((1477955420, 2224), abs=5)


def test_durations_need_their_unit(read):
    text = "start_time,duration,start_lat,start_lon,end_lat,end_lon\n"
    text += "1477955400,{},30.651,104.081,30.661,104.081\n"
    with pytest.raises(InputError, match="--duration-unit"):
        read(text.format(12.5))
    assert read(text.format(12.5), duration_unit="min")["end_time"][0] == 1477955400 + 750
    assert read(text.format("12.5 min"), duration_unit="s")["end_time"][0] == 1477955400 + 750
    assert read(text.format("0:12:30"))["end_time"][0] == 1477955400 + 750


@pytest.mark.parametrize("name", ["gps_20161101.csv", "date=2016-11-01/part.csv"])
def test_the_date_comes_from_the_path(read, name):
    text = "cab,time,lat,lon,occupied\n7,07:10:00,30.657,104.081,1\n"
    assert read(text, name)["time"][0] == 1477955400
    assert read(text, name, date="2016-11-02")["time"][0] == 1477955400 + 86400
    with pytest.raises(InputError, match="--date"):
        read(text, "export-2016-11-01/part.csv")


def test_zone_ids(read, write):
    def square(name, code, lat):
        ring = [[104, lat], [104.02, lat], [104.02, lat + 0.02], [104, lat + 0.02], [104, lat]]
        shape = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "properties": {"name": name, "code": code}, "geometry": shape}

    features = [square("North", "07", 30.62), square("South", "08", 30.6)]
    zones = write(json.dumps({"type": "FeatureCollection", "features": features}), "zones.json")
    text = "pickup_time,dropoff_time,pickup_zone,dropoff_zone\n1477955400,1477956400,7,99\n"
    text += "1477955400,1477956400,8,7\n"
    with pytest.raises(InputError, match="--zones"):
        read(text)
    trips = read(text, zones=str(zones))
    assert trips["start_lat"].to_list() == pytest.approx([30.63, 30.61])
    assert trips["end_lat"].to_list() == pytest.approx([None, 30.63])


@pytest.mark.parametrize(
    "text",
    [
        'name,type,typecode,location\nCafe,餐饮,50100,"104.0817,30.65705"\n',
        '{"pois": [{"name": [], "typecode": "050100", "location": "104.0817,30.65705"}]}',
    ],
)
def test_amap_pois(write, text):
    pois = read_pois(write(text), Classing())
    assert (pois.row(0)[:2], pois["category"][0]) == (CHENGDU, "050100")
    assert read_pois(write(text), Classing(poi_datum="wgs84")).row(0)[:2] == (30.65705, 104.0817)


def test_osm_nodes_and_ways(tmp_path):
    node, way = osmium.osm.mutable.Node, osmium.osm.mutable.Way
    with osmium.SimpleWriter(tmp_path / "city.osm.pbf") as writer:
        writer.add_node(node(id=1, location=(13.4, 52.5), tags={"amenity": "bar"}))
        writer.add_node(node(id=2, location=(13.6, 52.7)))
        writer.add_way(way(id=1, nodes=[1, 2, 1], tags={"shop": "mall"}))
        writer.add_way(way(id=2, nodes=[1, 2], tags={"highway": "primary"}))
    pois = read_pois(tmp_path / "city.osm.pbf", Classing())
    assert pois["category"].to_list() == ["amenity=bar", "shop=mall"]
    assert pois["lat"].to_list() == pytest.approx([52.5, 52.6])


def test_units_and_totals_are_no_queries(write):
    text = "lat,lon,time\ndeg,deg,local\nn/a,n/a,n/a\n52.5,13.4,2024-05-17 08:00\nTotal,13.4,\n"
    assert read_queries(write(text), "UTC", Format())["lat"].to_list() == [None, 52.5]
