"""Each public file, read with the options that docs/data.md gives for it."""

from datetime import datetime

import polars as pl
import pytest

from hailmap.geo.datums import from_wgs84
from hailmap.reading.inputs import open_inputs
from hailmap.reading.pois import read_pois
from hailmap.settings import Reading, Settings

# The options, evidence, time zone and datum, and the first record as the file shows it.
FILES = {
    "didi_gps_20161101": (
        {},
        "order",
        "Asia/Shanghai",
        "gcj02",
        "2016-11-01T07:10:00+08",
        30.65705,
        104.0817,
    ),
    "tdrive": ({}, "stay", "Asia/Shanghai", "wgs84", "2008-02-02T15:36:08+08", 39.92123, 116.51172),
    "rome_taxi_february.txt": (
        {},
        "stay",
        "Europe/Rome",
        "wgs84",
        "2014-02-01T00:00:00+01",
        41.883672,
        12.487778,
    ),
    "shenzhen_no_date.txt": (
        {"date": "2013-10-22"},
        "flag",
        "Asia/Shanghai",
        "wgs84",
        "2013-10-22T00:00:00+08",
        22.682667,
        113.796684,
    ),
    "porto_train.csv": (
        {},
        "records",
        "Europe/Lisbon",
        "wgs84",
        "2013-07-01T00:00:58Z",
        41.141412,
        -8.618643,
    ),
    "nyc_2013_debs.csv": (
        {},
        "records",
        "America/New_York",
        "wgs84",
        "2013-01-01T00:00:00-05",
        40.716976,
        -73.956528,
    ),
    "chicago_2022-03-01.parquet": (
        {},
        "records",
        "America/Chicago",
        "wgs84",
        "2022-03-01T00:00:00-06",
        None,
        None,
    ),
}


def read(public_data, name, **options):
    inputs = open_inputs(public_data / "formats" / name, Reading(**options))
    return inputs, pl.concat(inputs.batches())


@pytest.mark.parametrize("name", FILES)
def test_first_record(public_data, name):
    options, evidence, timezone, datum, time, *position = FILES[name]
    inputs, rows = read(public_data, name, **options)
    layout = inputs.files[0].layout
    assert (layout.evidence, inputs.timezone, layout.datum) == (evidence, timezone, datum)
    times, lat, lon = rows.select("^(start_)?time$", "^(start_)?lat$", "^(start_)?lon$")
    assert times[0] == datetime.fromisoformat(time).timestamp()
    shown = from_wgs84(lat.to_numpy(), lon.to_numpy(), datum)
    assert [pl.Series(one, nan_to_null=True)[0] for one in shown] == pytest.approx(
        position, abs=2e-6
    )


def test_porto_polylines(public_data):
    _, trips = read(public_data, "porto_train.csv")
    first = trips.row(0, named=True)
    assert (trips.height, trips["start_lat"].null_count()) == (999, 1)
    assert (first["driver"], first["end_time"] - first["start_time"]) == ("20000589", 22 * 15)
    assert first["distance_m"] == pytest.approx(2650, rel=0.01)


def test_chicago_durations_replace_rounded_ends(public_data):
    _, trips = read(public_data, "chicago_2022-03-01.parquet")
    first = trips.row(0, named=True)
    assert first["end_time"] - first["start_time"] == 512
    assert (first["end_lat"], first["fare"]) == (41.817366208, 13)
    assert first["distance_m"] == pytest.approx(4.16 * 1609.344)


def test_nyc_zones(public_data):
    zones = str(public_data / "formats" / "nyc_taxi_zone.zip")
    inputs, trips = read(public_data, "nyc_green_tripdata_2023-01.parquet", zones=zones)
    first = trips.row(0, named=True)
    assert (inputs.zone_id, inputs.timezone) == ("LocationID", "America/New_York")
    assert (first["start_lat"], first["start_lon"]) == pytest.approx((40.8095, -73.9618), abs=1e-3)
    assert first["distance_m"] == pytest.approx(2.58 * 1609.344)


def test_amap(public_data):
    pois = read_pois(public_data / "formats" / "amap_pois.json", Settings())
    lat, lon = from_wgs84(pois["lat"].to_numpy(), pois["lon"].to_numpy(), "gcj02")
    assert (lat[0], lon[0]) == pytest.approx((22.196467, 100.123322), abs=2e-6)
    assert pois["category"][0] == "010100"


def test_osm_tags_printed_as_text(public_data):
    pois = read_pois(public_data / "sf" / "pois_osm.geojson", Settings())
    assert "amenity=bar" in pois.filter(name="Zeki's Bar")["category"].item()
