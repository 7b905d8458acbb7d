"""Prometheus metrics. Labels are route patterns and statuses, never a driver or a position."""

import os
from functools import cache
from typing import Any

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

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


@cache
def requests(route: str, status: int) -> Any:
    return REQUESTS.labels(route, status)


def exposition() -> bytes:
    if SHARED_FOLDER not in os.environ:
        return generate_latest(REGISTRY)
    workers = CollectorRegistry()
    MultiProcessCollector(workers)
    return generate_latest(workers)
