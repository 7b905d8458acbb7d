"""Time that is booked or off duty is no search, and a booked pick-up is no street hail."""

import shutil
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.features.activity import read_activity
from hailmap.features.prepared_days import read_prepared
from hailmap.geo.distance import DEGREE_M
from hailmap.reading.formats.write import write_table
from hailmap.settings import Settings

START = 1_715_000_400
WORDS = {"v": "vacant", "O": "occupied", "b": "booked", "-": "off"}


def trace(letters, step_s=30, driver="A", start=START):
    """A cab that drives north and back, 200 m a fix, with a fix for each letter of `WORDS`."""
    times = [start + n * step_s for n in range(len(letters))]
    north_m = [200 * abs((time - START) // step_s % 40 - 20) for time in times]
    return pl.DataFrame(
        {
            "driver": driver,
            "time": times,
            "lat": [41.1 + metres / DEGREE_M for metres in north_m],
            "lon": -8.6,
            "status": [WORDS[letter] for letter in letters],
        }
    )


def spans(table):
    return table.select((pl.col("start_time", "end_time").dt.epoch("s") - START) // 30).rows()


def test_a_search_starts_anew_after_time_off():
    found = hailmap.extract_trips(trace("vOOOvvv----vvOOOv"))
    assert spans(found.trips) == [(1, 4), (13, 16)]
    assert spans(found.searches) == [(11, 13)]
    assert "booked" not in found.trips
    assert found.tally.stretches == {
        "off duty": 1,
        "vacant until off duty": 1,
        "vacant with an unseen end": 2,
    }


def test_a_pickup_after_booked_is_a_trip_but_ends_no_search():
    found = hailmap.extract_trips(trace("vOOOvvvbbbOOOvvOOOv"))
    assert spans(found.trips) == [(1, 4), (10, 13), (15, 18)]
    assert found.trips["booked"].to_list() == [False, True, False]
    assert spans(found.searches) == [(13, 15)]
    assert found.tally.stretches["on the way to a job"] == 1
    assert found.tally.stretches["vacant until booked"] == 1


def test_a_search_starts_anew_after_a_cancelled_booking():
    found = hailmap.extract_trips(trace("vOOOvvbbbvvvOOOv"))
    assert spans(found.searches) == [(9, 12)]
    assert "booked" not in found.trips


@pytest.mark.parametrize(
    ("letters", "trips", "searches", "booked"),
    [
        ("vOOOvv-vvOOOv", [(1, 4), (9, 12)], [(4, 9)], False),
        ("vOOObOOOv", [(1, 8)], [], False),
        ("vOOOvvvbOOOv", [(1, 4), (8, 11)], [], True),
        ("vOOObbbvOOOv", [(1, 4), (8, 11)], [], True),
        ("vOOOv---", [(1, 4)], [], False),
        ("vOOO---OOOv", [(1, 4), (7, 10)], [], False),
    ],
)
def test_brief_and_direct_changes(letters, trips, searches, booked):
    found = hailmap.extract_trips(trace(letters))
    assert (spans(found.trips), spans(found.searches)) == (trips, searches)
    assert ("booked" in found.trips) == booked


def test_one_drivers_booking_is_not_the_next_drivers():
    cabs = [trace("vOOOvvOOObb", driver=driver) for driver in "AB"]
    found = hailmap.extract_trips(pl.concat(cabs))
    assert spans(found.searches) == [(4, 6), (4, 6)]
    assert "booked" not in found.trips


JOBS = "vOOOvvOOOvvOOOv"
JOB_TYPES = [None] * 7 + ["app"] * 4 + ["street"] * 4
"""The second trip's type is set a fix late, and stays until the third trip."""


@pytest.mark.parametrize("evidence", ["status", "order"])
def test_a_job_type_on_fixes(evidence):
    orders = pl.when(status="occupied").then(pl.col("status").rle_id())
    fixes = trace(JOBS).with_columns(order=orders, job_type=pl.Series(JOB_TYPES))
    found = hailmap.extract_trips(
        fixes.select("driver", "time", "lat", "lon", "job_type", evidence)
    )
    assert found.trips["booked"].to_list() == [False, True, False]
    assert spans(found.searches) == [(9, 11)]


def test_a_booked_column_on_vacant_fixes_is_the_way_to_a_job():
    fixes = trace("vOOOvvvvOOOv").with_columns(booked=pl.int_range(12).is_in([6, 7]))
    found = hailmap.extract_trips(fixes)
    assert found.trips["booked"].to_list() == [False, True]
    assert found.searches.is_empty()


def test_written_trips_keep_their_bookings_and_the_gap_before_one_is_no_search(tmp_path):
    trips = hailmap.extract_trips(trace("vOOOvvvbbbOOOvvOOOv")).trips
    write_table(trips, tmp_path / "trips.csv")
    found = hailmap.extract_trips(tmp_path / "trips.csv")
    assert_frame_equal(found.trips, trips)
    assert spans(found.searches) == [(13, 15)]
    assert found.tally.stretches == {"vacant until booked": 1}


def test_only_street_hails_and_their_searches_are_learned_from():
    activity = read_activity(trace("vOOOvvvbbbOOOvv---vvOOOv"), Settings())
    assert (activity.trips["start_time"] - START).to_list() == [30, 600]
    assert activity.vacancy["seconds"].sum() == pytest.approx(60, abs=2)
    assert activity.tally.stretches["booked trip"] == 1


def test_a_fleet_with_no_street_hail_is_told_so():
    with pytest.raises(hailmap.InputError, match="Only street hails are learned from"):
        read_activity(trace("vvbbOOOvv"), Settings())


def test_the_wait_is_the_same_with_and_without_off_duty_rows():
    def wait_min(off_fixes, **options):
        letters = "OO" + "-" * off_fixes + "v" * 11 + "O" * 9 + "v"
        start = START + 30 * (40 - off_fixes)  # All within one hour, and the searches alike.
        cabs = [trace(letters, driver=f"cab{n}", start=start) for n in range(60)]
        model = hailmap.build(
            cabs, method="busiest", point_method="Top-k", trust_status=True, **options
        )
        advice = model.recommend(41.12, -8.6, datetime.fromtimestamp(START, UTC))
        return advice.areas[0].wait_min

    assert wait_min(40) == wait_min(0)
    assert wait_min(40, vacant="vacant,off") > 1.5 * wait_min(0)


SHIFT = "vvvOOOOvvbbbOOOOvvv-----vvOOOOvvbbvv"


def test_prepared_days_equal_one_reading(tmp_path):
    fixes = trace(SHIFT * 60, step_s=60)
    for part in fixes.iter_slices(733):
        hailmap.prepare(part, tmp_path)
    whole, daily = read_activity(fixes, Settings()), read_prepared(tmp_path, Settings())
    assert whole.trips.height == 120
    for name in ("trips", "searches", "vacancy"):
        assert_frame_equal(getattr(daily, name), getattr(whole, name))


@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java 17")
def test_spark_equals_the_local_engine(tmp_path, run, run_process):
    write_table(trace(SHIFT * 3), tmp_path / "traces" / "a.csv")
    typed = trace(JOBS, driver="B").with_columns(job_type=pl.Series(JOB_TYPES))
    write_table(typed, tmp_path / "traces" / "b.csv")
    outputs = []
    for runner, engine in ((run, ["local"]), (run_process, ["spark", "--master", "local[1]"])):
        done = runner("trips", "traces", "--out", "trips.csv", "--engine", *engine, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        outputs.append((done.stdout, (tmp_path / "trips.csv").read_text()))
    assert outputs[0] == outputs[1]
    assert outputs[0][1].count(",true") == 4
