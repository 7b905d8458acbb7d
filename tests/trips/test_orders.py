"""A generated month like the paper's: on-order fixes in a box, in GCJ-02, with Amap POIs."""

import hashlib
import json

import numpy as np
import polars as pl
import pytest
from polars import col

import hailmap
from hailmap.demo.city import CENTRE, HOTSPOTS
from hailmap.demo.generate import generate
from hailmap.geo.datums import from_wgs84
from hailmap.geo.distance import distance_m

NORTH, EAST = 30.67 - CENTRE[0], 104.06 - CENTRE[1]
BOX = col("lat").is_between(30.655, 30.695) & col("lon").is_between(104.035, 104.085)


def hashed(text):
    return text.replace_strict({t: hashlib.md5(t.encode()).hexdigest() for t in text.unique()})


def shown(table):
    lat, lon = from_wgs84(table["lat"].to_numpy(), table["lon"].to_numpy(), "gcj02")
    return table.with_columns(lat=lat.round(5), lon=lon.round(5))


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    folder, city = tmp_path_factory.mktemp("didi"), generate(cabs=25, days=30)
    moved = {"lat": col("lat") + NORTH, "lon": col("lon") + EAST}
    fixes = city.fixes.with_columns(**moved).join_asof(
        city.trips.with_row_index("order"),
        left_on="time",
        right_on="start_time",
        by="driver",
        check_sortedness=False,
    )
    day = col("start_time").dt.strftime("%Y%m%d")
    fixes = shown(fixes.filter(col("time") <= col("end_time"), col("lat") < 31)).filter(BOX)
    fixes = fixes.with_columns(day=day, driver=col("driver") + day, order=col("order").cast(str))
    fixes = fixes.with_columns(hashed(fixes["driver"]), hashed(fixes["order"]))
    (folder / "gps").mkdir()
    for (name,), part in fixes.group_by("day"):
        part = part.select("driver", "order", col("time").dt.epoch("s"), "lon", "lat")
        part.write_csv(folder / "gps" / f"gps_{name}", include_header=False)
    pois = [
        {
            "name": name,
            "typecode": "090100" if "Hospital" in name else "050100",
            "location": f"{lon},{lat}",
        }
        for name, lat, lon, _ in shown(city.pois.with_columns(**moved)).rows()
    ]
    (folder / "amap.json").write_text(json.dumps(pois))
    true = city.trips.with_columns(lat=col("start_lat") + NORTH, lon=col("start_lon") + EAST)
    return folder, true


def test_a_track_that_enters_at_the_edge_is_no_pickup(month):
    folder, true = month
    found = hailmap.extract_trips(folder / "gps")
    assert found.tally.stretches["order entering at the edge"] > 300
    pairs = found.trips.with_columns(time=col("start_time").dt.epoch("s")).join(
        true.select("lat", "lon", time=col("start_time").dt.epoch("s")), "time", "left"
    )
    real = distance_m(col("start_lat"), col("start_lon"), col("lat"), col("lon")) < 50
    hits = pairs.select(real.sum()).item()
    assert hits > 0.97 * found.trips.height
    assert hits > 0.85 * shown(true).filter(BOX).height


def test_the_month_runs_the_papers_pipeline_unaided(month, run):
    folder, _ = month
    built = run("build", "gps", "--pois", "amap.json", "--out", "model", cwd=folder)
    assert built.returncode == 0, built.stderr
    model = hailmap.load(folder / "model")
    assert (model.clock.timezone, model.drivers) == ("Asia/Shanghai", [])
    assert model.facts["pois"]["classed"] == model.facts["pois"]["read"]

    hospital = next(spot for spot in HOTSPOTS if spot.name == "Hospital")
    true = np.array([[hospital.lat + NORTH], [hospital.lon + EAST]])
    for datum in ("wgs84", "gcj02", "bd09"):
        lat, lon = (x.item() for x in from_wgs84(*true, datum))
        options = {"goal": "demand", "radius_m": 900, "query_datum": datum}
        advice = model.recommend(lat, lon, "2024-06-18T12:00", **options)
        doors = [area.points[0] for area in advice.areas[:3]]
        assert min(distance_m(lat, lon, door.lat, door.lon) for door in doors) < 220
        assert any("not personal" in note for note in advice.notes)
        batch = model.recommend_many(
            pl.DataFrame({"lat": lat, "lon": lon, "time": "2024-06-18T12:00"}), **options
        )
        assert batch["point_lat"][0] == doors[0].lat


def test_orders_among_vacant_fixes_act_as_a_flag():
    orders = [None, None, "a", "a", "a", "b", "b", "b", None, None, None, "c", "c", "c", None]
    step = pl.int_range(len(orders))
    fixes = pl.DataFrame({"order_id": orders}).with_columns(
        driver=pl.lit("A"), time=1_715_000_000 + 30 * step, lat=41.1 + 0.002 * step, lon=-8.6
    )
    found = hailmap.extract_trips(fixes)
    assert found.trips["start_lat"].round(3).to_list() == [41.104, 41.11, 41.122]
    assert found.searches.height == 1
