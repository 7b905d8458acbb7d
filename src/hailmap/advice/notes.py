"""Every fallback that an answer can name, and when it applies."""

from enum import IntFlag, auto
from functools import cache
from typing import Any

import numpy as np

from hailmap.advice.parts import UNKNOWN_DRIVER, ModelParts
from hailmap.arrays import Bools, Floats, Ints
from hailmap.fleet.queries import Queries
from hailmap.geo.clock import DAY_S
from hailmap.geo.distance import distance_m, on_earth
from hailmap.planning.ranked import RankedAreas
from hailmap.settings import Asking

CITY_MARGIN_M = 20_000
THIN_PICKUPS = 5
LONG_WAIT_MIN = 20
OLD_MODEL_DAYS = 90
"""After a season, demand has moved with the weather, the terms and the tourists."""


class Note(IntFlag):
    BAD_POSITION = auto()
    BAD_TIME = auto()
    SWAPPED = auto()
    OUTSIDE = auto()
    NOTHING_IN_REACH = auto()
    FEWER_AREAS = auto()
    UNKNOWN_DRIVER = auto()
    NO_POINT = auto()
    THIN_DATA = auto()
    LONG_WAIT = auto()
    STAND = auto()
    FEED_STOPPED = auto()
    NOT_PERSONAL = auto()
    INFERRED = auto()
    NO_SEARCHES = auto()
    NO_TRACKS = auto()
    FROM_TARIFF = auto()
    FROM_FARES = auto()
    FROM_MINUTES = auto()
    OLD_MODEL = auto()
    NO_CONTEXT = auto()


TEXTS = {
    Note.BAD_POSITION: "Impossible position, or none: give a latitude from -90 to 90 and a "
    "longitude from -180 to 180.",
    Note.BAD_TIME: "Unreadable time: write it as 2024-05-17T18:30, in a year from 1970 to 2999.",
    Note.SWAPPED: "Latitude and longitude look swapped: exchanged, they lie in the city.",
    Note.OUTSIDE: "The position is outside the city that the model covers.",
    Note.NOTHING_IN_REACH: "No area with pick-ups is in reach: widen the radius.",
    Note.FEWER_AREAS: "Fewer areas are in reach than were asked for.",
    Note.UNKNOWN_DRIVER: "Unknown driver: the advice is that for any driver.",
    Note.NO_POINT: "No point is known in some of these areas.",
    Note.THIN_DATA: "Thin data: few pick-ups stand behind the first area at this hour.",
    Note.LONG_WAIT: "The wait is long here: a wider radius may find a quicker fare.",
    Note.FEED_STOPPED: "The feed of fixes has stopped, so this is the advice for a usual day.",
    Note.STAND: "The first area is a stand: join its queue.",
    Note.NOT_PERSONAL: "The data had no lasting driver IDs, so the advice is not personal.",
    Note.INFERRED: "Pick-ups were inferred from stays, and many are only stops.",
    Note.NO_SEARCHES: "The data shows too few searches, so areas are ranked by demand.",
    Note.NO_TRACKS: "Waits are estimated from the gaps between trips, without tracks.",
    Note.FROM_TARIFF: "The score is takings an hour, by the tariff given.",
    Note.FROM_FARES: "The score is takings an hour, by the recorded fares.",
    Note.FROM_MINUTES: "The score is occupied minutes an hour, as no fares or tariff were given.",
    Note.OLD_MODEL: f"Old model: its data ends over {OLD_MODEL_DAYS} days before this time. "
    "Build it again from recent days.",
    Note.NO_CONTEXT: "Context is missing for this time, so usual conditions are assumed.",
}
BASIS_NOTES = {
    "tariff": Note.FROM_TARIFF,
    "recorded fares": Note.FROM_FARES,
    "occupied minutes": Note.FROM_MINUTES,
}


@cache
def note_texts(notes: int) -> tuple[str, ...]:
    """The sentences for some flags."""
    return tuple(text for note, text in TEXTS.items() if notes & note)


def is_answerable(queries: Any) -> Bools:
    """Whether a query, or each of many, has a position on the globe and a readable time."""
    return on_earth(queries.lat, queries.lon) & (queries.time >= 0)


def notes_for(
    model: ModelParts, queries: Queries, asking: Asking, ranked: RankedAreas, pickups: Ints
) -> Ints:
    """The flags of each answer. `pickups` is the evidence behind each of its areas."""
    found = ranked.area >= 0
    answered = found[:, 0]
    unknown = np.array([model.driver_number(name) == UNKNOWN_DRIVER for name in queries.driver])
    could_widen = asking.radius_m is not None and asking.goal in (None, "wait")
    applies = {
        Note.UNKNOWN_DRIVER: answered & unknown.astype(bool) & bool(model.drivers),
        Note.FEWER_AREAS: answered & ~found[:, -1],
        Note.NO_POINT: (found & (model.points.of_area[ranked.area, 0] < 0)).any(1),
        Note.THIN_DATA: answered & (pickups[:, 0] < THIN_PICKUPS),
        Note.LONG_WAIT: (ranked.wait_min[:, 0] > LONG_WAIT_MIN) & could_widen,
        Note.OLD_MODEL: answered & (queries.time > model.last_pickup_s + OLD_MODEL_DAYS * DAY_S),
    }
    if model.waits:
        applies[Note.STAND] = (ranked.area[:, :1] == model.waits.stands.area).any(1)
    if (factors := model.factors) and model.area_context:
        none_given = model.context is None and bool(factors.terms)
        missing = factors.is_missing(model.area_context, queries.time) | none_given
        applies[Note.NO_CONTEXT] = answered & missing
    if not answered.all():
        applies |= _why_unanswered(model, queries, ~answered)
    notes = answered * _caveats(model, asking).value
    for note, rows in applies.items():
        notes |= rows * note.value
    return notes


def _caveats(model: ModelParts, asking: Asking) -> Note:
    """What holds for every answer of a model."""
    notes = Note.INFERRED if model.inferred else Note(0)
    if not model.drivers:
        notes |= Note.NOT_PERSONAL
    if not model.waits:
        return notes if asking.goal in (None, "demand") else notes | Note.NO_SEARCHES
    if asking.goal == "earnings":
        notes |= BASIS_NOTES[model.map_info.basis]
    return notes if model.waits.tracked else notes | Note.NO_TRACKS


def _why_unanswered(model: ModelParts, queries: Queries, empty: Bools) -> dict[Note, Bools]:
    placed = on_earth(queries.lat, queries.lon)
    inside = _in_city(model, queries.lat, queries.lon)
    swapped = empty & ~inside & _in_city(model, queries.lon, queries.lat)
    return {
        Note.BAD_POSITION: ~placed,
        Note.BAD_TIME: queries.time < 0,
        Note.SWAPPED: swapped,
        Note.OUTSIDE: empty & placed & ~inside & ~swapped,
        Note.NOTHING_IN_REACH: empty & inside & (queries.time >= 0),
    }


def _in_city(model: ModelParts, lat: Floats, lon: Floats) -> Bools:
    middle_lat, middle_lon, radius_m = model.areas.circle
    inside = on_earth(lat, lon)
    metres = distance_m(lat[inside], lon[inside], middle_lat, middle_lon)
    inside[inside] = metres <= radius_m + CITY_MARGIN_M
    return inside
