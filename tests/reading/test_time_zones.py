"""In which zone times are read and written, and when a trip ends."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hailmap import InputError
from hailmap.geo.holidays import city_clock
from hailmap.reading.formats.write import write_table
from hailmap.reading.inputs import open_inputs
from hailmap.reading.parse.times import read_times
from hailmap.reading.queries import read_queries
from hailmap.settings import Format, Reading
from hailmap.trips.extract import extract_trips

NOON = datetime(2024, 7, 17, 12)
NOON_UTC = int(NOON.replace(tzinfo=UTC).timestamp())
HOUR = 3600
ROME = {"driver": ["a"], "lat": [41.9012], "lon": [12.4964], "occupied": [1]}
RIDE = {"start_lat": 41.9012, "start_lon": 12.4964, "end_lat": 41.9212, "end_lon": 12.5164}


def rows_of(source, **options):
    return pl.concat(open_inputs(source, Reading.of(options)).batches())


def hours_after_noon(source, **options):
    return ((rows_of(source, **options)["time"] - NOON_UTC) / HOUR).to_list()


def fix(**columns):
    return pl.DataFrame(ROME | columns)


@pytest.mark.parametrize(("arrow_schema", "hours"), [(False, 0), (True, -2)])
def test_int96_is_utc_unless_arrow_says_that_it_is_local(tmp_path, arrow_schema, hours):
    path = tmp_path / "part-0.parquet"
    table = pa.table(ROME | {"time": [NOON]})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=arrow_schema)
    assert hours_after_noon(path) == [hours]
    assert hours_after_noon(path, input_timezone="Europe/Rome") == [-2]


@pytest.mark.parametrize("name", ["time", "local_time"])
@pytest.mark.parametrize("offset_h", [5.5, -3])
def test_a_fixed_offset_in_parquet_or_pandas(tmp_path, name, offset_h):
    table = pa.table(ROME | {name: [NOON.replace(tzinfo=timezone(timedelta(hours=offset_h)))]})
    pq.write_table(table, tmp_path / "fixes.parquet")
    assert hours_after_noon(tmp_path / "fixes.parquet") == [-offset_h]
    assert hours_after_noon(table.to_pandas()) == [-offset_h]


@pytest.mark.parametrize(("zone", "hours"), [(None, -2), ("UTC", 0), ("Asia/Kolkata", -5.5)])
def test_the_zone_of_plain_times(zone, hours):
    plain, with_offset = fix(time=["2024-07-17 12:00"]), fix(time=["2024-07-17 12:00+01:00"])
    assert hours_after_noon([plain, with_offset], input_timezone=zone) == [hours, -1]
    queries = read_queries(plain, "Europe/Rome", Format(input_timezone=zone))
    assert queries["time"].to_list() == [NOON_UTC + hours * HOUR]


def test_each_file_can_have_its_own_zone(tmp_path):
    for name in "ab":
        fix(time=["2024-07-17 12:00"]).write_csv(tmp_path / f"{name}.csv")
    config = tmp_path / "city.toml"
    config.write_text('[[files]]\nmatch = "b.csv"\ninput_timezone = "UTC"\n')
    assert hours_after_noon(tmp_path / "*.csv", config=config) == [-2, 0]


def test_an_unknown_zone_is_refused():
    with pytest.raises(InputError, match="Unknown time zone 'PDT'"):
        rows_of(fix(time=[NOON]), input_timezone="PDT")


@pytest.mark.parametrize(
    "cell", ["2024-07-17T12:00:00.000Z", "2024-07-17 12:00:00 +0000 UTC", NOON.replace(tzinfo=UTC)]
)
def test_local_times_that_are_marked_as_utc(cell):
    with pytest.raises(InputError, match=r"named local.*--input-timezone Europe/Rome"):
        rows_of(fix(local_time=[cell]))
    assert hours_after_noon(fix(local_time=[cell]), input_timezone="Europe/Rome") == [-2]
    assert hours_after_noon(fix(local_time=[cell]), input_timezone="UTC") == [0]
    assert hours_after_noon(fix(local_time=[cell]), timezone="Africa/Accra") == [0]


def test_a_utc_column_shows_that_the_mark_on_local_times_is_false():
    both = fix(local_time=["2024-07-17T12:00:00Z"], utc_time=["2024-07-17T10:00:00Z"])
    assert hours_after_noon(both, columns="time=local_time") == [-2]


@pytest.mark.parametrize(
    "text",
    [
        "2024-07-17 12:00:00 +0000 UTC",
        "2024-07-17 05:00:00.25 -0700 PDT",
        "2024-07-17 09:00:00 -0300 -03",
        "2024-07-17T14:00+02:00[Europe/Rome]",
        "2024-07-17T12:00:00Z[UTC]",
        "Wed Jul 17 2024 17:30:00 GMT+0530 (India Standard Time)",
    ],
)
def test_a_zones_name_after_its_offset(text):
    assert read_times(pl.Series([text])).rows() == [(NOON_UTC, False)]


def test_a_zones_name_alone_is_unreadable():
    assert read_times(pl.Series(["2024-07-17 12:00:00 CST"]))["seconds"].to_list() == [None]


def test_reading_slots_and_writing_share_the_newest_rules(tmp_path):
    """British Columbia stopped setting its clocks back in 2026."""
    ride = pl.DataFrame(RIDE | {"start_time": "2026-12-01 08:30", "end_time": "2026-12-01 08:41"})
    trips = extract_trips(ride, timezone="America/Vancouver").trips
    write_table(trips, tmp_path / "trips.csv")
    assert "2026-12-01T08:30:00-07:00" in (tmp_path / "trips.csv").read_text()
    clock, start_s = city_clock("America/Vancouver"), trips["start_time"].dt.epoch("s").item()
    assert clock.parse("2026-12-01T08:30") == start_s
    assert clock.slot(np.array([start_s])) == [8]


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ({"start_time": "07/17/2024 2:00 PM", "end_time": "07/17/2024 2:15 PM"}, {}),
        ({"date": "2024-07-17", "start_time": "23:45", "end_time": "00:00"}, {}),
        (
            {"start_time": "14:00 17/07/2024", "end_time": "14:15 17/07/2024"},
            {"time_format": "%H:%M %d/%m/%Y"},
        ),
    ],
)
@pytest.mark.parametrize("duration", [{"trip_seconds": 660}, {"duration": 660}, {"duration": 11}])
def test_a_duration_outranks_rounded_end_times(times, options, duration):
    trips = rows_of(pl.DataFrame(RIDE | times | duration), **options)
    assert (trips["end_time"] - trips["start_time"]).to_list() == [660]


def test_a_duration_whose_unit_the_rounded_times_do_not_show_is_refused():
    ride = pl.DataFrame(RIDE | {"start_time": NOON, "end_time": NOON, "duration": 11})
    with pytest.raises(InputError, match="--duration-unit"):
        rows_of(ride)
    assert rows_of(ride, duration_unit="min")["end_time"].item() == NOON_UTC - 2 * HOUR + 660
