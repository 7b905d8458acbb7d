from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from hailmap.errors import InputError
from hailmap.reading.formats import text
from hailmap.reading.formats.write import write_table
from hailmap.reading.inputs import open_inputs
from hailmap.reading.parse.schemas import FIX, TRIP, TRIP_RECORD
from hailmap.settings import Reading

PACIFIC = ZoneInfo("America/Los_Angeles")
HEADER = "driver,time,lat,lon,occupied\n"
TRIPS = "pickup_datetime,pickup_lat,pickup_lon,dropoff_datetime,dropoff_lat,dropoff_lon"


def read(source, **options):
    return pl.concat(open_inputs(source, Reading(**options)).batches())


def unix(*when):
    return int(datetime(*when, tzinfo=UTC).timestamp())


def test_a_cabspotting_folder(tmp_path):
    (tmp_path / "new_abe.txt").write_text(
        "37.77628 -122.4179 0 1212476382\n37.77489 -122.41968 0 1212476344\n"
    )
    (tmp_path / "new_bo.txt").write_text("37.7718 -122.42347 1 1212476283\n")
    (tmp_path / "new_cy.txt").touch()
    (tmp_path / "README").write_text("Traces of cabs, from May 2008.\nOne file a cab.\n")
    (tmp_path / "_cabs.txt").write_text('<cab id="abe" updates="2"/>\n<cab id="bo" updates="1"/>\n')
    opened, reports = open_inputs(tmp_path, Reading()), []
    fixes = pl.concat(opened.batches(lambda *report: reports.append(report)))
    assert fixes.schema == FIX
    assert fixes.rows() == [
        ("abe", 1212476382, 37.77628, -122.4179, False, 0, 1),
        ("abe", 1212476344, 37.77489, -122.41968, False, 0, 2),
        ("bo", 1212476283, 37.7718, -122.42347, True, 1, 1),
    ]
    assert (opened.timezone, opened.rows_estimate) == ("America/Los_Angeles", 3)
    assert opened.skipped == {
        str(tmp_path / "new_cy.txt"): "empty",
        str(tmp_path / "README"): "not a table of positions",
        str(tmp_path / "_cabs.txt"): "XML that is not GPX",
    }
    assert reports[-1] == ("Reading", 3, 3)


def test_nothing_usable_is_refused(tmp_path):
    (tmp_path / "day.csv").write_text(HEADER)
    with pytest.raises(InputError, match=r"day\.csv: header only"):
        read(tmp_path)


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
@pytest.mark.parametrize("driver", [17, 17.0, "17"])
def test_frames(make, driver):
    columns = {
        "Taxi ID": [driver],
        "time": [datetime(2024, 1, 2, 3, 4, 5)],
        "Latitude": [37.77],
        "LNG": [-122.41],
        "occupied": [True],
    }
    assert read(make(columns)).rows() == [
        ("17", unix(2024, 1, 2, 11, 4, 5), 37.77, -122.41, True, 0, 1)
    ]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    "drivers", [["007", "1234567890123456789", "=1+1", "'-x", "NA", ""], [""] * 6]
)
def test_our_own_trips_read_back_exactly(tmp_path, suffix, drivers):
    start = unix(2024, 11, 3, 8, 10)  # the clocks go back during these trips
    rows = [
        (
            driver,
            start + 900 * n,
            37.7 + n / 7e2,
            -122.4,
            start + 900 * n + 700,
            37.8,
            -122.5,
            9.25,
            None,
        )
        for n, driver in enumerate(drivers)
    ]
    trips = pl.DataFrame(rows, TRIP, orient="row")
    local = pl.from_epoch(pl.col("start_time", "end_time")).dt.convert_time_zone(PACIFIC.key)
    write_table(trips.with_columns(local).drop("fare"), tmp_path / f"trips{suffix}")
    back = read(tmp_path / f"trips{suffix}")
    assert back.schema == TRIP_RECORD
    assert back.select(TRIP.names()).equals(trips)


def test_trips_without_a_driver_or_distance(tmp_path):
    path = tmp_path / "trips.csv"
    path.write_text(f"{TRIPS},fare\n1700000000,37.771,-122.411,1700000600,37.781,-122.421,$7.50\n")
    assert read(path).rows() == [
        ("", 1700000000, 37.771, -122.411, 1700000600, 37.781, -122.421, None, 7.5, 0, 2)
    ]


def test_one_date_for_a_trip_past_midnight(tmp_path):
    path = tmp_path / "trips.csv"
    path.write_text(
        "date,start_time,start_lat,start_lon,end_time,end_lat,end_lon\n"
        "2024-01-02,23:55,37.771,-122.411,00:05,37.781,-122.421\n"
    )
    assert read(path).select("start_time", "end_time").row(0) == (
        unix(2024, 1, 3, 7, 55),
        unix(2024, 1, 3, 8, 5),
    )


def test_a_trip_across_the_repeated_hour_is_the_shortest_possible(tmp_path):
    path = tmp_path / "trips.csv"
    times = [("01:50", "01:10"), ("01:10", "01:20"), ("01:55", "02:05"), ("00:55", "01:05")]
    rows = (f"2024-11-03 {a},37.771,-122.411,2024-11-03 {b},37.781,-122.421" for a, b in times)
    path.write_text("\n".join([TRIPS, *rows]))
    trips = read(path)
    assert (trips["end_time"] - trips["start_time"]).to_list() == [1200, 600, 600, 600]


@pytest.mark.parametrize("newest_first", [False, True])
def test_the_repeated_hour_follows_row_order_across_batches(tmp_path, monkeypatch, newest_first):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 400)
    monkeypatch.setattr("hailmap.reading.input_files.BATCH_ROWS", 1)
    times = list(range(unix(2024, 11, 3, 7), unix(2024, 11, 3, 11), 600))
    times = times[::-1] if newest_first else times
    rows = [
        f"A,{datetime.fromtimestamp(time, PACIFIC):%F %T},37.771,-122.411,{n % 2}\n"
        for n, time in enumerate(times)
    ]
    unsettled = [
        "B,2024-11-03 01:10:00,37.771,-122.411,0\n",
        "B,2024-03-10 02:30:00,37.771,-122.411,0\n",
    ]
    (tmp_path / "day.csv").write_text("".join([HEADER, *rows, *unsettled]))
    assert read(tmp_path).sort("line")["time"].to_list() == [*times, None, None]


def test_a_late_unknown_status_names_its_own_file(tmp_path):
    for name, statuses in {"a.csv": "010", "b.csv": "3333"}.items():
        rows = (f"A,1700000000,37.771,-122.411,{status}\n" for status in statuses)
        (tmp_path / name).write_text("".join([HEADER, *rows]))
    with pytest.raises(InputError, match=r"b\.csv.*--occupied"):
        read(tmp_path)


def test_the_time_zone_ignores_rows_without_a_position(tmp_path):
    rows = "A,1700000000,0,0,0\n" * 1200 + "A,1700000000,38.722,-9.139,1\n"
    (tmp_path / "day.csv").write_text(HEADER + rows)
    assert open_inputs(tmp_path, Reading()).timezone == "Europe/Lisbon"
    assert open_inputs(tmp_path, Reading(timezone="Asia/Tokyo")).timezone == "Asia/Tokyo"
