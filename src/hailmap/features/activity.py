"""What a fleet did: the tables that everything is learned from."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl
from polars import col

from hailmap.geo.calendar import city_clock
from hailmap.geo.clock import Clock
from hailmap.geo.grid import Grid
from hailmap.ingest.buckets import buckets, nothing_left
from hailmap.ingest.inputs import open_inputs
from hailmap.ingest.sources import Input
from hailmap.ingest.tally import Tally
from hailmap.progress import Progress, silent
from hailmap.settings import Settings


@dataclass(frozen=True)
class Activity:
    tiling: Grid
    clock: Clock
    tally: Tally
    trips: pl.DataFrame
    searches: pl.DataFrame

    def before(self, time: int) -> Self:
        """What was over by then."""
        return self._where(col("end_time") < time)

    def since(self, time: int) -> Self:
        return self._where(col("start_time") >= time)

    def _where(self, test: pl.Expr) -> Self:
        return replace(self, trips=self.trips.filter(test), searches=self.searches.filter(test))


def read_activity(source: Input, settings: Settings, progress: Progress = silent) -> Activity:
    inputs, tally = open_inputs(source, settings), Tally()
    clock = city_clock(inputs.timezone, settings.country)
    found = [(b.trips, b.searches) for b in buckets(inputs, settings, tally, progress)]
    trips, searches = (
        pl.concat(parts).sort("driver", "start_time", maintain_order=True)
        for parts in zip(*found, strict=True)
    )
    if trips.is_empty():
        raise nothing_left(inputs, tally)
    return Activity(Grid(settings.cell_m), clock, tally, trips, searches)
