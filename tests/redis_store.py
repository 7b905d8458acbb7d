"""A real redis-server on a free loopback port, which tests can stop and start."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
import redis

from hailmap.fleet.redis_log import client_for

PASSWORD = "open-sesame-7"


def eventually(condition, seconds=30):
    """Wait for something that another process or thread brings about."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.02)


class Store:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder = folder
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.client = client_for(self.url)

    def start(self):
        """Start it empty."""
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        command = ["redis-server", *options, "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()


@contextmanager
def running_store(folder):
    if not shutil.which("redis-server"):
        pytest.skip("no redis-server on PATH")
    store = Store(folder)
    store.start()
    try:
        yield store
    finally:
        store.client.close()
        store.kill()
