import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Start a real server process. The client carries it as `process`, and its output as `log`.

    `before` is code that the process runs first.
    """

    @contextmanager
    def serving(model_file, *options, before="", **environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        code = f"{before}\nfrom hailmap.cli.app import main; main()"
        start = ["-c", code] if before else ["-m", "hailmap"]
        command = [sys.executable, *start, "serve", model_file, "--port", str(port), *options]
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


@pytest.fixture
def new_page(browser):
    """Open a page, with Playwright's options for a context. A phone is the default size.

    A fault in its script, or a request to another host, fails the test.
    """
    faults = []

    def check_host(request):
        if not request.url.startswith(("http://127.0.0.1", "file:", "data:")):
            faults.append(request.url)

    with ExitStack() as stack:

        def new_page(width=390, height=844, **options):
            context = browser.new_context(viewport={"width": width, "height": height}, **options)
            page = stack.enter_context(context).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("request", check_host)
            return page

        yield new_page
    assert faults == []


@pytest.fixture(scope="session")
def serious_violations():
    """List what axe finds serious or critical in a page, as rules with their elements."""
    from axe_playwright_python.sync_playwright import Axe

    def serious_violations(page):
        return [
            (violation["id"], [node["html"] for node in violation["nodes"]])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
        ]

    return serious_violations


@pytest.fixture(scope="session")
def scrape():
    """Read a server's metrics, by the name and labels that its text gives them."""

    def scrape(server, **request):
        lines = server.get("/metrics", **request).text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    return scrape
