"""How well do stays find pick-ups? Withholds the flag of traces that have one.

Usage: python benchmarks/stays.py TRACES [FIRST_DAY]
"""

import sys
from datetime import date

import polars as pl
from polars import col

import hailmap
from hailmap.geo.distance import distance_m
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading

MATCH_S, MATCH_M = 120, 200


def matched(these: pl.DataFrame, those: pl.DataFrame) -> float:
    """The share of these pick-ups that the same cab's nearest in time among those is close to."""
    pairs = these.sort("start_time").join_asof(
        those.sort("start_time"),
        on="start_time",
        by="driver",
        strategy="nearest",
        tolerance=f"{MATCH_S}s",
        check_sortedness=False,
    )
    metres = distance_m(*map(col, ["start_lat", "start_lon", "start_lat_right", "start_lon_right"]))
    return pairs.select((metres < MATCH_M).fill_null(False).mean()).item()


def main(traces: str, first_day: str = "1990-01-01") -> None:
    inputs = open_inputs(traces, Reading())
    time = pl.from_epoch("time").dt.replace_time_zone("UTC").dt.convert_time_zone(inputs.timezone)
    fixes = pl.concat(inputs.batches()).select("driver", time, "lat", "lon", occupied="status")
    fixes = fixes.filter(col("time").dt.date() >= date.fromisoformat(first_day))
    true, inferred = (hailmap.extract_trips(f).trips for f in (fixes, fixes.drop("occupied")))
    guessed = fixes.sample(inferred.height, seed=0).select(
        "driver", start_time="time", start_lat="lat", start_lon="lon"
    )
    for name, found in ("stays", inferred), ("as many random fixes", guessed):
        print(f"{name}: precision {matched(found, true):.2f}, recall {matched(true, found):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
