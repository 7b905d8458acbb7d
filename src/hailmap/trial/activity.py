"""What each driver did while on duty, including the searches that ended without a fare."""

from dataclasses import dataclass
from functools import partial

import polars as pl
from polars import col

from hailmap.errors import InputError
from hailmap.geo.distance import distance_m
from hailmap.ids import unpadded
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.parse.schemas import TRIP
from hailmap.settings import Cleaning, Extraction
from hailmap.status import Status
from hailmap.trips.checks import check_sound
from hailmap.trips.engines.job import open_job
from hailmap.trips.from_flag import QUEUE_M
from hailmap.trips.gap_checks import OVERLAPPING
from hailmap.trips.stretches import MOMENT, SEARCH_COLUMNS, WALKING_M_S, Stretches
from hailmap.trips.tally import Tally

PIECE_S = 300
"""A tracked search is kept in pieces of about this length, which show where the cab went."""
SPAN = pl.Schema(
    {name: TRIP[name] for name in SEARCH_COLUMNS}
    | dict.fromkeys(["vacant", "pickup", "booked"], pl.Boolean)
    | {"fare": TRIP["fare"]}
)


@dataclass(frozen=True)
class Activity:
    """A fleet's time on duty."""

    spans: pl.DataFrame
    """The columns of `SPAN`, by driver and time. Times are Unix seconds, and IDs are unpadded.

    A span is `vacant`, or else occupied or on the way to a job. `pickup` marks one that begins
    with a fare, `booked` one that is no street hail, and `fare` is null where it is unknown.
    """
    tally: Tally
    timezone: str
    tracked: bool
    """Whether vacant cabs were seen. Otherwise only the gaps between trips are known."""

    @property
    def first_s(self) -> int:
        return self.spans.select(pl.min("start_time")).item()

    @property
    def last_s(self) -> int:
        return self.spans.select(pl.max("end_time")).item()


def read_activity(source: Input, settings: Extraction, progress: Progress = silent) -> Activity:
    """Clean traces or trip records, and keep each driver's time on duty."""
    job = open_job(source, settings)
    found = list(job.run(partial(_summary, settings=settings), progress))
    trips = pl.concat(trips for trips, _, _ in found) if found else None
    check_sound(job.inputs.name, job.tally, trips)
    spans = pl.concat(spans for _, spans, _ in found)
    if not spans["vacant"].any():
        raise InputError(
            f"{job.inputs.name}: no vacant time can be measured, and a trial compares it. Give "
            "traces with a status, or all trip records with their drivers and exact times."
        )
    names = {driver: unpadded(driver) for driver in spans["driver"].unique()}
    spans = spans.with_columns(col("driver").replace_strict(names))
    spans = spans.sort("driver", "start_time", "end_time")
    tracked = any(tracked for _, _, tracked in found)
    return Activity(spans, job.tally, job.inputs.timezone, tracked)


def _summary(
    bucket: Stretches, tally: Tally, settings: Cleaning
) -> tuple[pl.DataFrame, pl.DataFrame, bool]:
    """A bucket's trips, its spans, and whether it is tracked."""
    if bucket.states is None:
        spans = _from_trips(bucket, tally, settings)
    else:
        spans = _from_states(bucket.states, tally, settings)
    return bucket.trips, spans.select(SPAN.names()).cast(SPAN), bucket.tracked


def _from_states(states: pl.LazyFrame, tally: Tally, settings: Cleaning) -> pl.DataFrame:
    """Join the legs on duty into spans. No rule here asks how a search ended."""
    after_time_off = col("first") | (col("leg_s") > settings.max_search_s)
    back_at_work = pl.when(after_time_off).then("time").forward_fill()
    legs = states.select(
        "driver",
        "status",
        "booked",
        *(col(name).alias(f"start_{name}") for name in MOMENT),
        *(col(name).shift(-1).alias(f"end_{name}") for name in MOMENT),
        *(col(name).shift(-1) for name in ("leg_s", "leg_m", "cut")),
        last=col("first").shift(-1, fill_value=True),
        opens=col("time") == col("since_s"),
        pickup=(col("status") == Status.OCCUPIED) & (col("time") == col("since_s")) & ~col("first"),
        elapsed_s=col("time") - pl.max_horizontal("since_s", back_at_work),
        vacant=col("status") == Status.VACANT,
    )
    seconds, heard = col("leg_s"), ~col("cut")
    # Meters sleep in a queue, so a silent cab that stays where it is may be waiting for a fare.
    waiting = heard | (col("leg_m") < QUEUE_M)
    driving = heard & (col("leg_m") > WALKING_M_S * seconds)
    longest_s = pl.when("vacant").then(settings.max_search_s).otherwise(settings.max_trip_s)
    in_time = (col("elapsed_s") < longest_s) & (seconds <= longest_s)
    on_duty = driving | (in_time & (waiting | ~col("vacant")))
    legs = legs.with_columns(on_duty=on_duty & ~col("last") & (col("status") != Status.OFF))

    # A pick-up counts even if nothing is heard after it.
    legs = legs.with_columns(
        end_time=pl.when("on_duty").then("end_time").otherwise("start_time"),
        distance_m=pl.when(col("on_duty") & heard).then("leg_m").otherwise(0),
    ).filter(col("on_duty") | col("pickup"), tally.window.holds(col("start_time")))
    piece = pl.when("vacant").then(col("elapsed_s") // PIECE_S).otherwise(0)
    goes_on = (
        (col("driver") == col("driver").shift())
        & (col("start_time") == col("end_time").shift())
        & (piece == piece.shift())
        & ~col("opens")
    )
    spans = legs.group_by(span=(~goes_on).fill_null(True).cum_sum()).agg(
        pl.first("driver", "start_time", "start_lat", "start_lon", "vacant", "pickup"),
        pl.last("end_time", "end_lat", "end_lon"),
        pl.sum("distance_m").round(),
        booked=(col("booked") | (col("status") == Status.BOOKED)).first(),
    )
    return spans.with_columns(fare=None).collect()


def _from_trips(bucket: Stretches, tally: Tally, settings: Cleaning) -> pl.DataFrame:
    """Without tracks, the time on duty is the trips and the gaps that are no time off."""
    shared = list(tally.devices.get(OVERLAPPING, ()))
    trips = bucket.trips.filter(~col("driver").cast(pl.String).is_in(["", *shared]))
    if bucket.searches.is_empty():
        trips = trips.clear()  # Their gaps are unknown, as in a sample of the trips.
    before = trips.select(
        "driver",
        *(col(f"end_{name}").shift().over("driver").alias(f"start_{name}") for name in MOMENT),
        *(col(f"start_{name}").alias(f"end_{name}") for name in MOMENT),
        "booked",
    )
    seconds = col("end_time") - col("start_time")
    until_booked = before.filter("booked", seconds.is_between(1, settings.max_search_s))
    until_booked = until_booked.with_columns(
        distance_m=distance_m(col("start_lat"), col("start_lon"), col("end_lat"), col("end_lon"))
    )
    gaps = pl.concat(
        [part.select(SEARCH_COLUMNS) for part in (bucket.searches, until_booked)],
        how="vertical_relaxed",
    )
    gaps = gaps.with_columns(vacant=True, pickup=False, booked=False)
    trips = trips.with_columns(col("end_time").fill_null(col("start_time")))
    trips = trips.with_columns(vacant=False, pickup=True)
    return pl.concat([gaps, trips], how="diagonal_relaxed")
