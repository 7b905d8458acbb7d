"""From dealt rows to trips and searches, so that memory follows the bucket and not the input."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import polars as pl

from hailmap.geo.clock import HOUR_S
from hailmap.progress import Progress
from hailmap.reading.inputs import Inputs
from hailmap.settings import Cleaning, Extraction
from hailmap.trips.cleaning import clean_fixes, clean_trips
from hailmap.trips.engines import partition as dealing
from hailmap.trips.engines.partition import (
    BucketStore,
    Part,
    bucket_count,
    dealt,
    evidence_in,
    screened,
    shelf_in,
)
from hailmap.trips.extent import Extent, ExtentCounter
from hailmap.trips.from_orders import from_orders
from hailmap.trips.from_stays import from_stays
from hailmap.trips.stretches import Stretches, from_fixes, from_trips
from hailmap.trips.tally import ALWAYS, TIME, Tally, Window

A = TypeVar("A")
B = TypeVar("B")
Digest = Callable[[Stretches, Tally], B]
"""Reduces a bucket to what is wanted of it."""
OVERFULL = 6
"""A bucket this many times the usual size, as with a dominant driver, is taken in time windows."""
THREADS = min(os.cpu_count() or 1, 4)


def extract(rows: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally) -> Stretches:
    """Clean and cut the rows of some drivers. Only what begins in the tally's window is kept."""
    evidence = evidence_in(rows)
    tally.evidence.add(evidence)
    if evidence == "records":
        found = from_trips(clean_trips(rows, extent, settings, tally), extent, settings)
    else:
        fixes = clean_fixes(rows, extent, settings, tally)
        if evidence == "stay":
            found = from_stays(fixes, settings, tally)
        elif evidence == "order" and extent.only_orders:
            found = from_orders(fixes, extent, settings, tally)
        else:
            found = from_fixes(fixes, settings, tally)
    return found.within(tally.window)


def digest_bucket(
    shelf: BucketStore,
    key: str,
    extent: Extent,
    settings: Cleaning,
    digest: Digest[B],
    window: Window = ALWAYS,
) -> tuple[list[B], Tally]:
    """Every engine runs this on each bucket."""
    found, total = [], Tally()
    for part, frames in _windows(shelf, key, window, settings.context_s):
        rows = pl.concat(frames, rechunk=True)
        if part != ALWAYS:
            rows = rows.filter(part.widened(settings.context_s).holds(TIME))
        tally = Tally(window=part)
        found.append(digest(extract(rows, extent, settings, tally), tally))
        total.add(tally)
    return found, total


def _windows(
    shelf: BucketStore, key: str, window: Window, context_s: int
) -> Iterator[tuple[Window, Iterable[pl.DataFrame]]]:
    if shelf.rows[key] <= OVERFULL * dealing.BUCKET_ROWS:
        yield window, shelf.frames(key)
        return
    counts = Counter[int]()
    for frame in shelf.frames(key):
        counts.update(dict(frame.filter(window.holds(TIME)).group_by(TIME // HOUR_S).len().rows()))
    hours, rows = np.array(sorted(counts.items()), int).reshape(-1, 2).T
    cuts = (HOUR_S * hours[1:][np.diff(np.cumsum(rows) // (2 * dealing.BUCKET_ROWS)) > 0]).tolist()
    parts = list(map(Window, [window.start_s, *cuts], [*cuts, window.stop_s]))
    with shelf_in(shelf.folder) as inner:
        for frame in shelf.frames(key):
            frame = frame.sort(TIME)
            time = frame.select(TIME).to_series().to_numpy()
            for number, part in enumerate(parts):
                first, stop = time.searchsorted(part.widened(context_s))
                if stop > first:
                    inner.add([Part.of(str(number), frame[first:stop], packed=False)])
        yield from ((parts[int(name)], inner.frames(name)) for name in inner.rows)


def digest_shelf(
    shelf: BucketStore,
    extent: Extent,
    settings: Cleaning,
    digest: Digest[B],
    tally: Tally,
    progress: Progress,
    window: Window = ALWAYS,
) -> Iterator[B]:
    keys = sorted(shelf.rows)
    results = _overlapped(
        lambda key: digest_bucket(shelf, key, extent, settings, digest, window), keys, THREADS
    )
    for done, (found, counted) in enumerate(results, 1):
        tally.add(counted)
        yield from found
        progress("Finding trips", done, len(keys))


def digest_locally(
    inputs: Inputs, settings: Extraction, digest: Digest[B], tally: Tally, progress: Progress
) -> Iterator[B]:
    """Read all inputs onto a shelf, then yield the digest of each bucket."""
    census = ExtentCounter()
    with shelf_in(settings.temp_dir) as shelf:
        batches = screened(read_ahead(inputs.batches(progress)), tally, census)
        shelf.add(dealt(batches, bucket_count(inputs.rows_estimate)))
        if shelf.rows:
            yield from digest_shelf(shelf, census.extent(), settings, digest, tally, progress)


def read_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Parse the next batch while this one is dealt."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _overlapped(work: Callable[[A], B], items: Iterable[A], threads: int) -> Iterator[B]:
    """Like `Executor.map`, but no further ahead than its threads, which bounds memory."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[B]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
