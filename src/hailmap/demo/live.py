"""The live demo: a service on loopback, with the generated city playing into it."""

import os
from concurrent.futures import CancelledError
from datetime import timedelta
from threading import Event, Thread

import httpx
import polars as pl

from hailmap.demo.city import START
from hailmap.demo.run import Demo
from hailmap.errors import InputError
from hailmap.service.connections import SHUTDOWN_S
from hailmap.service.feed import feed
from hailmap.service.security import FLEET_KEY_VARIABLE, KEY_VARIABLE
from hailmap.service.server import check_free, serve

FIRST_FIX = START + timedelta(hours=8)
"""The morning rush, when most cabs are out."""
HOST = "127.0.0.1"
SPEED = 30
POLL_S = 0.1


def local_url(port: int) -> str:
    return f"http://{HOST}:{port}"


def run_live(demo: Demo, port: int) -> None:
    """Serve the demo's model and feed it, both in this process, until interrupted."""
    # Keys that are meant for a real service would lock the map.
    for name in KEY_VARIABLE, FLEET_KEY_VARIABLE:
        os.environ.pop(name, None)
    check_free(HOST, port)  # Or the feed would play into whatever listens there.
    leaving = Event()
    fixes = demo.fixes.filter(pl.col("time") >= FIRST_FIX)
    feeder = Thread(target=_play, args=(fixes, local_url(port), leaving))
    feeder.start()
    try:
        serve(demo.path, host=HOST, port=port)
    finally:
        leaving.set()
        feeder.join()


def _play(fixes: pl.DataFrame, url: str, leaving: Event) -> None:
    """Wait for the service, and feed it until the fixes end or the service does."""

    def stop_if_leaving(stage: str, done: float, total: float) -> None:
        if leaving.is_set():
            raise CancelledError

    while not _is_ready(url):
        if leaving.wait(POLL_S):
            return
    try:
        feed(fixes, url, speed=SPEED, progress=stop_if_leaving)
    except (CancelledError, InputError):
        # The service closes its port a moment before `serve` returns.
        if not leaving.wait(SHUTDOWN_S):
            raise


def _is_ready(url: str) -> bool:
    try:
        return httpx.get(f"{url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False
