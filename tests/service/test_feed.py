import socket
import time
from datetime import UTC, datetime

import pytest

from hailmap.demo.city import CENTRE

HERE = {"lat": CENTRE[0], "lon": CENTRE[1]}
KEY, FLEET_KEY = "the key that drivers hold", "the key that the fleet holds"
FLEET_ROUTES = [("POST", "/v1/fixes"), ("POST", "/v1/fixes/traccar"), ("GET", "/v1/fleet")]
NOW = int(time.time())


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def fix(driver, seconds=NOW, **fields):
    return {"driver": driver, **HERE, "time": seconds, "occupied": False} | fields


def send(server, *fixes):
    return server.post("/v1/fixes", json={"fixes": fixes}).json()


def cabs_of(server):
    return {cab["driver"]: cab for cab in server.get("/v1/fleet").json()["cabs"]}


def from_traccar(device, attributes, valid=True):
    stamp = datetime.fromtimestamp(NOW, UTC).isoformat(timespec="milliseconds")
    return {
        "position": {
            "id": 0,
            "attributes": {"distance": 12.5, "motion": True} | attributes,
            "deviceId": 7,
            "protocol": "osmand",
            **dict.fromkeys(("serverTime", "deviceTime", "fixTime"), stamp),
            "valid": valid,
            "latitude": CENTRE[0],
            "longitude": CENTRE[1],
            "speed": 11.0,
            "address": None,
            "network": None,
        },
        "device": {"id": 7, "attributes": {}, "name": "A cab", "uniqueId": device},
    }


@pytest.fixture(scope="module")
def fed(serving, model_file):
    """A server with both keys, and a client that holds the fleet's."""
    keys = {"HAILMAP_API_KEY": KEY, "HAILMAP_FLEET_KEY": FLEET_KEY}
    with serving(model_file, "--traccar-status", "meter", **keys) as server:
        server.headers.update(bearer(FLEET_KEY))
        yield server


def test_bad_fixes_are_counted_and_the_rest_are_kept(fed):
    bad = [fix("b", lat=95), fix("b", lat=[]), fix("b", "soon"), fix({}), fix("b", status=7), 5]
    outcomes = send(fed, fix("a"), *bad, fix(12, status="booked"))
    assert (outcomes["kept"], sum(outcomes.values())) == (2, 8)
    cabs = cabs_of(fed)
    assert cabs["a"] == {"driver": "a", **HERE, "time": NOW, "status": "vacant", "target": None}
    assert cabs["12"]["status"] == "booked"
    assert "b" not in cabs
    assert sum(send(fed).values()) == 0


def test_traccars_positions_are_taken_as_it_sends_them(fed):
    messages = [
        from_traccar("t-flag", {"meter": True}),
        from_traccar("t-number", {"meter": 0.0}),
        from_traccar("t-word", {"meter": "booked"}),
        from_traccar("t-no-status", {"occupied": True}),
        from_traccar("t-no-signal", {"meter": True}, valid=False),
    ]
    assert {fed.post("/v1/fixes/traccar", json=one).status_code for one in messages} == {204}
    statuses = {name: cab["status"] for name, cab in cabs_of(fed).items() if name[:2] == "t-"}
    assert statuses == {"t-flag": "occupied", "t-number": "vacant", "t-word": "booked"}


def test_each_key_opens_only_its_own_routes(fed):
    for method, url in FLEET_ROUTES:
        for key in (KEY, "wrong"):
            assert fed.request(method, url, headers=bearer(key)).status_code == 401
    assert fed.get("/v1/model").status_code == 401
    assert fed.get("/v1/model", headers=bearer(KEY)).status_code == 200
    listing = fed.get("/openapi.json").json()["paths"]["/v1/fleet"]["get"]
    assert listing["security"] == [{"fleet_key": []}]
    assert set(listing["responses"]) == {"200", "401"}


@pytest.mark.parametrize("url", ["/v1/fixes", "/v1/recommendations"])
def test_a_key_is_checked_before_the_body_arrives(fed, url):
    with socket.create_connection(("127.0.0.1", fed.base_url.port), timeout=5) as connection:
        connection.sendall(f"POST {url} HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize("fleet_key", [KEY, "short"])
def test_a_weak_fleet_key_is_refused(run, model_file, fleet_key):
    refused = run("serve", model_file, "--api-key", KEY, "--fleet-key", fleet_key)
    assert (refused.returncode, "HAILMAP_FLEET_KEY" in refused.stderr) == (2, True)


def test_metrics_follow_the_feed_and_the_promises(fed, scrape, model):
    before = scrape(fed, headers=bearer(KEY))
    send(fed, fix("m", NOW))
    query = HERE | {"driver": "m", "time": datetime.fromtimestamp(NOW, UTC).isoformat()}
    advice = fed.get("/v1/recommendations", params=query, headers=bearer(KEY)).json()["areas"][0]
    assert cabs_of(fed)["m"]["target"] == pytest.approx(advice["route"][-1], abs=1e-5)
    for seconds in range(10, 160, 10):
        last = {"lat": CENTRE[0] + seconds / 10_000, "occupied": seconds >= 60}
        send(fed, fix("m", NOW + seconds, **last))
    after = scrape(fed, headers=bearer(KEY))
    rise = {name: value - before.get(name, 0) for name, value in after.items()}

    assert rise['hailmap_fixes_total{outcome="kept"}'] == 16
    occupied = sum(cab["status"] == "occupied" for cab in cabs_of(fed).values())
    assert after['hailmap_cabs{status="occupied"}'] == occupied > 0
    assert rise["hailmap_advised_fares_total"] == 1
    promised_s = advice["wait_min"] * 60
    assert rise["hailmap_promised_wait_seconds_total"] == pytest.approx(promised_s, abs=1)
    assert 50 <= rise["hailmap_real_wait_seconds_total"] <= 60
    assert NOW - 30 <= time.time() - after["hailmap_feed_lag_seconds"] <= NOW + 180
    assert 0 < after["hailmap_feed_idle_seconds"] < 30
    age_s = time.time() - datetime.fromisoformat(model.facts["last_pickup"]).timestamp()
    assert after["hailmap_model_age_seconds"] == pytest.approx(age_s, abs=30)
    assert fed.get("/v1/model", headers=bearer(KEY)).json()["age_s"] == pytest.approx(age_s, abs=30)


def test_workers_report_the_same_fleet_without_adding_it_up(serving, model_file, scrape):
    with serving(model_file, "--workers", "2") as server:
        server.headers["Connection"] = "close"  # So that either worker may answer.
        for number in range(10):
            assert send(server, fix(f"w{number}")) == {"kept": 1}
        for _ in range(10):
            measured = scrape(server)
            assert measured['hailmap_fixes_total{outcome="kept"}'] == 10
            assert measured['hailmap_cabs{status="vacant"}'] == 10
            assert 0 < measured["hailmap_feed_idle_seconds"] < 60


def test_the_examples_of_fixes_in_the_docs_are_kept(serving, model_file):
    """On a new server, since the examples follow the wall's clock and `fed` stays at NOW."""
    with serving(model_file, "--traccar-status", "meter") as server:
        paths = server.get("/openapi.json").json()["paths"]
        batch, forwarded = (
            paths[url]["post"]["requestBody"]["content"]["application/json"]["example"]
            for url in ("/v1/fixes", "/v1/fixes/traccar")
        )
        assert server.post("/v1/fixes", json=batch).json() == {"kept": 1}
        forwarded["device"]["uniqueId"] = "another example"
        server.post("/v1/fixes/traccar", json=forwarded)
        assert {"example", "another example"} <= cabs_of(server).keys()
