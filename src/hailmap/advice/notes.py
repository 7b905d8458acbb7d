"""Every fallback that an answer can name."""

from enum import IntFlag, auto
from functools import cache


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
    NOT_PERSONAL = auto()
    INFERRED = auto()
    NO_SEARCHES = auto()
    NO_TRACKS = auto()
    FROM_TARIFF = auto()
    FROM_FARES = auto()
    FROM_MINUTES = auto()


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
    Note.NOT_PERSONAL: "The data had no lasting driver IDs, so the advice is not personal.",
    Note.INFERRED: "Pick-ups were inferred from stays, and many are only stops.",
    Note.NO_SEARCHES: "The data shows too few searches, so areas are ranked by demand.",
    Note.NO_TRACKS: "Waits are estimated from the gaps between trips, without tracks.",
    Note.FROM_TARIFF: "The score is takings an hour, by the tariff given.",
    Note.FROM_FARES: "The score is takings an hour, by the recorded fares.",
    Note.FROM_MINUTES: "The score is occupied minutes an hour, as no fares or tariff were given.",
}


@cache
def spelled(notes: int) -> tuple[str, ...]:
    return tuple(text for note, text in TEXTS.items() if notes & note)
