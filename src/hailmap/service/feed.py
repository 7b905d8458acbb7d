"""Playing recorded fixes into a service, as a fleet's GPS feed would send them."""

import os
import ssl
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic, sleep
from typing import Any, NamedTuple

import httpx
import polars as pl
from polars import col

from hailmap.errors import InputError
from hailmap.geo.clock import HOUR_S
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.inputs import Inputs, open_inputs
from hailmap.service.security import FLEET_KEY_VARIABLE, KEY_VARIABLE, MAX_BODY_BYTES
from hailmap.settings import Feeding
from hailmap.signatures import on_source_and_url
from hailmap.status import Status
from hailmap.trips.checks import nothing_left
from hailmap.trips.engines.partition import BucketStore, Part, screen, temporary_store
from hailmap.trips.extent import Extent, ExtentCounter
from hailmap.trips.tally import Tally, account

BATCH_FIXES, BATCH_QUERIES = 5000, 500
STEP_S, MAX_RECORDED_STEP_S = 0.5, 60
"""Fixes are sent this often, and more often if a step would span more of the recording."""
MAX_SILENCE_S = 600
"""A longer time without any fix is cut to this."""
MANY_ROWS, SHORT_PERIOD_S = 20_000_000, 300
"""Fixes are sorted an hour at a time, or in such periods if there are more rows than this."""
TIMEOUT_S = 30
STATUS_WORDS = {status.value: status.name.lower() for status in Status}


class Route(NamedTuple):
    """A path of the service, what it takes, and the key that opens it."""

    path: str
    takes: str
    key_name: str
    key_variable: str


FIXES = Route("/v1/fixes", "fixes", "fleet key", FLEET_KEY_VARIABLE)
ADVICE = Route("/v1/recommendations", "queries", "API key", KEY_VARIABLE)


@dataclass
class Played:
    """The account of a feed."""

    tally: Tally
    """The rows that were read, and those that were not sent."""
    sent: int = 0
    requests: int = 0
    asked: int = 0
    """The queries for advice."""
    outcomes: Counter[str] = field(default_factory=Counter)
    """What the service made of the fixes, such as `kept` and `late`."""

    def described(self) -> list[str]:
        """The account in words."""
        counted = " + ".join(f"{n:,} {outcome}" for outcome, n in self.outcomes.most_common() if n)
        sent = f"Sent {self.sent:,} fixes in {self.requests:,} requests."
        lines = [*account(self.tally.summary()), f"{sent} The service counted {counted or 0}."]
        return [*lines, f"Asked for advice {self.asked:,} times."] if self.asked else lines


@on_source_and_url(Feeding)
def feed(source: Input, url: str, *, progress: Progress = silent, **options: Any) -> Played:
    """Send recorded fixes to a service in time order, with the key in `HAILMAP_FLEET_KEY`.

    With `ask`, cabs also ask for advice, with the key in `HAILMAP_API_KEY`.

    Args:
        source: Traces with a status: files, folders, globs or a data frame, in any row order.
        url: The service's root, such as `http://127.0.0.1:8000`.
        progress: Called as the input is read, and after each step of the feed.

    Raises:
        InputError: The input has no fixes with a status, or the service refuses or is away.
        KeyboardInterrupt: Its note is the account so far.
    """
    settings = Feeding.of(options)
    inputs = open_inputs(source, settings)
    _check_has_status(inputs)
    played = Played(Tally(skipped=inputs.skipped, encodings=inputs.encodings))
    with _client() as client, temporary_store(settings.temp_dir) as store:
        _post(client, url, pl.DataFrame(), Played(Tally()))  # A refusal comes before the reading.
        if settings.ask:
            _ask(client, url, pl.DataFrame(), played)
        statuses: dict[str, str] = {}
        extent = _store_by_time(store, inputs, played.tally, progress)
        step_s = min(STEP_S * settings.speed, MAX_RECORDED_STEP_S)
        try:
            for fixes in _paced(_steps(store, extent, played.tally, step_s), settings.speed):
                for batch in fixes.iter_slices(BATCH_FIXES):
                    _post(client, url, batch, played)
                if settings.ask:
                    for batch in _newly_vacant(fixes, statuses).iter_slices(BATCH_QUERIES):
                        _ask(client, url, batch, played)
                progress("Playing", played.sent, played.tally.kept)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("\n".join(played.described()))
            raise
    return played


def _check_has_status(inputs: Inputs) -> None:
    for file in inputs.files:
        if file.layout.evidence not in ("flag", "order"):
            holds = "trips, not fixes" if file.layout.kind == "trips" else "fixes without a status"
            raise InputError(f"{file.name}: holds {holds}. A feed needs fixes with a status.")


def _store_by_time(store: BucketStore, inputs: Inputs, tally: Tally, progress: Progress) -> Extent:
    """Put the possible fixes on disk by period, so that each period can be sorted alone."""
    period_s = HOUR_S if inputs.rows_estimate < MANY_ROWS else SHORT_PERIOD_S
    counter = ExtentCounter()
    for batch in screen(inputs.batches(progress), tally, counter):
        status = col("status")
        if "order" in batch.columns:
            status = pl.when(col("order") == 0).then(Status.VACANT).otherwise(Status.OCCUPIED)
        fixes = batch.select(
            col("driver").cast(pl.String),
            *("lat", "lon", "time", "file", "line"),
            status=status.cast(pl.UInt8),
            period=col("time") // period_s,
        )
        periods = fixes.partition_by("period", as_dict=True, include_key=False)
        store.add(Part.of(str(period), rows, packed=True) for (period,), rows in periods.items())
    if not tally.kept:
        raise nothing_left(inputs.name, tally)
    extent = counter.extent()
    if "order" in tally.evidence and extent.only_orders:
        raise InputError(f"{inputs.name}: shows cabs only on orders. A feed needs vacant cabs too.")
    return extent


def _steps(
    store: BucketStore, extent: Extent, tally: Tally, step_s: float
) -> Iterator[pl.DataFrame]:
    """The stored fixes in time order, as the service takes them, `step_s` seconds at a time."""
    for period in sorted(store.rows, key=int):
        fixes = pl.concat(store.frames(period))
        fixes = tally.reject(fixes, {"stray date": extent.is_stray(col("time"))})
        fixes = fixes.sort("time", maintain_order=True).select(
            *("driver", "lat", "lon", "time"),
            col("status").replace_strict(STATUS_WORDS, return_dtype=pl.String),
            step=col("time") // step_s,
        )
        yield from fixes.partition_by("step", include_key=False)


def _paced(steps: Iterator[pl.DataFrame], speed: float) -> Iterator[pl.DataFrame]:
    """Hold each step back until its last fix is due."""
    due, last_s = monotonic(), None
    for fixes in steps:
        time_s = fixes["time"][-1]
        due += min(time_s - (last_s or time_s), MAX_SILENCE_S) / speed
        sleep(max(due - monotonic(), 0))
        yield fixes
        last_s = time_s


def _client() -> httpx.Client:
    """A client that follows no redirect and uses no proxy, so the key goes only to the URL."""
    return httpx.Client(timeout=TIMEOUT_S, trust_env=False, verify=ssl.create_default_context())


def _headers(key_variable: str) -> dict[bytes, bytes]:
    key = os.environ.get(key_variable, "").strip()
    if not key.isprintable():
        raise InputError(f"{key_variable} holds more than one line. Put only the key in it.")
    headers = {b"Content-Type": b"application/json"}
    if key:
        headers[b"Authorization"] = f"Bearer {key}".encode()
    return headers


def _newly_vacant(fixes: pl.DataFrame, statuses: dict[str, str]) -> pl.DataFrame:
    """A query for each fix at which a cab becomes vacant. Updates each cab's last status."""
    turned = []
    for driver, status in fixes.select("driver", "status").iter_rows():
        turned.append(status == "vacant" and statuses.get(driver) != status)
        statuses[driver] = status
    time = pl.from_epoch("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return fixes.filter(pl.Series(turned)).select("driver", "lat", "lon", time)


def _ask(client: httpx.Client, url: str, queries: pl.DataFrame, played: Played) -> None:
    """Ask for advice as the drivers' phones would, and count the queries."""
    _send(client, url, ADVICE, f'{{"queries":{queries.write_json()}}}'.encode(), played)
    played.asked += queries.height


def _post(client: httpx.Client, url: str, fixes: pl.DataFrame, played: Played) -> None:
    """Send some fixes, in halves if they are too large for one body, and count them."""
    body = f'{{"fixes":{fixes.write_json()}}}'.encode()
    if len(body) > MAX_BODY_BYTES and fixes.height > 1:
        for half in fixes[: fixes.height // 2], fixes[fixes.height // 2 :]:
            _post(client, url, half, played)
        return
    played.outcomes.update(_send(client, url, FIXES, body, played).json())
    played.sent += fixes.height
    played.requests += 1


def _send(
    client: httpx.Client, url: str, route: Route, body: bytes, played: Played
) -> httpx.Response:
    """Post a body, and turn any refusal into a message."""
    headers = _headers(route.key_variable)
    so_far = f" It had taken {played.sent:,} fixes." if played.sent else ""
    try:
        response = client.post(url.rstrip("/") + route.path, content=body, headers=headers)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"{url}: no answer ({error}). Start `hailmap serve`, or give another --url.{so_far}"
        ) from error
    media_type = response.headers.get("Content-Type", "")
    if response.status_code != httpx.codes.OK or media_type != "application/json":
        raise InputError(f"{url}: {_refusal(response, route)}{so_far}")
    return response


def _refusal(response: httpx.Response, route: Route) -> str:
    status = f"{response.status_code} {response.reason_phrase}"
    refused = f"refused the {route.takes} ({status})."
    if response.status_code == httpx.codes.UNAUTHORIZED:
        return f"{refused} Put the service's {route.key_name} in {route.key_variable}."
    is_problem = response.headers.get("Content-Type") == "application/problem+json"
    if is_problem and response.status_code != httpx.codes.NOT_FOUND:
        return f"{refused} {response.json().get('detail', '')}"
    return f"takes no {route.takes} ({status}). Give the root of a hailmap service as --url."
