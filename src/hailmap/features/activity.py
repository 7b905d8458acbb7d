"""What a fleet did: the tables that everything is learned from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Self

import polars as pl
from polars import col

from hailmap.arrays import Ints
from hailmap.errors import InputError
from hailmap.features import movement
from hailmap.geo.clock import HOUR_S, Clock
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.holidays import city_clock
from hailmap.geo.tiling import Tiling
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import Preparing, Settings
from hailmap.trips.bulk import bulk_span_s, full_days
from hailmap.trips.checks import BOOKED_TRIP, check_sound
from hailmap.trips.days_off import fleet_clock
from hailmap.trips.engines.job import open_job
from hailmap.trips.stretches import Stretches, in_order
from hailmap.trips.tally import Tally

STRETCHES = ("trips", "searches")
"""The tables with a row for each stretch. The others hold sums by place."""
ROAD_SAMPLE_FIXES = 20_000_000
SAMPLE_PERIOD_S = 600
"""About this many fixes show the roads well. Of more, some periods of this length are sampled."""
MERGE_ROWS = 1_000_000

Tables = dict[str, pl.DataFrame]
"""The tables of an `Activity`, by name."""


class Detail(IntEnum):
    """What is kept beyond the needs of one model of all days."""

    NONE = 0
    DAYS = 1
    """Traffic by day, so that the days can be divided."""
    PATHS = 2
    """Also the paths of searches, for judging."""


@dataclass(frozen=True)
class Activity:
    """A fleet's trips and searches, and the sums of `movement` by the keys of `tiling`."""

    tiling: Tiling
    clock: Clock
    tally: Tally
    trips: pl.DataFrame
    """Without those that were booked, which show no demand on the street."""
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
        inside = (col("start_time") >= start_s) & (pl.coalesce("end_time", "start_time") < stop_s)
        return replace(
            self,
            trips=self.trips.filter(inside),
            searches=self.searches.filter(inside),
            vacancy=self.vacancy.filter(col("time").is_between(start_s, stop_s, "left")),
            traffic=self.traffic.filter(col("day").is_between(first, stop, "left")),
        )

    @property
    def full_days(self) -> Ints:
        """The local days that hold the bulk of the trips, in order."""
        return full_days(self.clock.day(self.trips["start_time"].to_numpy()))

    def last_days(self, count: int | None) -> Self:
        """Only so many days up to the last full one, or all of them for None."""
        return self.days(first_of_last_days(self.full_days, count)) if count else self

    def without_strays(self) -> Self:
        """Set aside, and count, what is dated before or after the bulk of the trips.

        Whatever is then measured from the first or last date is measured from the bulk.
        """
        if self.trips.is_empty():
            return self
        first_s, last_s = bulk_span_s(self.trips["start_time"].to_numpy(), self.clock)
        stray_trip = ~col("start_time").is_between(first_s, last_s)
        # A search may end in a trip that the data cuts off, a little outside those that it holds.
        stray_search = ~col("end_time").is_between(first_s - HOUR_S, last_s + HOUR_S)
        trips = self.tally.set_aside(self.trips, {"trip on a stray date": stray_trip})
        searches = self.tally.set_aside(self.searches, {"search on a stray date": stray_search})
        start_s, end_s = searches.select(col("start_time").min(), col("end_time").max()).row(0)
        vacancy = self.vacancy.filter(
            col("time") + HOUR_S > pl.lit(start_s), col("time") <= pl.lit(end_s)
        )
        return replace(self, trips=trips, searches=searches, vacancy=vacancy)


def first_of_last_days(full: Ints, count: int) -> int:
    """The first of `count` days that end on the last of the `full` days, and day 0 at the least."""
    return max(int(full.max(initial=0)) - count + 1, 0)


def summarise(
    tiling: Tiling, clock: Clock, rows: int, detail: Detail, bucket: Stretches, tally: Tally
) -> Tables:
    """Reduce a bucket to its share of the tables. `rows` is the size of the whole input."""
    gaps = movement.gap_legs(bucket.searches)
    all_legs = gaps.clear().lazy() if bucket.legs is None else bucket.legs
    sampled = _is_sampled(rows)
    tracks = all_legs.filter(sampled | col("search").is_not_null()).collect()
    search_legs = tracks if bucket.tracked else gaps
    driven = tracks.filter(sampled)
    searches = bucket.searches.with_columns(tracked=bucket.tracked)
    trips = bucket.trips
    outside = tiling.locate(trips["start_lat"].to_numpy(), trips["start_lon"].to_numpy()) < 0
    unwanted = {
        "trip from outside the zones": pl.lit(pl.Series(outside)),
        BOOKED_TRIP: col("booked"),
    }
    return {
        "trips": tally.set_aside(trips, unwanted).drop("booked"),
        "searches": movement.with_paths(searches, search_legs)
        if detail >= Detail.PATHS
        else searches,
        "vacancy": movement.vacancy(search_legs, searches, tiling, clock),
        "traffic": movement.traffic(driven, tiling, clock if detail >= Detail.DAYS else None),
        "streets": movement.streets(driven if bucket.legs is not None else None, trips),
    }


def _is_sampled(rows: int) -> pl.Expr:
    """Whether a leg is in the sample for the roads, of an input of so many rows.

    The fractions of the multiples of an irrational number spread evenly, and never repeat daily.
    """
    share = 1 / (1 + rows // ROAD_SAMPLE_FIXES)
    return (col("time") // SAMPLE_PERIOD_S * 2**0.5) % 1 < share


def join_summaries(summaries: Iterable[Tables]) -> Tables:
    """Join buckets' tables. Sums are merged along the way, which bounds memory."""
    pending: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for tables in summaries:
        for name, table in tables.items():
            parts = pending[name]
            parts.append(table)
            unmerged = sum(map(len, parts[1:]))
            if name not in STRETCHES and unmerged > max(MERGE_ROWS, len(parts[0]) // 2):
                parts[:] = [movement.summed(pl.concat(parts)).select(table.columns)]
    joined = {}
    for name in list(pending):
        finish = in_order if name in STRETCHES else _sorted_sums
        joined[name] = finish(pl.concat(pending.pop(name)))
    return joined


def _sorted_sums(table: pl.DataFrame) -> pl.DataFrame:
    """Merge and sort sums. A fixed order keeps the model the same from run to run."""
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
    """Read traces or trip records. With `settings.days`, only the last days are kept."""
    tiling = regular_tiling(settings)
    job = open_job(source, settings)
    tiling = job.inputs.zones or tiling
    clock = city_clock(job.inputs.timezone, settings.country)
    tables = join_summaries(
        job.run(partial(summarise, tiling, clock, job.inputs.rows_estimate, detail), progress)
    )
    check_sound(job.inputs.name, job.tally, tables.get("trips"), tiling.size_m)
    clock = fleet_clock(clock.timezone, settings.country, tables["trips"])
    activity = Activity(tiling, clock, job.tally, **tables)
    return activity.last_days(settings.days).without_strays()
