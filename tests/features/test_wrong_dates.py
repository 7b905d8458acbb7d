"""Wrong clocks and late files, in the generated city."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars import col
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.evaluation.holdout import Holdout
from hailmap.features.activity import read_activity
from hailmap.features.city import City
from hailmap.features.exposure import exposure
from hailmap.features.prepared_days import read_prepared
from hailmap.reading.formats.sources import PREPARED_INDEX
from hailmap.settings import Settings


@pytest.fixture(scope="module")
def days():
    fixes = generate(cabs=20, days=4).fixes
    return fixes.with_columns(day=col("time").dt.day()).partition_by("day", include_key=False)


@pytest.fixture(scope="module")
def cabs(days):
    return days[0]["driver"].unique().sort().to_list()


def moved(rows, cab, days):
    """The rows, with one cab's clock so many days ahead."""
    ahead = pl.when(col("driver") == cab).then(timedelta(days)).otherwise(timedelta(0))
    return rows.with_columns(col("time") + ahead)


def assert_same(daily, whole):
    for name in ("trips", "searches", "vacancy", "streets"):
        assert_frame_equal(getattr(daily, name), getattr(whole, name))


@pytest.mark.parametrize("ahead", [1, 3, 30, -7168])
def test_a_wrong_clock_costs_no_other_cab_a_row(days, cabs, ahead, tmp_path):
    files = [moved(day, cabs[0], ahead) for day in days[:2]]
    for file in files:
        assert not hailmap.prepare(file, tmp_path, late_days=0).rejected["before the prepared days"]
    others = col("driver") != cabs[0]
    assert_frame_equal(
        read_prepared(tmp_path, Settings()).trips.filter(others),
        read_activity(days[:2], Settings()).trips.filter(others),
    )


@pytest.mark.parametrize("seed", range(3))
def test_any_arrival_of_files_gives_the_trips_of_one_reading(days, cabs, seed, tmp_path):
    """One cab's clock is wrong. Three cabs' files come up to two days late, and some twice."""
    rng = np.random.default_rng(seed)
    wrong, *late = rng.choice(cabs, 4, replace=False).tolist()
    ahead = int(rng.choice([-2, 1, 3]))
    files = [moved(day, wrong, ahead) for day in days]
    arrivals = [[file.filter(~col("driver").is_in(late))] for file in files] + [[], []]
    for number, file in enumerate(files):
        for cab in late:
            for delay in rng.integers(3, size=rng.integers(1, 3)):
                arrivals[number + delay].append(file.filter(driver=cab))
    refusals = []
    for arrival in filter(None, arrivals):
        try:
            hailmap.prepare(pl.concat(arrival), tmp_path)
        except hailmap.InputError as error:
            refusals.append(str(error))
    assert all("already" in refusal for refusal in refusals)
    daily, whole = read_prepared(tmp_path, Settings()), read_activity(files, Settings())
    assert_same(daily, whole)
    assert daily.tally.kept == whole.tally.kept


def test_a_day_sent_again_adds_only_its_missing_cab(days, cabs, tmp_path):
    without = days[0].filter(col("driver") != cabs[0])
    hailmap.prepare(without, tmp_path)
    hailmap.prepare(days[1], tmp_path)
    again = hailmap.prepare(days[0], tmp_path)
    assert again.kept == read_activity(days[0].filter(driver=cabs[0]), Settings()).tally.kept
    assert again.rejected["prepared already"] > 0.99 * without.height
    with pytest.raises(hailmap.InputError, match="already"):
        hailmap.prepare(days[0].filter(driver=cabs[0]), tmp_path)
    assert_same(read_prepared(tmp_path, Settings()), read_activity(days[:2], Settings()))


def test_only_the_late_days_are_carried_and_made_again(days, tmp_path):
    for day in days[:3]:
        hailmap.prepare(day, tmp_path, late_days=1)
    second_day = set((tmp_path / "2024-05-14").iterdir())
    hailmap.prepare(days[3], tmp_path, late_days=1)
    assert set((tmp_path / "2024-05-14").iterdir()) == second_day
    index = json.loads((tmp_path / PREPARED_INDEX).read_text())
    carried = pl.read_parquet([tmp_path / name for name in index["carried"]])
    assert carried["time"].min() > days[0]["time"].max().timestamp()
    with pytest.raises(hailmap.InputError, match="--late-days"):
        hailmap.prepare(days[0], tmp_path, late_days=1)
    assert_same(read_prepared(tmp_path, Settings()), read_activity(days, Settings()))


@pytest.mark.parametrize("ahead", [6, 1, -6])
def test_a_few_misdated_trips_move_nothing_that_is_measured_from_an_end(days, ahead, tmp_path):
    day = days[-1 if ahead > 0 else 0]
    evening = day.filter(col("time").dt.hour().is_between(16, 18))
    cab = evening.filter(occupied=1)["driver"][0]
    spoilt = pl.concat([*days, moved(evening.filter(driver=cab), cab, ahead)])
    clean, found = (read_activity(rows, Settings()) for rows in (days, spoilt))
    assert found.tally.stretches["trip on a stray date"] > 0
    assert_frame_equal(found.trips, clean.trips)
    assert Holdout.of(City(found)).cut == Holdout.of(City(clean)).cut
    covered = (exposure(one, City(clean).areas).hours_by_day for one in (found, clean))
    assert np.array_equal(*covered)

    hailmap.prepare(spoilt, tmp_path)
    for recent in (
        read_activity(spoilt, Settings(days=2)),
        read_prepared(tmp_path, Settings(days=2)),
    ):
        assert_frame_equal(recent.trips, clean.last_days(2).trips)


def test_the_first_hour_of_a_day_is_kept_but_is_not_the_last_day(days):
    rows = [*days[:3], days[3].filter(col("time").dt.hour() == 0)]
    activity = read_activity(rows, Settings(days=2))
    first, second = activity.full_days
    day = activity.clock.day(activity.trips["start_time"].to_numpy())
    assert set(day) == {first, second, second + 1}
    counted = exposure(activity, City(activity).areas)
    assert counted.days[counted.later].tolist() == [second, second + 1]
