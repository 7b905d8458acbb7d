"""The held-out days as a market: the real shifts, and the real passengers, who are finite."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from polars import col
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints
from hailmap.evaluation.holdout import Holdout
from hailmap.features.fares import takings
from hailmap.geo.areas import Areas
from hailmap.geo.distance import offsets_m
from hailmap.geo.slots import SLOTS
from hailmap.reading.parse.positions import position

STEP_S = 60
HABITS = 16
"""An unadvised cab copies one of this many earlier searches that began nearest to it."""
HOUR_M = 400
"""In choosing them, an hour's difference counts as this many metres."""


@dataclass(frozen=True)
class Market:
    centre: np.ndarray
    """Of each area. Positions are complex metres: east + north * 1j."""
    start_s: int
    slot: Ints
    """Of each step."""
    day: Ints
    fares: dict[str, np.ndarray]
    """By `step`: `start`, `end`, `end_area`, `steps` of the trip, and `takings`."""
    shifts: dict[str, np.ndarray]
    """By `step`: `start`, `area`, and the step at which the shift is `over`."""
    habits: dict[str, np.ndarray]
    """Earlier searches: `start`, `end_area`, `steps`, `metres`, and where `first` in `paths`."""
    paths: np.ndarray
    habit_of: Ints
    """Slots x areas x `HABITS`."""
    m_a_step: Floats
    """By slot: how far a cab gets, as the crow flies."""
    detour: float
    circling_m: float
    """The metres a step that a vacant cab drives."""
    real_search_min: float


def market(holdout: Holdout, areas: Areas, tariff: tuple[float, float, float] | None) -> Market:
    """A shift is an unbroken chain of searches and trips, and each of its trips is a passenger."""
    later, clock = holdout.later, holdout.later.clock
    plane = partial(offsets_m, *areas.circle[:2])
    centre = plane(*areas.centres)
    tree = KDTree(np.c_[centre.real, centre.imag])

    def nearest(at: np.ndarray) -> Ints:
        return tree.query(np.c_[at.real, at.imag])[1]

    trips = later.trips.with_columns(takings=takings(later.trips, tariff)[0])
    cycles = (
        holdout.searches.select(
            "driver", "start_lat", "start_lon", free="start_time", at="end_time"
        )
        .join(trips, left_on=["driver", "at"], right_on=["driver", "start_time"], suffix="_fare")
        .sort("driver", "at")
    )
    follows = (col("driver") == col("driver").shift()) & (col("free") == col("end_time").shift())
    chains = cycles.group_by(shift=(~follows.fill_null(False)).cum_sum()).agg(
        pl.first("free", "start_lat", "start_lon"), pl.last("end_time")
    )
    chains, cycles = chains.sort("free", "shift"), cycles.sort("at", "driver")
    first_s = chains["free"][0]

    def steps(seconds: pl.Series) -> Ints:
        return np.rint(seconds.to_numpy() / STEP_S).astype(int)

    end, start = plane(*position(cycles, "end_")), plane(*position(chains, "start_"))
    fares = {
        "step": steps(cycles["at"] - first_s),
        "start": plane(cycles["start_lat_fare"].to_numpy(), cycles["start_lon_fare"].to_numpy()),
        "end": end,
        "end_area": nearest(end),
        "steps": np.maximum(steps(cycles["end_time"] - cycles["at"]), 1),
        "takings": cycles["takings"].to_numpy(),
    }
    shifts = {
        "step": steps(chains["free"] - first_s),
        "start": start,
        "area": nearest(start),
        "over": steps(chains["end_time"] - first_s),
    }

    past = holdout.earlier.activity.searches.filter(queue_s=0)
    begun, ended = plane(*position(past, "start_")), plane(*position(past, "end_"))
    minutes = past["path_lat"].list.len().to_numpy().astype(int)
    habits = {
        "start": begun,
        "end_area": nearest(ended),
        "steps": minutes,
        "first": np.cumsum(minutes) - minutes,
        "metres": past["distance_m"].to_numpy(),
    }

    def context(at: np.ndarray, slot: Ints) -> Floats:
        hour = np.exp(2j * np.pi * slot / 24) * HOUR_M * 24 / (2 * np.pi)
        parts = np.broadcast_arrays(at.real, at.imag, hour.real, hour.imag, slot // 24 * 2 * HOUR_M)
        return np.stack(parts, -1)

    known = KDTree(context(begun, clock.slot(past["start_time"].to_numpy())))
    count = min(HABITS, past.height)
    habit_of = known.query(
        context(centre, np.arange(SLOTS)[:, None]), range(1, count + 1), workers=-1
    )[1]

    rides = holdout.earlier.activity.trips
    straight_m = np.abs(plane(*position(rides, "end_")) - plane(*position(rides, "start_")))
    short, pickups = straight_m < np.quantile(straight_m, 0.8) + 1, holdout.earlier.task.pickups
    metres, seconds = (
        np.bincount(pickups.slot[short], x[short], SLOTS) + 20 * x[short].mean()
        for x in (straight_m, pickups.trip_s)
    )
    time = first_s + STEP_S * np.arange(shifts["over"].max() + 1)
    return Market(
        centre=centre,
        start_s=first_s,
        slot=clock.slot(time),
        day=clock.day(time) - clock.day(time[:1]),
        fares=fares,
        shifts=shifts,
        habits=habits,
        paths=plane(
            *position(past.select(col("path_lat", "path_lon").explode().cast(float)), "path_")
        ),
        habit_of=habit_of.astype(np.int32),
        m_a_step=STEP_S * metres / seconds,
        detour=pickups.trip_m[short].sum() / straight_m[short].sum(),
        circling_m=habits["metres"].sum() / habits["steps"].sum(),
        real_search_min=float((cycles["at"] - cycles["free"]).to_numpy().mean()) / 60,
    )
