"""The units of trip distances and durations."""

from math import log

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.distance import distance_m
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.parse.values import as_text, most
from hailmap.reading.parse.vocabulary import UNITS_M, UNITS_S, words_of

ENDS = ("start_lat", "start_lon", "end_lat", "end_lon")
DETOUR = 1.3
"""A ride's usual length over the straight line. It tells kilometres from miles."""
SHORTEST_LINE_M = 300


def distance_unit_m(name: str, given: str | None, trips: pl.DataFrame) -> float | None:
    """Metres in the unit, by the user, the name, or the `ENDS` and `distance` of some trips."""
    if unit_m := _named(UNITS_M, name, given, "--distance-unit"):
        return unit_m
    line_m, distance = distance_m(*(trips[end] for end in ENDS)), trips["distance"]
    ratio = (line_m / distance).filter((line_m > SHORTEST_LINE_M) & (distance > 0)).median()
    if not isinstance(ratio, float):
        return None
    return min(set(UNITS_M.values()), key=lambda unit_m: abs(log(unit_m / ratio / DETOUR)))


def duration_unit_s(table: Table, column: str, given: str | None) -> float | None:
    cells = table.sample[column]
    if cells.dtype == pl.Duration or most(as_text(cells).str.contains(r"\d:\d\d:\d\d")):
        return 1.0
    return _named(UNITS_S, title(table, column), given, "--duration-unit")


def unknown_duration(table: Table, column: str) -> InputError:
    return InputError(
        f"{table.name}: cannot tell the unit of the durations in {label(table, column)}. "
        "Give --duration-unit s, min or h."
    )


def unit_name(units: dict[str, float], size: float) -> str:
    return next(name for name in units if units[name] == size)


def _named(units: dict[str, float], name: str, given: str | None, option: str) -> float | None:
    if given and given not in units:
        names = dict.fromkeys(unit_name(units, size) for size in units.values())
        raise InputError(f"{option} is {given!r}: give one of {', '.join(names)}.")
    return next((units[word] for word in (given, *words_of(name)) if word in units), None)
