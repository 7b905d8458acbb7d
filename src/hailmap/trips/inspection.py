"""How some files are read, and what is wrong with them."""

from collections import Counter
from dataclasses import fields, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from polars import col
from scipy.spatial import KDTree

from hailmap.geo.clock import OFFSET_STEP_S
from hailmap.geo.distance import in_space
from hailmap.geo.holidays import days_off_in_words
from hailmap.progress import Progress, silent
from hailmap.reading import osm
from hailmap.reading.as_options import groups_of
from hailmap.reading.formats.sources import Input
from hailmap.reading.inputs import Inputs
from hailmap.reading.parse.daylight_saving import wall_clock
from hailmap.reading.parse.positions import position
from hailmap.reading.poi_classes import classified
from hailmap.reading.pois import kept_pois, read_poi_records
from hailmap.settings import Content, Inspecting
from hailmap.signatures import on_source_and_pois
from hailmap.trips.days_off import fleet_clock
from hailmap.trips.engines.job import open_job
from hailmap.trips.findings import NEAR_M, Coverage, Inspection
from hailmap.trips.stretches import Stretches
from hailmap.trips.tally import Tally

UNMAPPED = 10


@on_source_and_pois(Inspecting)
def inspect(
    source: Input, pois: Input | None = None, *, progress: Progress = silent, **options: Any
) -> Inspection:
    """Read and clean everything as `build` would. The options are those of `Inspecting`."""
    settings = Inspecting.of(options)
    records = None if pois is None else read_poi_records(pois, settings)
    places = None if records is None else classified(kept_pois(records), settings.poi_classes)
    tree = None if places is None else KDTree(in_space(*position(places)))
    job = open_job(source, settings)
    inputs, tally = job.inputs, job.tally
    hours: Counter[int] = Counter()
    intervals: Counter[int] = Counter()
    days: set[date] = set()
    middles = []
    searches = near = 0
    for bucket in job.run(_timed, progress):
        starts = wall_clock(bucket.trips["start_time"], inputs.timezone)
        hours.update(_counts(starts.dt.hour()))
        days.update(starts.dt.date().unique())
        searches += bucket.searches.height
        middles.append(bucket.trips.select("start_lat", "start_lon").median())
        if bucket.legs is not None:
            quarters, leg_s, count = bucket.legs.collect()
            for seconds, legs in zip(leg_s, count, strict=True):
                intervals[seconds] += legs
            days.update(wall_clock(quarters, inputs.timezone).dt.date())
        if tree is not None:
            pickups = in_space(*position(bucket.trips, "start_"))
            near += int(np.isfinite(tree.query(pickups, distance_upper_bound=NEAR_M)[0]).sum())
    days_off = None
    if hours:
        clock = fleet_clock(inputs.timezone, settings.country, pl.concat(middles))
        days_off = days_off_in_words(clock.country, min(days), max(days))
    coverage = None
    if records is not None and places is not None:
        share = near / hours.total() if hours else None
        classed = places["kind"].count()
        unmapped, left_out = _unmapped(places), _counts(records["left_out"])
        coverage = Coverage(records.height, places.height, classed, share, unmapped, left_out)
    return Inspection(
        groups=groups_of(inputs, settings),
        settings=_general(inputs, settings),
        tally=tally,
        examples={
            reason: [(inputs.files[file].name, line) for file, line in rows]
            for reason, rows in tally.examples.items()
        },
        trips=hours.total(),
        searches=searches,
        days=sorted(days),
        days_off=days_off,
        interval_s=_median(intervals),
        pickups_by_hour=[hours[hour] for hour in range(24)],
        pois=coverage,
    )


def _timed(bucket: Stretches, tally: Tally) -> Stretches:
    """Reduce the legs to their counts by quarter of an hour and duration."""
    if bucket.legs is None:
        return bucket
    counts = bucket.legs.group_by(col("time") // OFFSET_STEP_S * OFFSET_STEP_S, "leg_s").len()
    return replace(bucket, legs=counts.collect().lazy())


def _general(inputs: Inputs, settings: Inspecting) -> dict[str, Any]:
    by_file = {"files", *(item.name for item in fields(Content))}
    changed = {
        item.name: getattr(settings, item.name)
        for item in fields(settings)
        if item.name not in by_file and getattr(settings, item.name) != item.default
    }
    zones = {"zone_id": inputs.zone_id} if inputs.zones else {}
    return {"timezone": inputs.timezone} | changed | zones


def _counts(values: pl.Series) -> dict[Any, int]:
    return dict(values.drop_nulls().value_counts().rows())


def _median(counts: Counter[int]) -> int | None:
    values = sorted(counts)
    below = np.cumsum([counts[value] for value in values])
    return values[below.searchsorted(counts.total() / 2)] if values else None


def _unmapped(places: pl.DataFrame) -> dict[str, int]:
    """An OSM feature is counted under its main tag, since no two have all tags in common."""
    category = col("category")
    tag = category.str.extract(rf"(?:^|;)((?:{'|'.join(osm.KEYS)})=[^;]+)")
    names = pl.coalesce(tag, pl.when(~category.str.contains("=")).then(category), pl.lit("(none)"))
    counts = _counts(places.filter(col("kind").is_null()).select(names).to_series())
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:UNMAPPED])
