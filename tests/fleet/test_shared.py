import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest
from redis_store import PASSWORD, eventually, running_store

from hailmap.errors import InputError
from hailmap.fleet.file_log import FileLog
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.redis_log import RedisLog
from hailmap.fleet.shared import SharedFleetState
from hailmap.fleet.state import FleetState
from hailmap.status import Status

NOW = 1_716_870_000


@pytest.fixture
def store(tmp_path):
    with running_store(tmp_path) as store:
        yield store


@pytest.fixture(params=["file", "redis"])
def log_arguments(request, tmp_path):
    if request.param == "file":
        return FileLog, tmp_path
    return RedisLog, request.getfixturevalue("store").url, "fleet"


@pytest.fixture
def follow():
    with ExitStack() as stack:

        def follow(kind, *arguments, **options):
            fleet = SharedFleetState(kind(*arguments, **options))
            stack.enter_context(fleet.following())
            return fleet

        yield follow


def see(fleet, driver, time=NOW, status=Status.VACANT):
    return fleet.observe([driver], [37.7], [-122.4], [time], [status])


def advise(fleet, driver, target_lat, time=NOW):
    cab = Queries(*map(np.array, ([37.7], [-122.4], [time])), np.array([driver], object))
    fleet.record(cab, Destinations(np.array([target_lat]), np.array([-122.4]), wait_min=4.0))


def drivers(fleet):
    return sorted(cab["driver"] for cab in fleet.listing())


def test_every_copy_equals_a_plain_state(log_arguments, follow):
    plain, copies = FleetState(), [follow(*log_arguments) for _ in range(3)]
    rng = np.random.default_rng(0)
    for step in range(300):
        driver, time = f"出租\n{rng.integers(20)}", NOW + step - rng.integers(30)
        copy = copies[rng.integers(3)]
        if step % 3:
            status = rng.choice([Status.VACANT, Status.OCCUPIED, np.nan])
            assert see(copy, driver, time, status) == see(plain, driver, time, status)
        else:
            for fleet in copy, plain:
                advise(fleet, driver if step % 2 else None, 37 + step / 1000, time)
    assert plain.promises.count > 0
    for copy in *copies, follow(*log_arguments):
        assert copy.vacant(NOW).tobytes() == plain.vacant(NOW).tobytes()
        assert (copy.listing(), copy.promises) == (plain.listing(), plain.promises)


def test_reading_and_recording_under_the_lock_is_exclusive(log_arguments, follow):
    def take_next_places(fleet):
        for _ in range(40):
            with fleet.lock:
                advise(fleet, None, len(fleet.vacant(NOW)) / 10)

    copies = [follow(*log_arguments) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(take_next_places, copies))
    assert sorted(copies[0].vacant(NOW)["target_lat"]) == [n / 10 for n in range(120)]


def test_the_lock_ends_with_its_holder(log_arguments, follow):
    fleet, (kind, *arguments) = follow(*log_arguments), log_arguments
    code = (
        f"import os; from pathlib import *; from {kind.__module__} import {kind.__name__} as Log; "
        f"log = Log(*{arguments!r}); log.acquire(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -9
    see(fleet, "a")
    assert fleet.in_step
    assert drivers(follow(*log_arguments)) == ["a"]


def test_old_positions_leave_the_file_when_the_feed_stops(follow, tmp_path):
    def is_on_disk():
        return any(b"secret-driver" in path.read_bytes() for path in tmp_path.iterdir())

    see(follow(FileLog, tmp_path, keep_s=0.5), "secret-driver")
    assert is_on_disk()
    eventually(lambda: not is_on_disk())


def test_the_stream_is_trimmed_and_every_key_expires(store, follow):
    see(follow(RedisLog, store.url, "fleet"), "a")
    lifetimes_s = [store.client.ttl(key) for key in store.client.scan_iter()]
    assert [0 < seconds <= 960 for seconds in lifetimes_s] == [True, True]
    with closing(RedisLog(store.url, "fleet", keep_s=0)) as log:
        assert store.client.xlen("hailmap:fleet:events") == 1
        eventually(lambda: log.trim() or store.client.xlen("hailmap:fleet:events") == 0)


def test_a_foreign_entry_in_the_stream_is_skipped(store, follow):
    store.client.xadd("hailmap:fleet:events", {"other": "program"})
    see(follow(RedisLog, store.url, "fleet"), "a")
    assert drivers(follow(RedisLog, store.url, "fleet")) == ["a"]


def test_two_fleets_on_one_store_keep_apart(store, follow):
    north, south = (follow(RedisLog, store.url, name) for name in ("north", "south"))
    see(north, "a")
    see(south, "b")
    assert (drivers(north), drivers(south)) == (["a"], ["b"])


@pytest.mark.parametrize("fault", ["killed", "hung", "emptied"])
def test_the_state_recovers_with_what_came_meanwhile(store, follow, fault, caplog):
    one, other = (follow(RedisLog, store.url, "fleet") for _ in range(2))
    see(one, "before")
    assert drivers(other) == ["before"]
    begin, end = {
        "killed": (store.kill, store.start),
        "hung": (
            lambda: store.process.send_signal(signal.SIGSTOP),
            lambda: store.process.send_signal(signal.SIGCONT),
        ),
        "emptied": (store.client.flushall, store.client.script_flush),
    }[fault]
    begin()
    for _ in range(250):
        advise(one, None, 37.8)
    see(other, "meanwhile")
    assert fault == "emptied" or not (one.in_step or other.in_step)
    end()
    eventually(lambda: len(other.vacant(NOW)) >= 252 and len(one.vacant(NOW)) >= 252)
    for fleet in one, other, follow(RedisLog, store.url, "fleet"):
        assert (drivers(fleet), len(fleet.vacant(NOW))) == (["before", "meanwhile"], 252)
    assert PASSWORD not in caplog.text


def test_advice_held_up_by_an_outage_does_not_free_a_cab_with_a_fare(store, follow, monkeypatch):
    monkeypatch.setattr("hailmap.fleet.shared.DELAYED_S", 0)
    store.kill()
    one, other = (follow(RedisLog, store.url, "fleet") for _ in range(2))
    advise(one, "hired", 37.8)
    advise(one, "waiting", 37.8)
    see(other, "hired", NOW + 20, Status.OCCUPIED)
    store.start()
    eventually(lambda: "waiting" in drivers(other) and len(one.vacant(NOW)) == 1)
    for fleet in one, other:
        statuses = {cab["driver"]: cab["status"] for cab in fleet.listing()}
        assert statuses == {"hired": "occupied", "waiting": "vacant"}


@pytest.mark.parametrize(
    "url",
    [
        "http://:sesame@127.0.0.1",
        "redis://:sesame/7@127.0.0.1",
        "redis://:7#sesame@127.0.0.1",
        "redis://127.0.0.1:sesame",
        "redis://127.0.0.1?sesame=1",
    ],
)
def test_an_unreadable_url_is_refused_but_not_quoted(url):
    with pytest.raises(InputError, match="Give the state as redis://") as refusal:
        RedisLog(url, "fleet")
    assert "sesame" not in str(refusal.value)
