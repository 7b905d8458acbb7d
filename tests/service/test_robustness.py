import gc
import json
import socket
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import Thread
from unittest.mock import ANY

import httpx
import pytest
import uvicorn

from hailmap.demo.city import CENTRE
from hailmap.service import app, reload
from hailmap.settings import Asking, Serving

URL = "/v1/recommendations"
HERE = {"lat": CENTRE[0], "lon": CENTRE[1]}
POST = f"POST {URL} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


def connect(stack, server, sent):
    """Open a connection that sends some text, and then neither sends nor reads."""
    connection = stack.enter_context(socket.socket())
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.settimeout(40)
    connection.connect(("127.0.0.1", server.base_url.port))
    connection.sendall(sent.encode())
    return connection


def test_stalled_connections_are_closed_and_do_not_spoil_a_shutdown(serving, model_file):
    stalls = ["", POST, POST + "Content-Length: 99\r\n\r\n{"]
    large = json.dumps({"queries": [HERE] * 600, "top": 20, "goal": "demand"})
    unread = POST + f"Content-Length: {len(large)}\r\n\r\n{large}"
    impatient = "from hailmap.service import connections as c; c.STALL_S = c.SHUTDOWN_S = 2"
    with serving(model_file, before=impatient) as server, ExitStack() as stack:
        for connection in [connect(stack, server, sent) for sent in stalls]:
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        assert connect(stack, server, unread).recv(12) == b"HTTP/1.1 200"
        for sent in stalls:
            connect(stack, server, sent)
        server.process.terminate()
        server.process.wait(40)
    log = server.log.read_text()
    assert "Application shutdown complete" in log
    assert "Traceback" not in log
    assert "ERROR" not in log


def test_a_large_batch_alone_gets_the_librarys_advice(serving, model_file, model):
    queries = [
        HERE | {"driver": f"d{n}", "time": f"2024-05-28T12:3{int(n % 9 == 0)}"} for n in range(320)
    ]
    queries[7]["lat"] = 95
    with serving(model_file) as server:
        answers = server.post(URL, json={"queries": queries, "top": 1}).json()["answers"]
    expected = model.advise([model.query(**one) for one in queries], Asking(top=1), model.fleet)
    assert answers == [advice.to_dict() | {"advice_id": ANY} for advice in expected]


def test_single_queries_are_answered_while_a_large_batch_is_planned(server):
    cab = HERE | {"time": "2024-06-04T12:30", "top": 1}
    batch = {"queries": [HERE | {"time": cab["time"]}] * 2000, "top": 1}
    with httpx.Client(base_url=server.base_url, trust_env=False, timeout=60) as other:
        with ThreadPoolExecutor(1) as thread:
            large = thread.submit(other.post, URL, json=batch)
            singles = [server.get(URL, params=cab).json() for _ in iter(large.done, True)]
        assert len(large.result().json()["answers"]) == 2000
    assert len(singles) > 50
    assert all(len(advice["areas"]) == 1 for advice in singles)


def test_a_replaced_model_is_freed_without_the_garbage_collector(model, tmp_path, monkeypatch):
    path, parts, real_load = tmp_path / "live.hailmap", [], reload.load

    def noting_load(path):
        loaded = real_load(path)
        parts.append([weakref.ref(part) for part in (loaded, loaded.areas, loaded.waits.demand)])
        return loaded

    model.save(path)
    reload.ServedModel(path, Serving())  # Loading the compiled planner leaves cycles behind, once.
    monkeypatch.setattr(reload, "load", noting_load)
    server = uvicorn.Server(
        uvicorn.Config(app.create_app(path, Serving()), ws="none", log_config=None)
    )
    with ExitStack() as stack:
        listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = f"http://127.0.0.1:{listening.getsockname()[1]}"
        thread = Thread(target=server.run, args=[[listening]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        client = stack.enter_context(httpx.Client(base_url=address, trust_env=False))
        gc.disable()
        stack.callback(gc.enable)
        for url in ("/v1/map", "/v1/layers/wait", "/openapi.json", "/metrics"):
            client.get(url).raise_for_status()
        for goal in ("wait", "demand"):
            client.post(URL, json={"queries": [HERE], "goal": goal}).raise_for_status()
            client.get(URL, params=HERE | {"goal": goal}).raise_for_status()
        replace(model, facts=model.facts | {"edition": 2}).save(path)
        assert any("edition" in client.get("/v1/model").json() for _ in range(20_000))
        client.get(URL, params=HERE).raise_for_status()
        assert [part() is None for part in parts[0]] == [True] * 3


@pytest.mark.parametrize("method", ["get", "post"])
def test_the_example_in_the_docs_gets_advice(server, method):
    operation = server.get("/openapi.json").json()["paths"][URL][method]
    if method == "get":
        example = {
            one["name"]: one["example"] for one in operation["parameters"] if one["required"]
        }
        advice = server.get(URL, params=example).json()
    else:
        example = operation["requestBody"]["content"]["application/json"]["example"]
        (advice,) = server.post(URL, json=example).json()["answers"]
    assert len(advice["areas"]) >= 3


def test_every_field_in_the_docs_is_described(server):
    document = server.get("/openapi.json").json()
    fields = [
        (f"{owner}.{name}", field)
        for owner, schema in document["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
    ]
    fields += [
        (parameter["name"], parameter)
        for operations in document["paths"].values()
        for operation in operations.values()
        for parameter in operation.get("parameters", [])
    ]
    assert {"Area.wait_min", "Cab.target", "Fix.time", "day"} <= dict(fields).keys()
    assert [name for name, field in fields if not field.get("description")] == []
