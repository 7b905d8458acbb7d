"""A real server on a free loopback port, for the benchmarks that need one."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from uuid import uuid4


class Server(NamedTuple):
    port: int
    pid: int
    log: Path


@contextmanager
def local_server(
    model: str | Path, workers: int = 1, state: str | None = None, script: Path | None = None
) -> Iterator[Server]:
    """Serve a model with no key. In a shared store, the run has a state name of its own.

    A `script` stands in for hailmap's command line.
    """
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    program = [script] if script else ["-m", "hailmap"]
    command = [sys.executable, *program, "serve", model, "--port", str(port)]
    command += ["--workers", str(workers), "--state-name", f"benchmark-{uuid4().hex}"]
    environment = {name: text for name, text in os.environ.items() if "HAILMAP_" not in name}
    environment["HAILMAP_STATE"] = state or ""
    with (
        NamedTemporaryFile() as log,
        subprocess.Popen(command, stderr=log, env=environment) as server,
    ):
        try:
            wait_for_workers(server, Path(log.name), workers)
            yield Server(port, server.pid, Path(log.name))
        finally:
            server.terminate()


def wait_for_workers(server: subprocess.Popen, log: Path, workers: int) -> None:
    while log.read_text().count("startup complete") < workers:
        if server.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.1)
    time.sleep(0.2)  # A single worker listens just after it says so.
