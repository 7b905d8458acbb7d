"""Prepare a city's inputs for the race. Generated and repeated fixes say nothing about quality.

Usage: python benchmarks/race/cities.py CITY FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from polars import col

from hailmap.demo.generate import generate
from hailmap.evaluation.holdout import Holdout
from hailmap.features.task import is_later
from hailmap.learning.build import read_city
from hailmap.progress import silent
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading, Settings

GENERATED = {"tiny": {"cabs": 6, "days": 5}, "small": {}}
"""`small` is the demo city. `tiny` only shows that the race runs."""
FIXES, FILES, QUERIES = 11_000_000, 10_000, 100_000
TINY_FILES, TINY_QUERIES = 20, 200
WEEK_S = 7 * 86_400


def fixes_of(name):
    source = generate(**GENERATED[name]).fixes if name in GENERATED else name
    fixes = pl.concat(open_inputs(source, Reading()).batches()).sort("time")
    return fixes.select("driver", "time", "lat", "lon", occupied=col("status").cast(pl.Int8))


def copies(fixes, rows):
    """Yield so many rows in all. Each copy of the fixes follows the last by whole weeks."""
    shift_s = ((fixes["time"][-1] - fixes["time"][0]) // WEEK_S + 1) * WEEK_S
    for copy, first in enumerate(range(0, rows, fixes.height)):
        yield fixes.head(rows - first).with_columns(col("time") + copy * shift_s)


def write_many_files(fixes, folder, count):
    """Split the rows by driver and then time, as a fleet's export of each cab's days would."""
    folder.mkdir(exist_ok=True)
    by_driver = fixes.sort("driver", maintain_order=True)
    edges = np.linspace(0, fixes.height, count + 1).astype(int)
    for number in range(count):
        by_driver[edges[number] : edges[number + 1]].write_csv(folder / f"{number:05}.csv")


def write_network_inputs(city, fixes, path):
    task, settings = city.task, Settings()
    busy, place = np.unique(task.pickups.place, return_inverse=True)
    lat, lon = task.places.lat[busy], task.places.lon[busy]
    np.savez_compressed(
        path,
        fixes=fixes,
        embedding=settings.embedding,
        layers=[settings.hidden, settings.hidden // 2],
        bounds=[lon.min() - 0.2, lat.min() - 0.2, lon.max() + 0.2, lat.max() + 0.2],
        attributes=task.split()[0].attributes()[busy],
        later=is_later(task.pickups.day, task.pickups.time),
        driver=task.pickups.driver,
        slot=task.pickups.slot,
        place=place,
        lat=lat,
        lon=lon,
    )


def prepare(name, folder):
    """Write the files that `work.py` lists. None depends on a model."""
    fixes, is_tiny = fixes_of(name), name == "tiny"
    rows = fixes.height if name in GENERATED else max(FIXES, fixes.height)
    race = pl.concat(copies(fixes, rows))
    race.write_csv(folder / "fixes.csv")
    write_many_files(race, folder / "files", TINY_FILES if is_tiny else FILES)
    fixes.write_csv(folder / "once.csv")
    with (folder / "tenfold.csv").open("wb") as file:
        for copy, part in enumerate(copies(fixes, 10 * fixes.height)):
            part.write_csv(file, include_header=not copy)

    city = read_city(fixes, None, Settings(), silent)
    is_earlier = col("time") < city.activity.clock.midnight(Holdout.of(city).cut)
    fixes.filter(is_earlier).write_csv(folder / "earlier.csv")
    fixes.filter(~is_earlier).write_csv(folder / "later.csv")
    dropoffs = city.activity.searches.sort("start_time").tail(TINY_QUERIES if is_tiny else QUERIES)
    time = pl.from_epoch("start_time").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    queries = dropoffs.select("driver", lat="start_lat", lon="start_lon", time=time)
    queries.write_csv(folder / "queries.csv")
    write_network_inputs(city, race.height, folder / "city.npz")


if __name__ == "__main__":
    prepare(sys.argv[1], Path(sys.argv[2]))
