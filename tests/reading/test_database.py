import json
import re
import signal
import sys
import threading
import traceback
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from adbc_driver_postgresql import dbapi
from polars.testing import assert_frame_equal
from postgres_server import PASSWORD, USER, running_server
from redis_store import eventually
from typer.testing import CliRunner

import hailmap
from hailmap.cli.app import app
from hailmap.demo.generate import generate
from hailmap.evaluation.manifest import manifest
from hailmap.reading.formats import database
from hailmap.settings import Judging

FIXES = "SELECT * FROM fixes"


@pytest.fixture(scope="module")
def fixes():
    return generate(cabs=3, days=2).fixes


@pytest.fixture(scope="module")
def server(fixes):
    with running_server() as server:
        with dbapi.connect(server.url(), autocommit=True) as link, link.cursor() as cursor:
            cursor.adbc_ingest("fixes", fixes.to_arrow(compat_level=pl.CompatLevel.oldest()))
            cursor.executescript("CREATE TYPE state AS ENUM ('vacant', 'occupied')")
            cursor.executescript("CREATE SEQUENCE counter")
            cursor.executescript("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
        yield server


@pytest.fixture(autouse=True)
def no_stored_password(monkeypatch, tmp_path):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    monkeypatch.delenv("PGPASSFILE", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))


def first_row(url, query):
    (table,) = database.open_databases([url], query, None)
    return table.sample.row(0)


def refusal(source, **options):
    """The message, after a check that the whole traceback holds no part of the password."""
    with pytest.raises(hailmap.InputError) as caught:
        hailmap.extract_trips(source, **options)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_many_batches_give_the_trips_of_the_same_rows_in_a_frame(server, fixes, monkeypatch):
    monkeypatch.setattr(database, "BATCH_BYTES", 10_000)
    found = hailmap.extract_trips(server.url(), query=f"{FIXES} -- all of them")
    expected = hailmap.extract_trips(fixes)
    assert_frame_equal(found.trips, expected.trips)
    assert found.tally.summary() == expected.tally.summary()


def test_trip_records_in_the_servers_own_types_are_read(server):
    query = """
        SELECT md5('cab')::uuid AS driver,
            '2024-05-17 09:00+08'::timestamptz + n * interval '1 hour' AS start_time,
            interval '12 minutes' AS duration,
            31.2345::numeric AS start_lat, 121.4567::numeric AS start_lon,
            31.2611::numeric AS end_lat, 121.4822::numeric AS end_lon,
            12.5::money AS fare, '{"a": 1}'::jsonb AS extra
        FROM generate_series(0, 9) AS n;
    """
    trips = hailmap.extract_trips(server.url(), query=query).trips
    start = datetime(2024, 5, 17, 1, tzinfo=UTC)
    first = trips.select("start_time", "end_time", "start_lat", "fare").row(0)
    assert first == (start, start + timedelta(minutes=12), pytest.approx(31.2345), 12.5)
    assert trips.height == 10


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("'2024-05-17 09:00+05:30'::timestamptz", datetime(2024, 5, 17, 3, 30, tzinfo=UTC)),
        ("'2024-05-17 09:00'::timestamp", datetime(2024, 5, 17, 9)),
        ("'infinity'::timestamptz", None),
        ("12345678901234567890123::numeric", "12345678901234567890123"),
        ("'a0eebc999c0b4ef8bb6d6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("'vacant'::state", "vacant"),
        ("true", True),
        ("interval '1 day 90 seconds'", timedelta(days=1, seconds=90)),
        ("'沪A 100%'", "沪A 100%"),
    ],
)
def test_a_value_keeps_its_meaning(server, sql, value):
    assert first_row(server.url(), f"SELECT 1 AS same, {sql} AS same") == (1, value)


def test_the_keys_of_jsonb_are_columns(server, fixes):
    query = "SELECT to_jsonb(fixes) AS data FROM fixes"
    found = hailmap.extract_trips(server.url(), query=query)
    assert_frame_equal(found.trips, hailmap.extract_trips(fixes).trips)


def test_text_is_read_from_a_database_in_another_encoding(server):
    assert first_row(server.url(database="latin"), "SELECT 'é' || chr(252)") == ("éü",)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "give --query"),
        ("SELECT * FROM fixs", 'the query failed (relation "fixs" does not exist)'),
        ("SELEC 1", "the query failed (syntax error"),
        ("DELETE FROM fixes RETURNING *", "one SELECT"),
        ("SELECT nextval('counter')", "in a read-only transaction"),
        ("SELECT 1 / (50000 - n) FROM generate_series(1, 50000) AS n", "(division by zero)"),
        (f"{FIXES} WHERE false", "the query returned no rows"),
    ],
)
def test_a_bad_query_gets_a_plain_message(server, query, message, monkeypatch):
    monkeypatch.setattr(database, "BATCH_BYTES", 10_000)
    said = refusal(server.url(), query=query)
    assert said.startswith(f"postgresql://127.0.0.1:{server.port}/postgres: ")
    assert message in said


@pytest.mark.parametrize(
    ("login", "parameters", "message"),
    [
        (f"{USER}:wrong-sesame", "", "password authentication failed"),
        (USER, "?password=wrong-sesame", "password authentication failed"),
        (USER, "", "no password supplied"),
        (f"{USER}:open@sesame", "", "malformed"),
        (f"{USER}:sesame/7", "", "malformed"),
        (f"{USER}:7/sesame", "", "malformed"),
        (f"{USER}:sesame%", "", "malformed"),
        (USER, "?password=open&sesame", "malformed"),
        (USER, "?password=open&sesame=7", "malformed"),
    ],
)
def test_a_failed_login_shows_no_part_of_the_password(server, login, parameters, message):
    assert message in refusal(server.url(login) + parameters, query=FIXES)


def test_the_password_can_be_given_in_each_of_libpqs_ways(server, monkeypatch, tmp_path):
    url = server.url(USER)
    assert first_row(f"{url}?password={PASSWORD}", "SELECT 1") == (1,)
    with monkeypatch.context() as patch:
        patch.setenv("PGPASSWORD", PASSWORD)
        assert first_row(url.replace("postgresql", "postgresql+psycopg"), "SELECT 2") == (2,)
    (tmp_path / ".pgpass").touch(0o600)
    (tmp_path / ".pgpass").write_text(f"127.0.0.1:*:*:{USER}:{PASSWORD}")
    assert first_row(url, "SELECT 3") == (3,)


def test_nothing_written_or_printed_holds_the_password(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = f"{server.url()}?password={PASSWORD}"
    for command in (
        ["inspect", url, "--query", FIXES, "--write", "city.toml"],
        ["trips", url, "--config", "city.toml", "--out", "trips.csv"],
        ["prepare", url, "--config", "city.toml", "--out", "days"],
    ):
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert (done.exit_code, PASSWORD in done.output) == (0, False)
    hailmap.build(url, query=FIXES, method="busiest", point_method="Top-k").save("model")
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in written
    record = manifest([url], None, Judging(query=FIXES))
    assert (record["inputs"], record["settings"]["query"]) == ([{"database": "postgres"}], FIXES)
    assert PASSWORD not in json.dumps(record)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_query(server, stop):
    def sleeping():
        query = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        return first_row(server.url(), query)[0]

    def interrupt():
        eventually(sleeping)
        signal.pthread_kill(threading.main_thread().ident, stop)

    before = signal.signal(stop, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            first_row(server.url(), "SELECT 1 FROM pg_sleep(600)")
    finally:
        signal.signal(stop, before)
    assert not sleeping()


def test_other_mistakes_are_named(server, fixes, monkeypatch, tmp_path):
    assert "only for a postgresql:// URL" in refusal(fixes, query=FIXES)
    assert "local engine" in refusal(server.url(), query=FIXES, engine="spark")
    (tmp_path / "file").touch()
    assert "--temp-dir" in refusal(server.url(), query=FIXES, temp_dir=tmp_path / "file")
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    assert "pip install '.[postgres]'" in refusal(server.url(), query=FIXES)


@pytest.mark.parametrize("engine", ["local", "spark"])
@pytest.mark.parametrize("scheme", ["s3", "hdfs", "gs", "https", "mysql", "jdbc:postgresql"])
def test_another_url_is_not_called_a_missing_file(scheme, engine):
    said = refusal(f"{scheme}://{USER}:{PASSWORD}@127.0.0.1/fixes", engine=engine)
    assert re.match(f"{scheme}://...: hailmap opens only local paths.*spark.read", said)
