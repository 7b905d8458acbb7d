"""The values of status columns and of job types."""

import polars as pl
import pytest

from hailmap.errors import InputError
from hailmap.reading.as_options import groups_of
from hailmap.reading.formats import text
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading
from hailmap.status import Status

VACANT, OCCUPIED, BOOKED, OFF = Status
TRIP = "start_time,start_lat,start_lon,end_time,end_lat,end_lon"


def read(path, **options):
    return pl.concat(open_inputs(path, Reading(**options)).batches())


@pytest.fixture
def statuses(tmp_path):
    def statuses(values, column="status", **options):
        rows = (f"A,1700000000,37.771,-122.411,{value}\n" for value in values)
        (tmp_path / "a.csv").write_text("".join([f"driver,time,lat,lon,{column}\n", *rows]))
        return read(tmp_path, **options)["status"].to_list()

    return statuses


@pytest.fixture
def trips(tmp_path):
    def trips(column, values, header=TRIP):
        trip = "1700000000,40.771,-73.911,1700000600,40.781,-73.921"
        rows = (f"{trip},{value}\n" for value in values)
        (tmp_path / "a.csv").write_text("".join([f"{header},{column}\n", *rows]))
        return tmp_path

    return trips


@pytest.mark.parametrize(
    ("meanings", "options"),
    [
        ({"vacant": VACANT, "Occupied": OCCUPIED, "booked": BOOKED, "OFF": OFF}, {}),
        ({"0": VACANT, "1": OCCUPIED, "off": OFF}, {}),
        ({"on": OCCUPIED, "off": VACANT}, {}),
        ({"hired": OCCUPIED, "off": VACANT}, {}),
        ({"busy": OCCUPIED, "free": VACANT}, {}),
        ({"busy": OCCUPIED, "free": VACANT, "offline": OFF}, {}),
        (
            {"FREE": VACANT, "POB": OCCUPIED, "STC": OCCUPIED, "PAYMENT": OCCUPIED}
            | {"ONCALL": BOOKED, "ARRIVED": BOOKED, "BUSY": OFF, "BREAK": OFF},
            {"off": "busy"},
        ),
        ({"1": VACANT, "2": OCCUPIED}, {"occupied": 2}),
        ({"0": OCCUPIED, "1": VACANT}, {"occupied": 0}),
        ({"0": VACANT, "free": VACANT, "7": OCCUPIED}, {"occupied": 7}),
        ({"hired": OCCUPIED, "free": VACANT, "off": OFF}, {"occupied": "hired"}),
        ({"1": VACANT, "2": OCCUPIED, "3": OFF}, {"occupied": 2, "off": 3}),
        ({"0": VACANT, "1": OCCUPIED, "2": BOOKED, "3": OFF}, {"booked": 2, "off": 3}),
        ({"0": VACANT, "1": OCCUPIED, "2": VACANT}, {"vacant": [0, 2]}),
    ],
)
def test_values_get_their_status(statuses, meanings, options):
    assert statuses(list(meanings) * 3, **options) == list(meanings.values()) * 3


def test_a_column_that_says_vacant_may_say_off_duty_too(statuses):
    assert statuses(["yes", "no", "off"], column="vacant") == [VACANT, OCCUPIED, OFF]


@pytest.mark.parametrize(
    ("values", "options", "doubtful"),
    [
        (["FREE", "POB", "BUSY"], {}, "'BUSY'"),
        (["0", "1", "2", "3"], {}, "'2', '3'"),
        (["0", "1", "2", "3"], {"occupied": "1,3"}, "'2'"),
        (["0", "1", "2"], {"occupied": 2}, "'1'"),
        (["0", "1", "2"], {"occupied": 2, "vacant": 1}, "'0'"),
    ],
)
def test_a_value_in_doubt_is_refused(statuses, values, options, doubtful):
    message = f"the status of {doubtful}\\. .*--occupied, --vacant, --booked .* --off"
    with pytest.raises(InputError, match=message):
        statuses(values * 3, **options)


@pytest.mark.parametrize(
    ("first", "late", "options", "doubtful"),
    [
        (["busy", "free"], ["pob"], {}, "'busy'"),
        (["pob", "free"], ["busy"], {}, "'busy'"),
        (["hired", "off"], ["vacant"], {}, "'off'"),
        (["1", "2"], ["3"] * 500, {"occupied": 2}, "'1', '3'"),
        (["0", "1"], ["2"] * 500, {"occupied": 1}, "'2'"),
    ],
)
def test_a_value_deep_in_a_file_is_refused_too(
    statuses, monkeypatch, first, late, options, doubtful
):
    monkeypatch.setattr("hailmap.reading.input_files.BATCH_ROWS", 1)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 10_000)
    with pytest.raises(InputError, match=f"the status of {doubtful}\\."):
        statuses(first * 2000 + late, **options)


def test_one_refusal_names_the_codes_of_all_files(statuses, tmp_path):
    row = "B,1700000000,37.771,-122.411,3\n"
    (tmp_path / "b.csv").write_text("driver,time,lat,lon,status\n" + row * 3)
    with pytest.raises(InputError, match="the status of '2', '3'"):
        statuses("012" * 3)


def test_a_rare_odd_value_is_not_taken_as_vacant(statuses):
    assert statuses("12" * 2000 + "x", occupied=2)[-3:] == [VACANT, OCCUPIED, None]


def test_the_only_other_value_is_vacant_however_rare(statuses):
    assert statuses("2" * 200 + "5", occupied=2)[-2:] == [OCCUPIED, VACANT]


def test_a_value_has_one_status(statuses):
    with pytest.raises(InputError, match="--occupied and --off both name '2'"):
        statuses("012", occupied="1,2", off=2)


@pytest.mark.parametrize(
    ("column", "values", "options"),
    [
        ("job_type", ["Street hail", "APP", ""], {}),
        ("booked", ["false", "true", ""], {}),
        ("trip_type", ["3", "1", ""], {"street": "2,3"}),
        ("source", ["kerb", "web", ""], {"street": "kerb", "columns": "job_type=source"}),
    ],
)
def test_job_types(trips, column, values, options):
    assert read(trips(column, values), **options)["booked"].to_list() == [False, True, None]


def test_the_job_codes_of_new_yorks_green_cabs_are_known(trips):
    path = trips("trip_type", "12", TRIP.replace("start_time", "lpep_pickup_datetime"))
    assert read(path)["booked"].to_list() == [False, True]
    assert "booked" not in read(path, columns="job_type=none")


def test_job_types_that_are_not_understood_are_used_only_on_request(trips):
    path = trips("trip_type", ["one way", "return"])
    assert "booked" not in read(path)
    (group,) = groups_of(open_inputs(path, Reading()), Reading())
    assert "job types not understood, so not used: see --street" in group.remarks
    with pytest.raises(InputError, match=r"'one way', 'return'.*--street"):
        read(path, columns="job_type=trip_type")


def test_a_late_unknown_job_type_is_refused(trips):
    with pytest.raises(InputError, match="whether 'account' means a street hail"):
        read(trips("job_type", ["street", "app"] * 2000 + ["account"]))


def test_street_needs_a_column(trips):
    with pytest.raises(InputError, match="no column for job_type"):
        read(trips("source", "12"), street=1)
