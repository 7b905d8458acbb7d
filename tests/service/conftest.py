import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Start a real server process. The client carries it as `process`, and its output as `log`."""

    @contextmanager
    def serving(model_file, *options, **environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [
            sys.executable,
            "-m",
            "hailmap",
            "serve",
            model_file,
            "--port",
            str(port),
            *options,
        ]
        log = tmp_path_factory.mktemp("server") / "log"
        with ExitStack() as stack:
            output = stack.enter_context(log.open("w"))
            process = subprocess.Popen(
                command, stdout=output, stderr=output, env=os.environ | environment
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            client = stack.enter_context(
                httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
            )
            client.process, client.log = process, log
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                with suppress(httpx.TransportError):
                    client.get("/readyz").raise_for_status()
                    break
                time.sleep(0.05)
            yield client

    return serving


@pytest.fixture(scope="session")
def server(serving, model_file):
    with serving(model_file) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def scrape():
    """Read a server's metrics, by the name and labels that its text gives them."""

    def scrape(server, **request):
        lines = server.get("/metrics", **request).text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    return scrape
