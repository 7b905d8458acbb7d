"""Prometheus metrics. Labels are route patterns and statuses, never a driver or a position."""

import os
from dataclasses import dataclass
from time import perf_counter

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
REQUESTS = Histogram(
    "hailmap_request_seconds",
    "The time to answer a request.",
    ["route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5),
)
RELOADS = Counter("hailmap_model_reloads", "Changes of the model file.", ["outcome"])
for _outcome in ("ok", "failed"):
    RELOADS.labels(_outcome)
STALE = Gauge(
    "hailmap_model_stale",
    "1 while the model file is unusable and an older model is served.",
    multiprocess_mode="mostrecent",
)


@dataclass
class RequestTimer:
    """Middleware that records each request's duration under its route and status."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_noting_status)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                REQUESTS.labels(route, status).observe(perf_counter() - start)


def exposition() -> bytes:
    """The metrics as Prometheus text, summed over the workers if there are several."""
    if SHARED_FOLDER not in os.environ:
        return generate_latest(REGISTRY)
    workers = CollectorRegistry()
    MultiProcessCollector(workers)
    return generate_latest(workers)
