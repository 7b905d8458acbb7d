"""What a fleet did: the tables that everything is learned from."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl
from polars import col

from hailmap.features import movement
from hailmap.geo.calendar import city_clock
from hailmap.geo.clock import Clock
from hailmap.geo.grid import Grid
from hailmap.geo.zones import Tiling
from hailmap.ingest.buckets import buckets, nothing_left
from hailmap.ingest.inputs import open_inputs
from hailmap.ingest.sources import Input
from hailmap.ingest.stretches import Bucket
from hailmap.ingest.tally import Tally
from hailmap.progress import Progress, silent
from hailmap.settings import Settings


@dataclass(frozen=True)
class Activity:
    tiling: Tiling
    clock: Clock
    tally: Tally
    trips: pl.DataFrame
    searches: pl.DataFrame
    vacancy: pl.DataFrame
    traffic: pl.DataFrame
    streets: pl.DataFrame
    """Only for drawing, so not divided by day."""

    @property
    def tracked(self) -> bool:
        """Whether searches were seen in tracks, rather than as gaps between trips."""
        return self.searches["tracked"].sum() > self.searches.height / 2

    def days(self, first: int = 0, stop: int = 100_000) -> Self:
        """What began and ended from the local day `first` up to, but not on, the day `stop`."""
        start_s, stop_s = self.clock.midnight(first), self.clock.midnight(stop)
        inside = (col("start_time") >= start_s) & (col("end_time") < stop_s)
        return replace(
            self,
            trips=self.trips.filter(inside),
            searches=self.searches.filter(inside),
            vacancy=self.vacancy.filter(col("time").is_between(start_s, stop_s, "left")),
            traffic=self.traffic.filter(col("day").is_between(first, stop, "left")),
        )


def digest(
    bucket: Bucket, tiling: Tiling, clock: Clock, paths: bool, tally: Tally
) -> list[pl.DataFrame]:
    """A bucket's share of the tables, which is far smaller than its fixes."""
    gaps = movement.gap_legs(bucket.searches)
    tracks = gaps.clear() if bucket.legs is None else bucket.legs
    legs = tracks if bucket.tracked else gaps
    start = tiling.locate(*(bucket.trips[f"start_{name}"].to_numpy() for name in ("lat", "lon")))
    searches = bucket.searches.with_columns(tracked=bucket.tracked)
    return [
        tally.set_aside(
            bucket.trips, {"trip from outside the zones": pl.lit(pl.Series(start < 0))}
        ),
        movement.with_paths(searches, legs) if paths else searches,
        movement.vacancy(legs, searches, tiling),
        movement.traffic(tracks, tiling, clock),
        movement.streets(tracks, bucket.trips),
    ]


def read_activity(
    source: Input, settings: Settings, progress: Progress = silent, paths: bool = False
) -> Activity:
    """Only judging needs the `paths` of searches."""
    inputs, tally = open_inputs(source, settings), Tally()
    tiling = inputs.zones or Grid(settings.cell_m)
    clock = city_clock(inputs.timezone, settings.country)
    found = [
        digest(b, tiling, clock, paths, tally) for b in buckets(inputs, settings, tally, progress)
    ]
    trips, searches, *sums = map(pl.concat, zip(*found, strict=True))
    if trips.is_empty():
        raise nothing_left(inputs, tally)
    return Activity(
        tiling,
        clock,
        tally,
        *(t.sort("driver", "start_time", maintain_order=True) for t in (trips, searches)),
        *map(movement.summed, sums),
    )
