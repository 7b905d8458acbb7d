"""From the judges' findings to the rows of `results.csv` and `searches.parquet`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from polars import col

from hailmap.advice.model import Model
from hailmap.arrays import Floats, Ints
from hailmap.evaluation.intervals import ratio
from hailmap.evaluation.policies.arena import Arena
from hailmap.evaluation.policies.driving import LONGEST_MIN
from hailmap.evaluation.policies.followers import followers
from hailmap.evaluation.policies.held_out_rates import HeldOutRates
from hailmap.evaluation.policies.market import NO_FARE
from hailmap.evaluation.policies.methods import ADVICE, HABIT, REAL
from hailmap.evaluation.policies.tracks import QUEUE_REACH_M, near
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.slots import hour_of
from hailmap.planning.policy import Policy
from hailmap.reading.parse.positions import position

Row = dict[str, Any]
MIN_DAYS = 5
"""Intervals resample days, or with fewer than this, spells of three hours."""
MIN_FOLLOWERS = 200
"""With fewer, a few blocks hold them all, and an interval from resampling means nothing."""
DISTRICT_M = 2000
MIN_SLICE = 30
"""An hour or district with fewer searches is too noisy to check `habit` by."""


def blocks(arena: Arena) -> Ints:
    """For each later search, the number of the block of time that intervals resample."""
    local = arena.clock.local(arena.later.start_s)
    block_s = DAY_S if len(np.unique(local // DAY_S)) >= MIN_DAYS else 3 * HOUR_S
    return np.unique(local // block_s, return_inverse=True)[1]


def of_one_cab(arena: Arena, method: str, policy: Policy) -> list[Row]:
    """What held-out rates and followers say of the advice that a lone cab would get."""
    tracks, block, search = arena.later, blocks(arena), np.flatnonzero(arena.replaceable)
    target, promised = arena.first_advice(policy)
    expected = HeldOutRates(tracks, arena.clock, arena.pace).expected_min(search, target[search])
    count, expected_min, real_min, promised_min = (
        np.bincount(block[search], values)
        for values in (None, expected, _real_min(arena)[search], _capped(promised[search]))
    )
    own, peers = followers(tracks, arena.clock, target)
    enough = np.count_nonzero(own) >= MIN_FOLLOWERS
    own_min, peers_min = (np.bincount(block, minutes * enough) for minutes in (own, peers))
    found = {
        ("held-out rates", "search_min"): ratio(expected_min, count),
        ("held-out rates", "change_pct"): ratio(expected_min, real_min, 100, -100),
        ("held-out rates", "promised_min"): ratio(promised_min, count),
        ("followers", "change_pct"): ratio(own_min, peers_min, 100, -100),
    }
    return [
        {"experiment": experiment, "method": method, "metric": metric, **figure}
        for (experiment, metric), figure in found.items()
        if figure["value"] is not None and np.isfinite(figure["value"])
    ]


def of_market(arena: Arena, outcomes: pl.DataFrame) -> Iterator[Row]:
    """The market's figures for each policy and adoption, and the check of `habit`."""
    outcomes = _with_facts(arena, outcomes)
    size = int(blocks(arena).max()) + 1
    for (adoption_pct, whole_shifts), runs in _groups(outcomes, "adoption_pct", "whole_shifts"):
        habit = runs.filter(policy=HABIT)
        about = {"experiment": "shifts" if whole_shifts else "replay", "adoption_pct": adoption_pct}
        for (method,), run in _groups(runs, "policy"):
            measure = _shift_figures if whole_shifts else _search_figures
            for metric, figure in measure(_Sums(run, size), _Sums(habit, size)).items():
                yield {**about, "method": method, "metric": metric, **figure}
        if not whole_shifts:
            sums = _Sums(habit, size)
            real = ratio(sums.of(col("real_min")), sums.count)
            yield {**about, "method": REAL, "metric": "search_min", **real}
            yield from ({"adoption_pct": adoption_pct, **row} for row in _check(habit))
    count = np.bincount(blocks(arena)[arena.replaceable])
    real_min = np.bincount(blocks(arena)[arena.replaceable], _real_min(arena)[arena.replaceable])
    about = {"experiment": "held-out rates", "method": REAL, "metric": "search_min"}
    yield {**about, **ratio(real_min, count)}


def of_queues(arena: Arena, searches: pl.DataFrame, model: Model) -> list[Row]:
    """The wait that the model promises in a queue, against that of the real cabs that joined it."""
    start, end = (arena.plane.metres(*position(searches, at)) for at in ("start_", "end_"))
    queued = searches.filter(near(arena.queues, start) & near(arena.queues, end))
    if queued.height < MIN_SLICE:
        return []
    time_s, no_ids = queued["start_time"].to_numpy(), np.full(queued.height, None)
    staying = model.policy(spread=False, radius_m=1.5 * QUEUE_REACH_M)
    sent = staying.advise(Queries(*position(queued, "start_"), time_s, no_ids), FleetState())
    real_min = (queued["end_time"].to_numpy() - time_s) / 60
    day, promised = (
        np.unique(arena.clock.day(time_s), return_inverse=True)[1],
        np.isfinite(sent.wait_min),
    )
    values = {
        "promised_min": np.nan_to_num(sent.wait_min),
        "search_min": real_min,
        "in_range_pct": 100 * ((sent.wait_low_min <= real_min) & (real_min <= sent.wait_high_min)),
    }
    about, count = {"experiment": "queues", "method": ADVICE}, np.bincount(day, promised)
    return [
        {**about, "metric": metric, **ratio(np.bincount(day, of_cab * promised), count)}
        for metric, of_cab in values.items()
        if promised.any()
    ]


def searches_table(arena: Arena, outcomes: pl.DataFrame) -> pl.DataFrame:
    """A row for each search, policy and adoption. Whole shifts have no real search to pair with."""
    rows = outcomes.filter(~col("whole_shifts")).sort("adoption_pct", "policy", "draw", "search")
    tracks, search, passenger = arena.later, rows["search"].to_numpy(), rows["passenger"].to_numpy()
    start_lat, start_lon = arena.plane.degrees(tracks.start[search])
    end_lat, end_lon = arena.plane.degrees(
        np.where(passenger < 0, np.nan * 1j, tracks.end[passenger])
    )
    start_time = pl.Series(tracks.start_s[search] * 1000).cast(pl.Datetime("ms", "UTC"))
    return rows.select(
        "search",
        "policy",
        "adoption_pct",
        "draw",
        pl.Series("driver", tracks.driver.tolist()).gather(search),
        start_time.dt.convert_time_zone(arena.clock.timezone).alias("start_time"),
        pl.Series("start_lat", start_lat),
        pl.Series("start_lon", start_lon),
        pl.Series("real_min", _real_min(arena)[search]),
        "search_min",
        (col("passenger") != NO_FARE).alias("found_fare"),
        pl.Series("end_lat", end_lat, nan_to_null=True),
        pl.Series("end_lon", end_lon, nan_to_null=True),
        "empty_km",
        col("^promised.*$"),
    )


class _Sums:
    """Sums over a run's searches, by block of time."""

    def __init__(self, run: pl.DataFrame, blocks: int) -> None:
        self.run, self.blocks = run, blocks
        self.count = np.bincount(run["block"], minlength=blocks)

    def of(self, value: pl.Expr) -> Floats:
        values = self.run.select(value.cast(pl.Float64).fill_null(0)).to_series()
        return np.bincount(self.run["block"], values, self.blocks).astype(float)


def _search_figures(run: _Sums, habit: _Sums) -> dict[str, Row]:
    minutes, promise = col("search_min"), col("promised_min")
    found = {
        "search_min": ratio(run.of(minutes), run.count),
        "change_pct": ratio(run.of(minutes), habit.of(minutes), 100, -100),
        "empty_km": ratio(run.of(col("empty_km")), run.count),
        "no_fare_pct": ratio(run.of(col("passenger") == NO_FARE), run.count, 100),
    }
    if (promised := run.of(promise.is_not_null())).any():
        found["promised_min"] = ratio(run.of(promise.clip(upper_bound=LONGEST_MIN)), promised)
    in_range = minutes.is_between("promised_low_min", "promised_high_min")
    if (ranges := run.of(in_range.is_not_null())).any():
        found["in_range_pct"] = ratio(run.of(in_range), ranges, 100)
    return found


def _shift_figures(run: _Sums, habit: _Sums) -> dict[str, Row]:
    hours = (col("search_min") + col("trip_min")) / 60
    # What habit would have taken in the same hours.
    usual = habit.of(col("takings")) / np.maximum(habit.of(hours), 1e-9) * run.of(hours)
    return {
        "takings_an_hour": ratio(run.of(col("takings")), run.of(hours)),
        "change_pct": ratio(run.of(col("takings")), usual, 100, -100),
    }


def _check(habit: pl.DataFrame) -> Iterator[Row]:
    """Whether `habit` searches as long as the real cabs did, hour by hour and place by place."""
    check = {"experiment": "replay check"}
    for by in ("hour", "district"):
        means = habit.group_by(by).agg(pl.mean("search_min", "real_min"), pl.len()).sort(by)
        means = means.filter(col("len") >= MIN_SLICE)
        for name, search_min, real_min, count in means.rows():
            about = {**check, "metric": "search_min", "slice": f"{by} {name}", "rows": count}
            yield {**about, "method": HABIT, "value": search_min}
            yield {**about, "method": REAL, "value": real_min}
        if means.height > 2:
            value = means.select(pl.corr("search_min", "real_min")).item()
            yield {**check, "method": HABIT, "metric": f"correlation_by_{by}", "value": value}


def _with_facts(arena: Arena, outcomes: pl.DataFrame) -> pl.DataFrame:
    """Add what is known of each outcome's real search, and of the passenger that it found."""
    tracks = arena.later
    search, passenger = outcomes["search"].to_numpy(), outcomes["passenger"].to_numpy()
    square = np.floor(tracks.start.real / DISTRICT_M) + 1j * np.floor(
        tracks.start.imag / DISTRICT_M
    )
    squares, district = np.unique(square, return_inverse=True)
    centres = zip(*arena.plane.degrees((squares + 0.5 + 0.5j) * DISTRICT_M), strict=True)
    return outcomes.with_columns(
        block=blocks(arena)[search],
        hour=hour_of(arena.clock.slot(tracks.start_s))[search],
        district=pl.Series([f"{lat:.3f} {lon:.3f}" for lat, lon in centres]).gather(
            district[search]
        ),
        real_min=_real_min(arena)[search],
        takings=tracks.takings[passenger] * (passenger != NO_FARE),
        trip_min=tracks.trip_s[passenger] / 60 * (passenger != NO_FARE),
    )


def _groups(table: pl.DataFrame, *by: str) -> list[tuple[Any, pl.DataFrame]]:
    return sorted(table.partition_by(*by, as_dict=True).items(), key=lambda group: group[0])


def _real_min(arena: Arena) -> Floats:
    return _capped(arena.later.search_min)


def _capped(minutes: Floats) -> Floats:
    return np.minimum(minutes, LONGEST_MIN)
