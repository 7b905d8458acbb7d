"""Prometheus metrics. Labels are route patterns and statuses, never a driver or a position."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hailmap.fleet.state import FleetState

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
FIXES = Counter("hailmap_fixes", "The fixes received, by outcome.", ["outcome"])
FIXES.labels("kept")
LOGGED = Counter("hailmap_logged_answers", "The answers for the log, by outcome.", ["outcome"])
for _outcome in ("ok", "failed"):
    LOGGED.labels(_outcome)
LAST_BATCH_NAME = "hailmap_feed_last_batch_timestamp_seconds"
LAST_BATCH = Gauge(
    LAST_BATCH_NAME, "When fixes last arrived here. 0 before the first.", multiprocess_mode="max"
)


@dataclass
class RequestTimer:
    """Middleware that records each request's duration under its route and status."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_noting_status)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                REQUESTS.labels(route, status).observe(time.perf_counter() - start)


def count_fixes(outcomes: Mapping[str, int]) -> None:
    """Record that a batch of fixes has arrived, and what became of them."""
    LAST_BATCH.set_to_current_time()
    for outcome, count in outcomes.items():
        FIXES.labels(outcome).inc(count)


def fleet_metrics(fleet: FleetState) -> list[Metric]:
    """Read the fleet's figures. Every worker holds the whole state, so they are not summed."""
    with fleet.lock:
        statuses = fleet.status_counts()
        promises, last_fix_s = fleet.promises, fleet.last_fix_s
    cabs = GaugeMetricFamily("hailmap_cabs", "The cabs that are not silent.", labels=["status"])
    for status, count in statuses.items():
        cabs.add_metric([status.name.lower()], count)
    fares = "Advised cabs whose fare the feed showed"
    found: list[Metric] = [
        cabs,
        CounterMetricFamily("hailmap_advised_fares", f"{fares}.", promises.count),
        CounterMetricFamily(
            "hailmap_promised_wait_seconds",
            f"{fares}: the waits they were promised.",
            promises.promised_min * 60,
        ),
        CounterMetricFamily(
            "hailmap_real_wait_seconds", f"{fares}: their real waits.", promises.waited_min * 60
        ),
    ]
    if last_fix_s is not None:
        about = "How far the times in the latest fixes are behind this machine's clock."
        found.append(GaugeMetricFamily("hailmap_feed_lag_seconds", about, time.time() - last_fix_s))
    return found


@dataclass
class Snapshot:
    """All metrics at one moment. Those that workers count are summed over them."""

    of_fleet: list[Metric]
    model_age_s: float

    def collect(self) -> Iterator[Metric]:
        """List the metrics, as Prometheus's client asks a collector to."""
        counted = REGISTRY
        if SHARED_FOLDER in os.environ:
            counted = CollectorRegistry()
            MultiProcessCollector(counted)
        yield from counted.collect()
        yield from self.of_fleet
        about = "The time since the last pick-up that the model learned from."
        yield GaugeMetricFamily("hailmap_model_age_seconds", about, self.model_age_s)
        if last_batch_s := counted.get_sample_value(LAST_BATCH_NAME):
            about = "The time since fixes last arrived here."
            yield GaugeMetricFamily("hailmap_feed_idle_seconds", about, time.time() - last_batch_s)

    def text(self) -> bytes:
        """The metrics in Prometheus's text format."""
        return generate_latest(self)
