import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.features.activity import read_activity
from hailmap.features.prepared_days import INDEX, read_prepared
from hailmap.settings import Settings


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
    index = (folder / INDEX).read_bytes()
    with pytest.raises(hailmap.InputError, match="Add days in order"):
        hailmap.prepare(days[1], folder)
    with pytest.raises(hailmap.InputError, match="--cell-m 300"):
        hailmap.prepare(days[-1], folder, cell_m=500)
    assert (folder / INDEX).read_bytes() == index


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
    (tmp_path / INDEX).write_text(json.dumps({"version": 2}))
    with pytest.raises(hailmap.InputError, match="Upgrade hailmap"):
        hailmap.build(tmp_path)
