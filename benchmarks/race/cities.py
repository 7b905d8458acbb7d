"""The cities of the race. Generated and repeated fixes say nothing about quality."""

import numpy as np
import polars as pl
from polars import col

from hailmap.demo.generate import generate
from hailmap.evaluation.holdout import Holdout
from hailmap.features.task import is_later
from hailmap.learning.build import fit, read_city
from hailmap.progress import silent
from hailmap.reading.inputs import open_inputs
from hailmap.reading.parse.positions import position
from hailmap.settings import Reading, Settings

FIXES = 11_000_000
TILES, TILE_DEGREES = 4, 0.11
WEEK_S = 7 * 86_400
CABS = 10_000
TRAINING_ROWS = {"tiny": 10_000, "small": 1_000_000}
"""Other cities train on ten million."""


def fixes_of(name):
    """`small` is the demo city, and `large` is sixteen of them side by side.

    `tiny` only shows that the race runs.
    """
    if name == "tiny":
        return read(generate(cabs=6, days=5).fixes)
    if name not in ("small", "large"):
        return read(name)
    return pl.concat(
        read(generate(tile).fixes).with_columns(
            col("driver") + f"-{tile}",
            (col("lat") + tile // TILES * TILE_DEGREES).round(5),
            (col("lon") + tile % TILES * TILE_DEGREES).round(5),
        )
        for tile in range(TILES**2 if name == "large" else 1)
    ).sort("time")


def read(source):
    fixes = pl.concat(open_inputs(source, Reading()).batches()).sort("time")
    return fixes.select("driver", "time", "lat", "lon", occupied=col("status").cast(pl.Int8))


def prepare(name, folder):
    """Real traces are followed by a copy of themselves, up to 11 million fixes."""
    fixes, settings = fixes_of(name), Settings()
    shift_s = ((fixes["time"][-1] - fixes["time"][0]) // WEEK_S + 1) * WEEK_S
    more = fixes.head(0 if name in ("tiny", "small") else max(FIXES - fixes.height, 0))
    pl.concat([fixes, more.with_columns(col("time") + shift_s)]).write_csv(folder / "fixes.csv")
    city = read_city(fixes, None, settings, silent)
    holdout, task = Holdout.of(city), city.task
    cut_s = city.activity.clock.midnight(holdout.cut)
    fixes.filter(col("time") < cut_s).write_csv(folder / "earlier.csv")
    fit(city, settings).save(folder / "model.hailmap")

    rng, searches = np.random.default_rng(0), holdout.searches
    queries = searches[rng.integers(searches.height, size=200 if name == "tiny" else 100_000)]
    queries.select(
        "driver", lat="start_lat", lon="start_lon", time=pl.from_epoch("start_time")
    ).write_csv(folder / "queries.csv")
    cabs = queries.head(CABS).sort("start_time")
    busy, place = np.unique(task.pickups.place, return_inverse=True)
    lat, lon = task.places.lat[busy], task.places.lon[busy]
    np.savez_compressed(
        folder / "city.npz",
        rows=TRAINING_ROWS.get(name, 10_000_000),
        timezone=city.activity.clock.timezone,
        layers=[settings.hidden, settings.hidden // 2],
        bounds=[lon.min() - 0.2, lat.min() - 0.2, lon.max() + 0.2, lat.max() + 0.2],
        attributes=task.split()[0].attributes()[busy],
        later=is_later(task.pickups.day, task.pickups.time),
        driver=task.pickups.driver,
        slot=task.pickups.slot,
        place=place,
        lat=lat,
        lon=lon,
        cab_time=cabs["start_time"].to_numpy(),
        **dict(zip(("cab_lat", "cab_lon"), position(cabs, "start_"), strict=True)),
        **dict(zip(("next_lat", "next_lon"), position(cabs, "end_"), strict=True)),
    )


if __name__ == "__main__":
    import sys
    from pathlib import Path

    prepare(sys.argv[1], Path(sys.argv[2]))
