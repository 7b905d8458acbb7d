"""The local engine. It finds trips bucket by bucket, so that memory does not follow the input."""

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
from hailmap.trips.devices import without_bad_statuses
from hailmap.trips.engines.partition import (
    BucketStore,
    Part,
    bucket_count,
    evidence_in,
    partition,
    screen,
    temporary_store,
)
from hailmap.trips.extent import Extent, ExtentCounter
from hailmap.trips.from_flag import from_flag
from hailmap.trips.from_orders import from_orders
from hailmap.trips.from_stays import from_stays
from hailmap.trips.gap_checks import without_false_gaps
from hailmap.trips.stretches import Stretches, from_records
from hailmap.trips.tally import ALWAYS, TIME, Tally, Window

A = TypeVar("A")
B = TypeVar("B")
Summarise = Callable[[Stretches, Tally], B]
"""Reduces a bucket to what is wanted of it."""
OVERFULL = 6
"""A bucket this many times the usual size, as with a dominant driver, is taken in time windows."""
THREADS = min(os.cpu_count() or 1, 4)


def extract(rows: pl.DataFrame, extent: Extent, settings: Cleaning, tally: Tally) -> Stretches:
    """Clean and cut the rows of some drivers. Only what begins in the tally's window is kept."""
    evidence = evidence_in(rows)
    rows = rows.with_columns(booked=rows["booked"].fill_null(False) if "booked" in rows else False)
    if evidence == "records":
        found = from_records(clean_trips(rows, extent, settings, tally), extent, settings, tally)
    else:
        fixes = clean_fixes(rows, extent, settings, tally)
        if evidence == "stay":
            found = from_stays(fixes, settings, tally)
        elif evidence == "order" and extent.only_orders:
            found = from_orders(fixes, extent, settings, tally)
        elif evidence == "order":
            found = from_flag(fixes, settings, tally)
        else:
            found = from_flag(without_bad_statuses(fixes, settings, tally), settings, tally)
    return without_false_gaps(found, settings, tally).within(tally.window)


def summarise_bucket(
    store: BucketStore,
    key: str,
    extent: Extent,
    settings: Cleaning,
    summarise: Summarise[B],
    window: Window = ALWAYS,
) -> tuple[list[B], Tally]:
    """Find one bucket's trips and searches, and summarise them. Every engine runs this."""
    found, total = [], Tally()
    for part, frames in _windows(store, key, window, settings.context_s):
        rows = pl.concat(frames, how="diagonal", rechunk=True)
        if part != ALWAYS:
            rows = rows.filter(part.widened(settings.context_s).holds(TIME))
        tally = Tally(window=part)
        found.append(summarise(extract(rows, extent, settings, tally), tally))
        total.add(tally)
    return found, total


def _windows(
    store: BucketStore, key: str, window: Window, context_s: int
) -> Iterator[tuple[Window, Iterable[pl.DataFrame]]]:
    """A bucket's rows: all at once, or if it is overfull by windows, each with its context."""
    if store.rows[key] <= OVERFULL * store.bucket_rows:
        yield window, store.frames(key)
        return
    counts = Counter[int]()
    for frame in store.frames(key):
        counts.update(dict(frame.filter(window.holds(TIME)).group_by(TIME // HOUR_S).len().rows()))
    hours, rows = np.array(sorted(counts.items()), int).reshape(-1, 2).T
    cuts = (HOUR_S * hours[1:][np.diff(np.cumsum(rows) // (2 * store.bucket_rows)) > 0]).tolist()
    parts = list(map(Window, [window.start_s, *cuts], [*cuts, window.stop_s]))
    with temporary_store(store.folder) as inner:
        for frame in store.frames(key):
            frame = frame.sort(TIME)
            time = frame.select(TIME).to_series().to_numpy()
            for number, part in enumerate(parts):
                first, stop = time.searchsorted(part.widened(context_s))
                if stop > first:
                    inner.add([Part.of(str(number), frame[first:stop], packed=False)])
        yield from ((parts[int(name)], inner.frames(name)) for name in inner.rows)


def summarise_store(
    store: BucketStore,
    extent: Extent,
    settings: Cleaning,
    summarise: Summarise[B],
    tally: Tally,
    progress: Progress,
    window: Window = ALWAYS,
) -> Iterator[B]:
    """Yield the summaries of all buckets, which a few threads work on."""
    keys = sorted(store.rows)
    results = _overlapped(
        lambda key: summarise_bucket(store, key, extent, settings, summarise, window), keys, THREADS
    )
    for done, (found, counted) in enumerate(results, 1):
        tally.add(counted)
        yield from found
        progress("Finding trips", done, len(keys))


def summarise_locally(
    inputs: Inputs, settings: Extraction, summarise: Summarise[B], tally: Tally, progress: Progress
) -> Iterator[B]:
    """Read all inputs into a temporary store, then yield the summary of each bucket."""
    with temporary_store(settings.temp_dir) as store:
        counter = read_into(store, inputs, tally, progress)
        if store.rows:
            extent = counter.extent()
            yield from summarise_store(store, extent, settings, summarise, tally, progress)


def read_into(
    store: BucketStore, inputs: Inputs, tally: Tally, progress: Progress
) -> ExtentCounter:
    """Read, screen and partition all rows."""
    counter = ExtentCounter()
    batches = screen(_read_ahead(inputs.batches(progress)), tally, counter)
    store.add(partition(batches, bucket_count(inputs.rows_estimate)))
    return counter


def _read_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Parse the next batch while this one is partitioned."""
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
