"""The trips and searches in some input, as tables for users."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from hailmap.ingest.buckets import buckets, nothing_left
from hailmap.ingest.inputs import open_inputs
from hailmap.ingest.sources import Input
from hailmap.ingest.tally import Tally
from hailmap.progress import Progress, silent
from hailmap.settings import Extraction


@dataclass(frozen=True)
class Extracted:
    trips: pl.DataFrame
    searches: pl.DataFrame
    tally: Tally


def extract_trips(source: Input, *, progress: Progress = silent, **options: Any) -> Extracted:
    """Clean traces or trip records. Times come back in the city's zone."""
    settings = Extraction.of(options)
    inputs, tally = open_inputs(source, settings), Tally()
    found = [(b.trips, b.searches) for b in buckets(inputs, settings, tally, progress)]
    local = (
        (col("start_time", "end_time") * 1_000_000)
        .cast(pl.Datetime("us", "UTC"))
        .dt.convert_time_zone(inputs.timezone)
    )
    trips, searches = (
        pl.concat(parts).sort("driver", "start_time", maintain_order=True).with_columns(local)
        for parts in zip(*found, strict=True)
    )
    if trips.is_empty():
        raise nothing_left(inputs, tally)
    if "stay" in tally.evidence:
        trips = trips.with_columns(inferred=True)
    return Extracted(trips if trips["fare"].count() else trips.drop("fare"), searches, tally)
