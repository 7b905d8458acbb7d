import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from threading import Event

import httpx
import pytest
from redis_store import PASSWORD, eventually, running_store

from hailmap.demo.city import CENTRE

NOON = "2024-05-28T12:31"
CAB = {"lat": CENTRE[0], "lon": CENTRE[1], "time": NOON}
ANY_WORKER = {"Connection": "close"}


@pytest.fixture
def store(tmp_path):
    with running_store(tmp_path) as store:
        yield store


def ask(server, driver=None):
    cab = CAB | {"driver": driver, "top": 1}
    answer = server.get("/v1/recommendations", params=cab, headers=ANY_WORKER)
    return answer.raise_for_status().json()["areas"][0]["area"]


def areas_of_one_process(model, cabs):
    return [model.recommend(**CAB, top=1).areas[0].area for _ in range(cabs)]


def listed(server):
    cabs = server.get("/v1/fleet", headers=ANY_WORKER).raise_for_status().json()["cabs"]
    return {cab["driver"] for cab in cabs}


def status(server):
    return server.get("/readyz").raise_for_status().json()["status"]


def workers(server):
    return [int(pid) for pid in re.findall(r"server process \[(\d+)", server.log.read_text())]


def wait_for_workers(server, started):
    eventually(lambda: server.log.read_text().count("startup complete") == started, 120)


@contextmanager
def under_load(*servers, may_die=()):
    """Send a fix and a query for one new cab after another. Yields the cabs that were accepted."""
    accepted, stop = [], Event()

    def send(server):
        for number in count():
            driver = f"{server.base_url.port}-{number}"
            with suppress(*[httpx.TransportError] if server in may_die else []):
                fixes = {"fixes": [CAB | {"driver": driver, "occupied": False}]}
                server.post("/v1/fixes", json=fixes, headers=ANY_WORKER).raise_for_status()
                accepted.append(driver)
                ask(server, driver)
            if stop.wait(0.02):
                return

    def wait_for_more():
        enough = len(accepted) + 20
        eventually(lambda: len(accepted) >= enough or any(one.done() for one in senders))

    with ThreadPoolExecutor() as threads:
        senders = [threads.submit(send, server) for server in servers]
        try:
            wait_for_more()
            yield accepted, wait_for_more
            wait_for_more()
        finally:
            stop.set()
    for sender in senders:
        sender.result()


def test_three_workers_advise_as_one_and_outlive_a_kill(serving, model, model_file, tmp_path):
    with serving(model_file, "--workers", "3", TMPDIR=str(tmp_path)) as server:
        wait_for_workers(server, 3)
        (folder,) = tmp_path.glob("hailmap-*")
        assert folder.stat().st_mode & 0o777 == 0o700
        expected = areas_of_one_process(model, 200)
        assert [ask(server) for _ in range(200)] == expected
        assert len(set(expected)) > 20

        survivors = workers(server)[1:]
        with under_load(server, may_die=[server]) as (accepted, _):
            os.kill(workers(server)[0], signal.SIGKILL)
        wait_for_workers(server, 4)
        for pid in survivors:  # Only the new worker is left to answer.
            os.kill(pid, signal.SIGKILL)
        assert listed(server) >= set(accepted)
    assert not folder.exists()


def test_two_servers_share_a_store_and_outlive_kills(serving, model, model_file, store):
    with (
        serving(model_file, "--state", store.url) as one,
        serving(model_file, HAILMAP_STATE=store.url) as other,
    ):
        in_turn = [ask(server) for server in [one, other] * 100]
        assert in_turn == areas_of_one_process(model, 200)

        with under_load(one, other) as (accepted, wait_for_more):
            store.kill()
            wait_for_more()
            eventually(lambda: status(one) == status(other) == "unshared")
            assert "hailmap_state_unshared 1.0" in one.get("/metrics").text
            store.start()
            eventually(lambda: status(one) == status(other) == "ok")
        eventually(lambda: listed(one) == listed(other) == set(accepted))
        assert "hailmap_state_unshared 0.0" in one.get("/metrics").text

        with under_load(one, other, may_die=[other]) as (more, _):
            other.process.kill()
        assert listed(one) >= {*accepted, *more}
        assert status(one) == "ok"
        said = one.log.read_text() + one.get("/v1/model").text + one.get("/metrics").text
        assert "Answering from memory" in said
        assert PASSWORD not in said
