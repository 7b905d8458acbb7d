"""One cab collects one rider at home each morning. Nothing that others see may show the door."""

import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars import col

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.features.activity import read_activity
from hailmap.features.cabs import Cabs
from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.geo.grid import STREETS, Grid
from hailmap.geo.slots import SLOTS
from hailmap.maps.layers import geojson, layers, map_data
from hailmap.maps.sheet import pages
from hailmap.settings import Settings

PLAIN = {"method": "busiest", "point_method": "Top-k"}
DAYS = 12
HOUSE = "The rider's house"


@pytest.fixture(scope="module")
def city():
    return generate(cabs=12, days=DAYS)


@pytest.fixture(scope="module")
def door(city):
    """Well inside a cell that is a kilometre north of all other pick-ups."""
    grid, north = Grid(Settings.cell_m), city.trips["start_lat"].max() + 1000 / DEGREE_M
    (lat,), (lon,) = grid.centre(grid.locate(np.array([north]), np.array([CENTRE[1]])))
    return lat + 50 / DEGREE_M, lon


def rides(city, door, driver="regular", days=range(DAYS), hour=7):
    """The fixes of a cab that drives up to the door, picks up there, and drives on."""
    midnight = city.fixes["time"].min().replace(hour=0, minute=0, second=0)
    rows = [
        (
            driver,
            midnight + timedelta(days=day, hours=hour, minutes=minute),
            door[0],
            door[1] + 300 * minute / DEGREE_M,
            0 <= minute < 5,
        )
        for day in days
        for minute in range(-3, 8)
    ]
    names = ["driver", "time", "lat", "lon", "occupied"]
    return pl.DataFrame(rows, names, orient="row").cast(city.fixes.select(names).schema)


def with_rides(city, *planted):
    return pl.concat([city.fixes.select(planted[0].columns), *planted])


def with_house(city, door):
    house = {"name": HOUSE, "lat": door[0], "lon": door[1], "category": "apartments"}
    return pl.concat([city.pois, pl.DataFrame([house])])


def showing(model, door, folder):
    """The names of the outputs that show the door, or its area, or the house's name."""

    def at_door(places):
        return any(distance_m(*door, lat, lon) < 15 for lat, lon in places)

    area = model.areas.at(*np.array([door]).T)
    (area_id,) = model.areas.names(area)
    advised = [
        one
        for goal in ("wait", "earnings", "demand")
        for one in model.recommend(*door, "2024-05-28T07:00", goal=goal, top=100).areas
    ]
    hailmap.write_report(model, folder / "report.html")
    report = (folder / "report.html").read_text()
    stands = [(place.lat, place.lon) for page in pages(model) for place in page.places]
    found = {
        "advised area": area_id in [one.area for one in advised],
        "advised point": at_door((p.lat, p.lon) for one in advised for p in one.points),
        "stored point": at_door(zip(model.points.lat, model.points.lon, strict=True)),
        "layer": any(np.isfinite(table[:, area]).any() for table in layers(model).values()),
        "geojson": area_id in str(geojson(model, "pickups", 7)),
        "stand": at_door(stands),
        "backdrop": at_door(zip(*STREETS.centre(model.map_info.streets), strict=True)),
        "report": area_id in report or "s house" in report,
    }
    return {name for name, shows in found.items() if shows}


def test_with_one_cab_enough_every_output_shows_the_door(city, door, tmp_path):
    fixes = with_rides(city, rides(city, door))
    model = hailmap.build(fixes, with_house(city, door), min_cabs=1, **PLAIN)
    assert len(showing(model, door, tmp_path)) == 8


@pytest.mark.parametrize("form", ["traces", "daily IDs", "trips", "no IDs", "prepared days"])
def test_no_output_shows_the_door(city, door, form, tmp_path):
    source = with_rides(city, rides(city, door))
    if form == "daily IDs":
        source = source.with_columns(col("driver") + col("time").dt.strftime(" on %d"))
    elif form == "prepared days":
        for _, days in source.sort("time").group_by(col("time").dt.day() // 3, maintain_order=True):
            hailmap.prepare(days, tmp_path / "days")
        source = tmp_path / "days"
    elif form != "traces":
        source = hailmap.extract_trips(source).trips.drop(["driver"] if form == "no IDs" else [])
    model = hailmap.build(source, with_house(city, door), **PLAIN)
    assert showing(model, door, tmp_path) == set()
    assert min(model.advisable.sum(), len(model.points.lat), len(model.map_info.streets)) >= 5


def test_one_cab_with_daily_ids_among_lasting_ones_is_one_cab(city, door, tmp_path):
    planted = [rides(city, door, f"shift{day}", [day]) for day in range(DAYS)]
    model = hailmap.build(with_rides(city, *planted), **PLAIN)
    assert showing(model, door, tmp_path) == set()


def test_two_cabs_nearby_at_other_hours_show_only_the_area(city, door, tmp_path):
    planted = [
        rides(city, (door[0] + north_m / DEGREE_M, door[1]), driver, days=[2], hour=15)
        for driver, north_m in (("second", 25), ("third", -25))
    ]
    fixes = with_rides(city, rides(city, door), *planted)
    model = hailmap.build(fixes, **PLAIN)
    assert showing(model, door, tmp_path) == {"advised area", "report"}


def test_a_firm_of_five_keeps_its_advice_and_its_map():
    model = hailmap.build(generate(cabs=5).fixes, **PLAIN)
    assert model.recommend(*CENTRE, "2024-05-28T18:00").areas[0].points
    data = map_data(model)
    assert len(data["shades"]) > 1000
    assert np.any(data["layers"]["pickups"], axis=1).sum() > SLOTS / 3


def test_a_firm_of_two_gets_areas_and_is_told_why_no_more(tmp_path):
    fixes = generate(cabs=2, days=3).fixes
    model = hailmap.build(fixes, **PLAIN)
    assert model.recommend(*CENTRE).areas
    assert (len(model.points.lat), len(model.map_info.streets)) == (0, 0)
    assert not model.map_info.shown.any()
    hailmap.write_report(model, tmp_path / "report.html")
    assert "needs 3 distinct cabs, and the data has 2" in (tmp_path / "report.html").read_text()


def test_cabs_that_share_no_area_are_refused(city, door):
    planted = [rides(city, (door[0] + n / 100, door[1]), f"cab{n}") for n in range(3)]
    with pytest.raises(hailmap.InputError, match="lower --min-cabs"):
        hailmap.build(pl.concat(planted), **PLAIN)


def test_ids_that_do_not_last_count_only_within_a_day():
    driver = ["a", "a", "x", "y", "z", "", ""]
    day = np.array([0, 2, 0, 1, 1, 2, 2])
    cabs = Cabs.of(pl.DataFrame({"driver": driver, "start_time": day * 86_400}), day)
    assert cabs.count(np.zeros(7, int), 1).tolist() == [3]
    assert cabs.count(np.array([0, 0, 1, 1, 2, 3, 3]), 5).tolist() == [1, 1, 1, 2, 0]


def test_a_cabs_stored_bit_is_the_crc_32_of_its_id(city, door):
    """The CRC-32 of 123456789 is the standard's check value."""
    streets = read_activity(rides(city, door, "123456789"), Settings()).streets
    assert set(streets["cab_bits"]) == {1 << 0xCBF43926 % 64}


@pytest.mark.parametrize("added_to", [False, True])
def test_days_prepared_without_cabs_draw_the_ends_of_trips(added_to, tmp_path):
    stored = Path(__file__).parent / "stored" / "v1-order-days"
    days = shutil.copytree(stored / "days", tmp_path / "days")
    if added_to:
        hailmap.prepare(stored / "next.parquet", days)
    model = hailmap.build(days, min_cabs=1, **PLAIN)
    assert model.facts["trips"] < len(model.map_info.streets) <= 2 * model.facts["trips"]
