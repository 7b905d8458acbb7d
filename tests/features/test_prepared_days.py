import json
import shutil
from dataclasses import fields
from pathlib import Path

import h3
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.features.activity import read_activity
from hailmap.features.prepared_days import read_prepared
from hailmap.features.prepared_index import stored_cleaning
from hailmap.reading.formats.sources import PREPARED_INDEX
from hailmap.reading.parse.values import as_order
from hailmap.settings import Cleaning, Settings


@pytest.fixture(scope="module")
def days():
    fixes = generate(cabs=30, days=4).fixes
    return fixes.with_columns(day=pl.col("time").dt.day()).partition_by("day", include_key=False)


@pytest.fixture(scope="module")
def folder(days, tmp_path_factory):
    folder = tmp_path_factory.mktemp("days") / "prepared"
    for day in days:
        assert hailmap.prepare(day, folder).rows == day.height
    return folder


def test_a_command_that_needs_traces_says_so(folder):
    with pytest.raises(hailmap.InputError, match="holds prepared days"):
        hailmap.plan_trial(folder, start="2024-06-01")


def test_day_by_day_equals_all_at_once_across_midnight_too(days, folder):
    whole, daily = read_activity(days, Settings()), read_prepared(folder, Settings())
    start, end = (whole.clock.day(whole.trips[c].to_numpy()) for c in ("start_time", "end_time"))
    assert (start != end).any()
    assert daily.traffic["steps"].sum() == whole.traffic["steps"].sum()
    for name in ("trips", "searches", "vacancy", "streets"):
        assert_frame_equal(getattr(daily, name), getattr(whole, name))
    assert daily.tally.rejected == whole.tally.rejected


def test_a_build_takes_a_window_of_recent_days(folder):
    facts = hailmap.build(folder, days=2, method="busiest", point_method="Top-k").facts
    assert (facts["first_pickup"][:10], facts["last_pickup"][:10]) == ("2024-05-15", "2024-05-16")


def test_a_refused_addition_changes_nothing(days, folder):
    index = (folder / PREPARED_INDEX).read_bytes()
    with pytest.raises(hailmap.InputError, match="Add days in order"):
        hailmap.prepare(days[1], folder)
    with pytest.raises(hailmap.InputError, match="--cell-m 300"):
        hailmap.prepare(days[-1], folder, cell_m=500)
    assert (folder / PREPARED_INDEX).read_bytes() == index


def test_a_skipped_day_or_a_lost_status_is_refused(days, tmp_path):
    hailmap.prepare(days[0], tmp_path)
    with pytest.raises(hailmap.InputError, match="--after-gap"):
        hailmap.prepare(days[2], tmp_path)
    with pytest.raises(hailmap.InputError, match="no status"):
        hailmap.prepare(days[1].drop("occupied"), tmp_path)
    with pytest.raises(hailmap.InputError, match="the only input"):
        hailmap.build([tmp_path, days[1]])
    hailmap.prepare(days[2], tmp_path, after_gap=True)
    shutil.rmtree(tmp_path / "2024-05-13")
    assert read_prepared(tmp_path, Settings(days=1)).trips.height > 100


def test_a_newer_folder_asks_for_an_upgrade(tmp_path):
    (tmp_path / PREPARED_INDEX).write_text(json.dumps({"version": 3}))
    with pytest.raises(hailmap.InputError, match="Upgrade hailmap"):
        hailmap.build(tmp_path)


@pytest.mark.parametrize("index", ["", "[]", '{"version": 1}', '{"version": 2, "days": 3}'])
def test_a_damaged_index_is_named(index, tmp_path):
    (tmp_path / PREPARED_INDEX).write_text(index)
    with pytest.raises(hailmap.InputError, match=f"{PREPARED_INDEX}: damaged"):
        hailmap.build(tmp_path)


def test_every_cleaning_setting_is_stored():
    confirmations = {"trust_status", "trust_gaps"}  # Each holds for one addition.
    names = {item.name for item in fields(Cleaning)}
    assert stored_cleaning(Cleaning()).keys() == names - confirmations


def test_the_stored_hash_of_an_order_is_blake2b():
    """`printf o17 | b2sum -l 64` gives these bytes. Little-endian, with the lowest bit set."""
    expected = int.from_bytes(bytes.fromhex("e13c5aeed3bc59f0"), "little") | 1
    assert as_order(pl.Series(["o17", "", None, "o17"])).to_list() == [expected, 0, 0, expected]
    assert as_order(pl.Series([None], dtype=pl.String)).to_list() == [0]


def test_an_order_runs_on_from_a_format_1_folder(tmp_path):
    """The release prepared the generated city up to 14:14, and found all trips in one reading."""
    stored = Path(__file__).parents[1] / "stored" / "v1-order-days"
    folder = shutil.copytree(stored / "days", tmp_path / "days")
    later = pl.read_parquet(stored / "next.parquet").sort("time")
    expected = pl.read_parquet(stored / "all-trips.parquet")
    boundary = later["time"][0]
    assert (
        expected.filter(pl.col("start_time") < boundary, pl.col("end_time") > boundary).height == 2
    )

    hailmap.prepare(later[:100], folder)
    hailmap.prepare(later[100:], folder)
    assert json.loads((folder / PREPARED_INDEX).read_text())["version"] == 2
    expected = expected.with_columns(pl.col("start_time", "end_time").dt.epoch("s"))
    trips = read_prepared(folder, Settings()).trips
    assert_frame_equal(trips.select(expected.columns), expected, check_dtypes=False)


def test_further_keys_tables_and_columns_need_no_new_version(days, tmp_path):
    hailmap.prepare(days[0], tmp_path)
    index = json.loads((tmp_path / PREPARED_INDEX).read_text())
    for name in (index["days"][0]["file"], *index["carried"]):
        pl.read_parquet(tmp_path / name).with_columns(rain_mm=1).write_parquet(tmp_path / name)
    index["days"].append(index["days"][0] | {"table": "weather"})
    (tmp_path / PREPARED_INDEX).write_text(json.dumps(index | {"note": "kept"}))
    hailmap.prepare(days[1], tmp_path)
    assert json.loads((tmp_path / PREPARED_INDEX).read_text())["note"] == "kept"
    trips = read_prepared(tmp_path, Settings()).trips
    assert_frame_equal(trips.drop("rain_mm"), read_activity(days[:2], Settings()).trips)


def test_days_on_hexagons_equal_one_reading_and_need_the_same_option(days, tmp_path):
    for day in days[:2]:
        hailmap.prepare(day, tmp_path, h3=9)
    vacancy = read_prepared(tmp_path, Settings(h3=9)).vacancy
    assert_frame_equal(vacancy, read_activity(days[:2], Settings(h3=9)).vacancy)
    assert {h3.get_resolution(h3.int_to_str(key)) for key in vacancy["key"]} == {9}
    with pytest.raises(hailmap.InputError, match="prepared with --h3 9"):
        hailmap.build(tmp_path)
