import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event
from unittest.mock import ANY

import httpx
import pytest
import shapely

from hailmap.demo.city import CENTRE

CAB = {"lat": CENTRE[0], "lon": CENTRE[1], "time": "2024-05-28T12:30"}
URL = "/v1/recommendations"
KEY = "a key of twenty letters"
ANY_ID = {"advice_id": ANY}


@pytest.mark.parametrize("goal", ["wait", "earnings", "demand"])
def test_library_command_line_and_http_agree(server, model, model_file, run, goal):
    query = CAB | {"driver": "cab07", "goal": goal, "top": 3, "radius_m": 2000}
    options = [
        part for name, value in query.items() for part in (f"--{name.replace('_', '-')}", value)
    ]
    expected = model.recommend(**query).to_dict() | ANY_ID
    assert len(expected["areas"]) == 3
    assert server.get(URL, params=query).json() == expected
    assert json.loads(run("recommend", model_file, *options, "--json").stdout) == expected


def test_requests_that_arrive_together_get_their_own_answers(server, model):
    cabs = [
        CAB | {"lat": CENTRE[0] + n / 2000, "top": 1 + n % 3, "spread": False} for n in range(60)
    ]
    with ThreadPoolExecutor(20) as threads:
        answers = threads.map(lambda cab: server.get(URL, params=cab).json(), cabs)
        assert list(answers) == [model.recommend(**cab).to_dict() | ANY_ID for cab in cabs]


def test_a_batch_notes_a_bad_query_and_answers_the_rest(server, model):
    queries = [CAB, CAB | {"lat": 95}, CAB | {"time": "soon"}]
    good, *bad = server.post(URL, json={"queries": queries, "spread": False}).json()["answers"]
    assert good == model.recommend(**CAB).to_dict() | ANY_ID
    assert [(one["areas"], one["notes"][0][:10]) for one in bad] == [
        ([], "Impossible"),
        ([], "Unreadable"),
    ]


def test_cabs_that_ask_in_turn_are_spread(server):
    def first(driver, time):
        query = CAB | {"driver": driver, "spread": True, "time": time}
        return server.get(URL, params=query).json()["areas"][0]["area"]

    assert len({first("same", "2024-05-29T12:30") for _ in range(20)}) == 1
    assert len({first(f"driver{n}", "2024-05-30T12:30") for n in range(20)}) > 4
    batch = {"queries": [CAB] * 20, "spread": True, "top": 1}
    assert (
        len({one["areas"][0]["area"] for one in server.post(URL, json=batch).json()["answers"]}) > 4
    )


@pytest.mark.parametrize(
    ("request_", "status", "detail"),
    [
        ({"params": CAB | {"lat": CENTRE[1], "lon": CENTRE[0]}}, 422, "swapped"),
        ({"params": CAB | {"top": 101}}, 422, "top"),
        ({"params": CAB | {"radius_m": "nan"}}, 422, "radius_m"),
        ({"params": CAB | {"radius": 5}}, 422, "radius"),
        ({"params": {}}, 422, "lat"),
        ({"url": "/v2"}, 404, "Not Found"),
        ({"method": "PUT"}, 405, "Not Allowed"),
        ({"headers": {"Host": "example.org"}}, 421, "localhost"),
        ({"method": "POST", "json": {"queries": [CAB] * 5001}}, 422, "5000"),
        ({"method": "POST", "json": {"queries": [CAB] * 501, "top": 100}}, 422, "50,000"),
        ({"method": "POST", "content": b" " * (2**20 + 1)}, 413, "bytes"),
    ],
)
def test_errors_are_problem_details(server, request_, status, detail):
    response = server.request(**{"method": "GET", "url": URL} | request_)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    assert detail in response.json()["detail"]


def test_layers_are_geojson(server, model):
    features = server.get("/v1/layers/wait", params={"hour": 12}).json()["features"]
    first = model.recommend(**CAB).areas[0]
    (outline,) = (
        shapely.geometry.shape(f["geometry"])
        for f in features
        if f["properties"]["area"] == first.area
    )
    assert outline.exterior.is_ccw
    assert outline.contains(shapely.Point(first.points[0].lon, first.points[0].lat))


def test_no_driver_or_position_reaches_logs_metrics_or_facts(server):
    for more in ({}, {"time": "cab07"}, {"spread": True}):
        server.get(URL, params=CAB | {"driver": "cab07", "lat": -24.00123} | more)
    server.get("/cab07/-24.00123")
    told = server.log.read_text() + "".join(
        server.get(url).text for url in ("/metrics", "/v1/model", "/v1/map")
    )
    assert f'route="{URL}",status="200"' in told
    assert "cab07" not in told
    assert "-24.00123" not in server.log.read_text() + server.get("/metrics").text


def test_cors_is_off_and_the_docs_are_local(server):
    assert (
        "access-control-allow-origin"
        not in server.get("/v1/model", headers={"Origin": "http://a.example"}).headers
    )
    assert "//" not in server.get("/docs").text


def test_another_address_needs_a_key(run_process, model_file):
    refused = run_process("serve", model_file, "--host", "0.0.0.0")
    assert refused.returncode == 2
    assert "HAILMAP_API_KEY" in refused.stderr


def test_a_key_guards_all_data(serving, model_file):
    with serving(model_file, "--cors", "http://a.example", HAILMAP_API_KEY=KEY) as server:
        for url in (URL, "/v1/map", "/v1/model", "/v1/layers/wait", "/metrics", "/%761/model"):
            assert server.get(url, headers={"Authorization": "Bearer wrong"}).status_code == 401
        allowed = server.get(
            URL,
            params=CAB,
            headers={"Authorization": f"Bearer {KEY}", "Origin": "http://a.example"},
        )
        assert server.post(URL, json={"queries": [CAB]}).status_code == 401
        assert [server.get(url).status_code for url in ("/", "/healthz", "/readyz")] == [200] * 3
        paths = server.get("/openapi.json").json()["paths"]
        for path in ("/v1/fixes", "/v1/fixes/traccar", "/v1/fleet"):
            ((method, operation),) = paths.pop(path).items()
            closed = server.request(method, path, headers={"Authorization": f"Bearer {KEY}"})
            assert closed.status_code == 403
            assert "403" in operation["responses"]
            assert "HAILMAP_FLEET_KEY" in closed.json()["detail"]
        assert all(
            operation.get("security") == ([{"key": []}] if path.startswith("/v1/") else None)
            for path, operations in paths.items()
            for operation in operations.values()
        )
        assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (
            200,
            "http://a.example",
        )


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_workers_follow_the_file_without_losing_a_request(serving, model, tmp_path):
    path, done = tmp_path / "live.hailmap", Event()
    model.save(path)
    with serving(path, "--workers", "2") as server, ThreadPoolExecutor(2) as threads:

        def load():
            with httpx.Client(base_url=server.base_url, trust_env=False) as client:
                return [client.get(URL, params=CAB).status_code for _ in iter(done.is_set, True)]

        loads = [threads.submit(load) for _ in range(2)]
        try:
            for edition in range(3):
                replace(model, facts=model.facts | {"edition": edition}).save(path)
                eventually(lambda n=edition: server.get("/v1/model").json().get("edition") == n)
            path.write_bytes(b"damaged")
            eventually(lambda: server.get("/readyz").json() == {"status": "stale"})
        finally:
            done.set()
        statuses = [status for future in loads for status in future.result()]
        assert set(statuses) == {200}
        assert (
            f'_count{{route="{URL}",status="200"}} {len(statuses)}.0' in server.get("/metrics").text
        )
        assert "Still serving the previous model" in server.log.read_text()
        server.process.terminate()
        assert server.process.wait(20) == 0
    assert "Traceback" not in server.log.read_text()


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.base_url}/openapi.json",
    ]
    conforming = ("status_code", "content_type", "response_schema")
    checks = ",".join(["not_a_server_error", *(f"{part}_conformance" for part in conforming)])
    options = [
        "--checks",
        checks,
        "--max-examples",
        "25",
        "--seed",
        "0",
        "--phases",
        "examples,coverage,fuzzing",
    ]
    found = subprocess.run(
        [*command, *options], capture_output=True, text=True, cwd=tmp_path, check=False
    )
    assert found.returncode == 0, found.stdout


def test_no_option_is_silently_ignored(server):
    assert server.post("/v1/recommendations?top=1", json={"queries": []}).status_code == 422
    assert server.get("/v1/layers/wait?hours=3").status_code == 422


def test_a_missing_position_spoils_only_its_own_answer(server):
    queries = [{"lat": None, "lon": None}, {"lat": -24, "lon": 143.9}]
    answers = server.post("/v1/recommendations", json={"queries": queries}).json()["answers"]
    assert [len(answer["areas"]) for answer in answers] == [0, 5]


def test_an_offsets_plus_need_not_be_escaped(server):
    path = "/v1/recommendations?lat=-24&lon=143.9&spread=false&time=2024-05-28"
    assert (
        server.get(f"{path}T15:30:00+08:00").json() == server.get(f"{path} 17:30").json() | ANY_ID
    )


def test_a_port_that_is_taken_is_named(server, run_process, model_file):
    refused = run_process("serve", model_file, "--port", server.base_url.port)
    assert (refused.returncode, "another --port" in refused.stderr) == (2, True)


def test_a_blank_parameter_is_not_given(server, model):
    answer = server.get(
        URL, params=CAB | {"driver": "", "goal": "", "top": "", "spread": False}
    ).json()
    assert answer == model.recommend(**CAB).to_dict() | ANY_ID


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.2", "[::1]:8000"])
def test_every_loopback_name_is_accepted(server, host):
    assert server.get("/v1/model", headers={"Host": host}).status_code == 200


def test_the_maps_data_is_compressed_for_clients_that_ask(server):
    packed = server.get("/v1/map", headers={"Accept-Encoding": "gzip"})
    plain = server.get("/v1/map", headers={"Accept-Encoding": "identity"})
    assert packed.json() == plain.json()
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded / 2


def test_serve_and_recommend_leave_out_no_pickup_zones(serving, model, model_file, run, tmp_path):
    best, second = model.recommend(**CAB).areas[:2]
    zones, config = tmp_path / "closed.geojson", tmp_path / "city.toml"
    zones.write_text(shapely.to_geojson(shapely.Point(best.lon, best.lat).buffer(0.0005)))
    config.write_text('no_pickup = "closed.geojson"')
    with serving(model_file, "--no-pickup", zones) as server:
        answer = server.get(URL, params=CAB).json() | ANY_ID
    advised = [area["area"] for area in answer["areas"]]
    assert best.area not in advised
    # The search stops once little is left to gain, so it may name another that is as good.
    assert answer["areas"][0]["score"] == pytest.approx(second.score, rel=0.05)
    cab = [f"--{name}={value}" for name, value in CAB.items()]
    for option in (["--no-pickup", zones], ["--config", config]):
        assert json.loads(run("recommend", model_file, *cab, *option, "--json").stdout) == answer
