"""The trips and searches in some input, as tables for users."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from hailmap import notebook
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Extraction
from hailmap.signatures import on_source
from hailmap.trips.checks import check_sound
from hailmap.trips.engines.job import open_job
from hailmap.trips.stretches import Stretches, in_order
from hailmap.trips.tally import Tally, account

SHOWN_TRIPS = 5


@dataclass(frozen=True)
class Extracted:
    """Trips and searches by driver and time, and the count of every row that was read."""

    trips: pl.DataFrame
    searches: pl.DataFrame
    tally: Tally

    def __repr__(self) -> str:
        return f"<hailmap: {self._sizes()}>"

    def _repr_html_(self) -> str:
        first = self.trips.head(SHOWN_TRIPS).with_columns(col(pl.Float64).round(5))
        return notebook.titled(
            self._sizes(),
            notebook.lines(account(self.tally.summary())),
            notebook.paragraphs(["The first trips:"]),
            notebook.table(first.columns, first.rows()),
        )

    def _sizes(self) -> str:
        return f"{self.trips.height:,} trips and {self.searches.height:,} searches"


@on_source(Extraction)
def extract_trips(source: Input, *, progress: Progress = silent, **options: Any) -> Extracted:
    """Clean traces or trip records. Times come back in the city's zone."""
    job = open_job(source, Extraction.of(options))
    found, tally = list(job.run(_tables, progress)), job.tally
    check_sound(job.inputs.name, tally, pl.concat(trips for trips, _ in found) if found else None)
    local = (
        (col("start_time", "end_time") * 1_000_000)
        .cast(pl.Datetime("us", "UTC"))
        .dt.convert_time_zone(job.inputs.timezone)
    )
    trips, searches = (
        in_order(pl.concat(parts)).with_columns(local, col("driver").cast(pl.String))
        for parts in zip(*found, strict=True)
    )
    if "stay" in tally.evidence:
        trips = trips.with_columns(inferred=True)
    if not trips["booked"].any():
        trips = trips.drop("booked")
    return Extracted(trips if trips["fare"].count() else trips.drop("fare"), searches, tally)


def _tables(bucket: Stretches, tally: Tally) -> tuple[pl.DataFrame, pl.DataFrame]:
    return bucket.trips, bucket.searches
