import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import polars as pl
import pytest

import hailmap
from hailmap.demo.city import CENTRE, START

NOON_S = int(START.timestamp()) + 12 * 3600
KEY = "f" * 20
STATUSES = ["vacant", "occupied", "booked", "off"]


def fixes(cabs=4, seconds=range(-3600, 3601, 30), name="cab"):
    """Cabs that drive north, each in one status. The latest fix comes first."""
    rows = [
        (
            f"{name}{cab}",
            NOON_S + s,
            CENTRE[0] + s * 2e-6,
            CENTRE[1] + cab * 1e-5,
            STATUSES[cab % 4],
        )
        for cab in range(cabs)
        for s in reversed(seconds)
    ]
    return pl.DataFrame(rows, ["driver", "time", "lat", "lon", "status"], orient="row")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def keyed(serving, model_file):
    with serving(model_file, HAILMAP_FLEET_KEY=KEY) as client:
        yield client


def test_fixes_arrive_in_time_order_with_their_statuses(keyed, run, tmp_path, monkeypatch):
    monkeypatch.setenv("HAILMAP_FLEET_KEY", KEY)
    rows = fixes()
    pl.concat([rows, rows[:1].with_columns(lat=0.0, lon=0.0)]).write_csv(tmp_path / "day.csv")
    done = run("feed", tmp_path / "day.csv", "--url", keyed.base_url, "--speed", 1e6)
    assert done.stdout.splitlines() == [
        "965 rows in = 964 kept + 1 impossible position",
        "Sent 964 fixes in 121 requests. The service counted 964 kept.",
    ], done.stderr
    cabs = keyed.get("/v1/fleet", headers={"Authorization": f"Bearer {KEY}"}).json()["cabs"]
    assert sorted((cab["driver"], cab["status"], cab["time"]) for cab in cabs) == [
        (f"cab{n}", status, NOON_S + 3600) for n, status in enumerate(STATUSES)
    ]


def test_a_large_moment_is_split_under_the_body_limit(keyed, monkeypatch):
    monkeypatch.setenv("HAILMAP_FLEET_KEY", KEY)
    played = hailmap.feed(fixes(6000, [3600], "long" * 50), str(keyed.base_url))
    assert (played.sent, played.requests, played.outcomes.total()) == (6000, 3, 6000)


def test_the_speed_sets_the_pace_and_a_long_silence_is_cut(keyed, monkeypatch):
    monkeypatch.setenv("HAILMAP_FLEET_KEY", KEY)
    waits = []
    monkeypatch.setattr("hailmap.service.feed.monotonic", lambda: sum(waits))
    monkeypatch.setattr("hailmap.service.feed.sleep", waits.append)
    hailmap.feed(fixes(seconds=[0, 60, 180, 3600]), str(keyed.base_url), speed=60)
    assert waits == [0, 1, 2, 10]


def test_an_interrupted_feed_says_what_it_had_sent(keyed, monkeypatch):
    def interrupt(stage, done, total):
        if stage == "Playing":
            raise KeyboardInterrupt

    monkeypatch.setenv("HAILMAP_FLEET_KEY", KEY)
    with pytest.raises(KeyboardInterrupt, match="Sent 4 fixes in 1 requests"):
        hailmap.feed(fixes(), str(keyed.base_url), progress=interrupt)


def test_a_refusal_and_an_absent_service_are_explained(keyed):
    with pytest.raises(hailmap.InputError, match=r"401.*HAILMAP_FLEET_KEY"):
        hailmap.feed(fixes(), str(keyed.base_url))
    with pytest.raises(hailmap.InputError, match=r"404.*root of a hailmap service"):
        hailmap.feed(fixes(), f"{keyed.base_url}/v1")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(hailmap.InputError, match=r"no answer.*hailmap serve"):
            hailmap.feed(fixes(), f"http://127.0.0.1:{unheard.getsockname()[1]}")


def test_inputs_without_fixes_or_a_status_are_refused(keyed, generated):
    with pytest.raises(hailmap.InputError, match="fixes without a status"):
        hailmap.feed(fixes().drop("status"), str(keyed.base_url))
    with pytest.raises(hailmap.InputError, match="trips, not fixes"):
        hailmap.feed(generated.trips, str(keyed.base_url))


def test_the_live_demo_moves_its_cabs_and_leaves_nothing_behind(tmp_path):
    port, temporary = free_port(), tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "hailmap", "demo", "--live", "--port", str(port)],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(temporary), "HAILMAP_API_KEY": KEY},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as demo:
        clocks = set()
        try:
            for _ in range(1500):
                with suppress(httpx.TransportError):
                    fleet = httpx.get(f"http://127.0.0.1:{port}/v1/fleet", trust_env=False).json()
                    clocks.add(fleet["time"])
                if len(clocks - {None}) > 3 or demo.poll() is not None:
                    break
                time.sleep(0.2)
        finally:
            demo.send_signal(signal.SIGINT)
        assert b"Traceback" not in demo.communicate(timeout=30)[1]
    assert len(clocks) > 3
    assert {cab["status"] for cab in fleet["cabs"]} == {"vacant", "occupied"}
    assert list(temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)
