"""A defined answer for every query: its areas, their figures, and each fallback named."""

from typing import TYPE_CHECKING

import numpy as np

from hailmap.advice.answers import Answers, Queries
from hailmap.advice.notes import Note
from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.distance import distance_m
from hailmap.planning.assignment import SHORTLIST, spread
from hailmap.planning.shortlist import Shortlist
from hailmap.planning.wait import RANGE, Moments
from hailmap.settings import Asking

if TYPE_CHECKING:
    from hailmap.advice.model import Model

CITY_MARGIN_M = 20_000
THIN_PICKUPS = 5
LONG_WAIT_MIN = 20
ROUND_S = 300
"""Cabs that ask within one such round are assigned together."""
MEMORY_S = 480
"""Advice from earlier rounds fades over about the time that a search takes."""
CHUNK_QUERIES = 20_000
BASIS_NOTES = {
    "tariff": Note.FROM_TARIFF,
    "recorded fares": Note.FROM_FARES,
    "occupied minutes": Note.FROM_MINUTES,
}


def answer(model: "Model", queries: Queries, asking: Asking, load: Floats | None = None) -> Answers:
    """With a `load`, the cabs already sent to each area, the queries are spread."""
    moments, goal = Moments.at(model.clock, queries.time), goal_of(model, asking)
    if load is None:
        options = model.ranker.shortlist(
            _valid(queries), moments, goal, asking.top, asking.radius_m
        )
    else:
        options = _in_rounds(model, _valid(queries), moments, asking, load)
    return _described(model, queries, asking, moments.slot, options)


def _in_rounds(
    model: "Model", queries: Queries, moments: Moments, asking: Asking, load: Floats
) -> Shortlist:
    order, goal = np.argsort(queries.time, kind="stable"), goal_of(model, asking)
    found, last_s = Shortlist.empty(len(order), asking.top), None
    for first in range(0, len(order), CHUNK_QUERIES):
        chunk = order[first : first + CHUNK_QUERIES]
        when, time = moments.where(chunk), queries.time[chunk]
        options = model.ranker.shortlist(
            queries.where(chunk), when, goal, SHORTLIST, asking.radius_m
        )
        for cabs in np.split(np.arange(len(chunk)), np.flatnonzero(np.diff(time // ROUND_S)) + 1):
            load = load * np.exp(((last_s or time[cabs[-1]]) - time[cabs[-1]]) / MEMORY_S)
            shared = spread(
                options.part(cabs, slice(None)), when.slot[cabs], model.waits, goal, load
            )
            rows, last_s = chunk[cabs], time[cabs[-1]]
            found.area[rows], found.figures[:, rows] = shared.part(slice(None), slice(asking.top))
    return found


def goal_of(model: "Model", asking: Asking) -> str:
    return (asking.goal or "wait") if model.waits else "demand"


def _valid(queries: Queries) -> Queries:
    """Move unanswerable queries to the South Pole, where nothing is in reach."""
    good = _on_earth(queries.lat, queries.lon) & (queries.time >= 0)
    return queries._replace(
        lat=np.where(good, queries.lat, -90), lon=np.where(good, queries.lon, 0)
    )


def _described(
    model: "Model", queries: Queries, asking: Asking, slot: Ints, options: Shortlist
) -> Answers:
    area, cost, plans = options.area, options.cost, options.plans
    goal, waits = goal_of(model, asking), model.waits
    if goal == "demand" or not waits:
        score = np.exp(-cost)
    else:
        score = 60 / cost if goal == "wait" else waits.worth_a_min[slot, None] * (60 - cost)
    minutes = np.array([plans.wait_min, *map(plans.quantile_min, RANGE), plans.drive_min], float)
    names = ("wait_min", "wait_low_min", "wait_high_min", "drive_min")
    pickups = model.pickups[slot[:, None], area]
    figures = {
        "score": score.astype(float).round(6),
        **dict(zip(names, minutes.round(2), strict=True)),
        "pickups": pickups,
    }

    found, notes = area >= 0, np.zeros(len(area), int)
    answered = found[:, 0]
    tests = {
        Note.UNKNOWN_DRIVER if model.drivers else Note.NOT_PERSONAL: answered
        & (queries.driver < 0),
        Note.FEWER_AREAS: answered & ~found[:, -1],
        Note.NO_POINT: (found & (model.points.of_area[area, 0] < 0)).any(1),
        Note.THIN_DATA: answered & (pickups[:, 0] < THIN_PICKUPS),
        Note.LONG_WAIT: (plans.wait_min[:, 0] > LONG_WAIT_MIN) & (goal == "wait"),
        _caveats(model, asking): answered,
    }
    if not answered.all():
        tests |= _causes(model, queries, ~answered)
    for note, test in tests.items():
        notes |= test * note.value
    return Answers(area, figures, notes, slot)


def _caveats(model: "Model", asking: Asking) -> Note:
    notes = Note.INFERRED if "stay" in model.facts["evidence"] else Note(0)
    if not model.drivers:
        notes |= Note.NOT_PERSONAL
    if not model.waits:
        return notes if asking.goal in (None, "demand") else notes | Note.NO_SEARCHES
    if asking.goal == "earnings":
        notes |= BASIS_NOTES[model.map_info.basis]
    return notes if model.waits.tracked else notes | Note.NO_TRACKS


def _causes(model: "Model", queries: Queries, empty: Bools) -> dict[Note, Bools]:
    placed, inside = _on_earth(queries.lat, queries.lon), _in_city(model, queries.lat, queries.lon)
    swapped = empty & ~inside & _in_city(model, queries.lon, queries.lat)
    return {
        Note.BAD_POSITION: ~placed,
        Note.BAD_TIME: queries.time < 0,
        Note.SWAPPED: swapped,
        Note.OUTSIDE: empty & placed & ~inside & ~swapped,
        Note.NOTHING_IN_REACH: empty & inside & (queries.time >= 0),
    }


def _on_earth(lat: Floats, lon: Floats) -> Bools:
    return (np.abs(lat) <= 90) & (np.abs(lon) <= 180)


def _in_city(model: "Model", lat: Floats, lon: Floats) -> Bools:
    middle_lat, middle_lon, radius_m = model.areas.circle
    inside = _on_earth(lat, lon)
    metres = distance_m(lat[inside], lon[inside], middle_lat, middle_lon)
    inside[inside] = metres <= radius_m + CITY_MARGIN_M
    return inside
