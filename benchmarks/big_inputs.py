"""Large inputs for timing. They are generated or repeated, and say nothing about quality.

Usage: python benchmarks/big_inputs.py didi FOLDER DAYS [DRIVERS]
       python benchmarks/big_inputs.py repeat TRACES FILE.csv TIMES
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading

DRIVERS, TRIPS_A_DAY, FIXES, STEP_S = 50_000, 4, 167, 3
"""Thirty days make 6 million trips and a billion fixes."""
SIDE = 0.41
"""In degrees. The city has about 20,000 areas."""
START_S = 1_477_929_600
WEEK_S = 7 * 86_400


def hex_ids(rng: np.random.Generator, count: int) -> pa.Array:
    return pa.array([rng.bytes(16).hex() for _ in range(count)])


def didi_day(folder: Path, count: int, day: int) -> None:
    """Each driver works one spell of trips, which turn a corner and often start at a door."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(day + 1)
    drivers, doors = hex_ids(fixed, count), fixed.beta(1.3, 1.3, (60_000, 2)) * SIDE
    doors = doors[np.lexsort((doors[:, 1], doors[:, 0] // 0.01))]
    strip = doors[:, 0] // 0.01 + doors[:, 1] / SIDE
    at = doors[rng.integers(len(doors), size=count)]
    time = START_S + day * 86_400 + rng.integers(79_000, size=count)
    along = np.clip(2 * np.linspace(0, 1, FIXES)[:, None] - [0, 1], 0, 1)
    writer = None
    for _ in range(TRIPS_A_DAY):
        near = strip.searchsorted(at[:, 0] // 0.01 + at[:, 1] / SIDE) + rng.integers(-20, 20, count)
        start = doors[near.clip(0, len(doors) - 1)] + rng.normal(0, 0.0001, (count, 2))
        at, orders = (
            (start + rng.normal(0, 0.016, (count, 2))).clip(0, SIDE),
            hex_ids(rng, count),
        )
        for cabs in np.array_split(np.argsort(time).astype(np.int32), 10):
            track = start[cabs, None] + (at - start)[cabs, None] * along
            owner = np.repeat(np.arange(len(cabs), dtype=np.int32), FIXES)
            table = pa.table(
                {
                    "driver_id": pa.DictionaryArray.from_arrays(owner, drivers.take(cabs)),
                    "order_id": pa.DictionaryArray.from_arrays(owner, orders.take(cabs)),
                    "timestamp": (time[cabs, None] + STEP_S * np.arange(FIXES)).ravel(),
                    "lon": (103.86 + track[..., 1].ravel()).round(5),
                    "lat": (30.46 + track[..., 0].ravel()).round(5),
                }
            )
            path = folder / f"gps_{day:02}.parquet"
            writer = writer or pq.ParquetWriter(path, table.schema, store_schema=False)
            writer.write_table(table)
        time += FIXES * STEP_S + 60 + rng.exponential(500, count).astype(int).clip(0, 1500)
    writer.close()


def didi(folder: str, days: str, drivers: str | int = DRIVERS) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(partial(didi_day, Path(folder), int(drivers)), range(int(days))))


def repeat(traces: str, path: str, times: str) -> None:
    """One CSV in time order. Each copy follows the last by whole weeks; the last may be partial."""
    fixes = pl.concat(open_inputs(traces, Reading()).batches()).sort("time")
    fixes = fixes.select("driver", "time", "lat", "lon", occupied=pl.col("status").cast(pl.Int8))
    shift_s = ((fixes["time"][-1] - fixes["time"][0]) // WEEK_S + 1) * WEEK_S
    with Path(path).open("wb") as file:
        for copy, first in enumerate(
            range(0, rows := round(float(times) * fixes.height), fixes.height)
        ):
            part = fixes.head(rows - first).with_columns(pl.col("time") + copy * shift_s)
            part.write_csv(file, include_header=not copy)


if __name__ == "__main__":
    {"didi": didi, "repeat": repeat}[sys.argv[1]](*sys.argv[2:])
