"""What a fleet did: the tables that everything is learned from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Self

import polars as pl
from polars import col

from hailmap.errors import InputError
from hailmap.features import movement
from hailmap.geo.clock import Clock
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.holidays import city_clock
from hailmap.geo.tiling import Tiling
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Preparing, Settings
from hailmap.trips.checks import check_sound
from hailmap.trips.engines.job import open_job
from hailmap.trips.stretches import Stretches, in_order
from hailmap.trips.tally import Tally

TABLES = ("trips", "searches", "vacancy", "traffic", "streets")
ROAD_FIXES = 20_000_000
SPELL_S = 600
"""About this many fixes show the roads well. Of more, some spells of this length are sampled."""
PILE_ROWS = 1_000_000


class Detail(IntEnum):
    """What is kept beyond the needs of one model of all days."""

    NONE = 0
    DAYS = 1
    """Traffic by day, so that the days can be divided."""
    PATHS = 2
    """Also the paths of searches, for judging."""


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
    tiling: Tiling, clock: Clock, rows: int, detail: Detail, bucket: Stretches, tally: Tally
) -> list[pl.DataFrame]:
    """A bucket's share of the `TABLES`. `rows` is the size of the whole input."""
    gaps = movement.gap_legs(bucket.searches)
    planned = gaps.clear().lazy() if bucket.legs is None else bucket.legs
    sampled = (col("time") // SPELL_S).hash() % (1 + rows // ROAD_FIXES) == 0
    tracks = planned.filter(sampled | col("search").is_not_null()).collect()
    legs, driven = tracks if bucket.tracked else gaps, tracks.filter(sampled)
    start = tiling.locate(*(bucket.trips[f"start_{name}"].to_numpy() for name in ("lat", "lon")))
    searches = bucket.searches.with_columns(tracked=bucket.tracked)
    return [
        tally.set_aside(
            bucket.trips, {"trip from outside the zones": pl.lit(pl.Series(start < 0))}
        ),
        movement.with_paths(searches, legs) if detail >= Detail.PATHS else searches,
        movement.vacancy(legs, searches, tiling, clock),
        movement.traffic(driven, tiling, clock if detail >= Detail.DAYS else None),
        movement.streets(driven if bucket.legs is not None else None, bucket.trips),
    ]


def collected(digests: Iterable[list[pl.DataFrame]]) -> list[pl.DataFrame]:
    """Join buckets' tables. Sums are merged along the way, so that they do not pile up."""
    piles: list[list[pl.DataFrame]] = [[] for _ in TABLES]
    for tables in digests:
        for pile, table in zip(piles, tables, strict=True):
            pile.append(table)
        for pile in piles[2:]:
            if sum(map(len, pile[1:])) > max(PILE_ROWS, len(pile[0]) // 2):
                pile[:] = [movement.summed(pl.concat(pile))]
    finishes = [in_order] * 2 + [_sorted_sums] * 3
    return [finish(pl.concat(piles.pop(0))) for finish in finishes] if piles[0] else []


def _sorted_sums(table: pl.DataFrame) -> pl.DataFrame:
    """A fixed order keeps later sums of floats, and so the model, the same from run to run."""
    return movement.summed(table).sort(name for name in movement.KEYS if name in table.columns)


def regular_tiling(settings: Preparing | Settings) -> Tiling:
    """The hexagons or the grid that the settings ask for."""
    if settings.h3 is None:
        return Grid(settings.cell_m)
    if settings.zones:
        raise InputError("The areas are either hexagons or zones: drop --h3 or --zones.")
    return Hexagons(settings.h3)


def read_activity(
    source: Input, settings: Settings, progress: Progress = silent, detail: Detail = Detail.DAYS
) -> Activity:
    tiling = regular_tiling(settings)
    job = open_job(source, settings)
    tiling = job.inputs.zones or tiling
    clock = city_clock(job.inputs.timezone, settings.country)
    tables = collected(
        job.run(partial(digest, tiling, clock, job.inputs.rows_estimate, detail), progress)
    )
    check_sound(job.inputs.name, job.tally, tables[0] if tables else None)
    return Activity(tiling, clock, job.tally, *tables)
