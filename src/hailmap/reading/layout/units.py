"""The units of trip distances and durations."""

from math import log

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S
from hailmap.geo.distance import distance_m
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.parse.names import words_of
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.times import DATE_ORDERS, read_times, with_dates
from hailmap.reading.parse.values import as_number, as_text, most
from hailmap.reading.parse.vocabulary import UNITS_M, UNITS_S
from hailmap.settings import Content

ENDS = ("start_lat", "start_lon", "end_lat", "end_lon")
DETOUR = 1.3
"""A ride's usual length over the straight line. It tells kilometres from miles."""
SHORTEST_LINE_M = 300
ROUNDED_S = 300
"""End times that are all multiples of this were rounded, and a duration is more exact."""


def distance_unit_m(name: str, given: str | None, trips: pl.DataFrame) -> float | None:
    """Metres in the unit, by the user, the name, or the `ENDS` and `distance` of some trips."""
    if unit_m := _named(UNITS_M, name, given, "--distance-unit"):
        return unit_m
    line_m, distance = distance_m(*(trips[end] for end in ENDS)), trips["distance"]
    ratio = (line_m / distance).filter((line_m > SHORTEST_LINE_M) & (distance > 0)).median()
    if not isinstance(ratio, float):
        return None
    return min(set(UNITS_M.values()), key=lambda unit_m: abs(log(unit_m / ratio / DETOUR)))


def are_rounded(table: Table, roles: Roles, settings: Content) -> bool:
    """Whether the trips' end times are rounded, and there are durations to use instead."""
    ends = _times_of_day(table, roles["end_time"], settings)
    rounded = ends.count() > 0 and (ends % ROUNDED_S == 0).all()
    return rounded and table.sample[roles["duration"]].count() > 0


def duration_unit_s(table: Table, roles: Roles, settings: Content) -> float:
    """Seconds in the unit, by the cells, the user, the name, or the trips' rounded times."""
    column = roles["duration"]
    cells = table.sample[column]
    if cells.dtype == pl.Duration or most(as_text(cells).str.contains(r"\d:\d\d:\d\d")):
        return 1.0
    unit_s = _named(UNITS_S, title(table, column), settings.duration_unit, "--duration-unit")
    if not unit_s and "end_time" in roles:
        unit_s = _fitting_unit_s(table, roles, settings)
    if not unit_s:
        raise InputError(
            f"{table.name}: cannot tell the unit of the durations in {label(table, column)}. "
            "Give --duration-unit s, min or h."
        )
    return unit_s


def _fitting_unit_s(table: Table, roles: Roles, settings: Content) -> float | None:
    """The unit in which the durations add up to about the time from the starts to the ends."""
    start, end = (_times_of_day(table, roles[f"{at}_time"], settings) for at in ("start", "end"))
    spans_s = (end - start + DAY_S // 2) % DAY_S - DAY_S // 2
    durations = as_number(table.sample[roles["duration"]])
    trips = pl.DataFrame({"span_s": spans_s, "duration": durations}).drop_nulls()
    span_s, duration = trips.sum().row(0)
    fitting = (unit for unit in UNITS_S.values() if span_s / 2 < duration * unit < span_s * 2)
    return next(fitting, None)


def _times_of_day(table: Table, column: str, settings: Content) -> pl.Series:
    """Seconds since midnight, which can be read before the order of day and month is known."""
    cells = table.sample[column]
    found = [read_times(cells, order, settings.time_format) for order in DATE_ORDERS]
    found.append(read_times(with_dates(pl.Series(["2000-01-01"]), cells)))
    return pl.select(pl.coalesce(times["seconds"] for times in found)).to_series() % DAY_S


def unit_name(units: dict[str, float], size: float) -> str:
    return next(name for name in units if units[name] == size)


def _named(units: dict[str, float], name: str, given: str | None, option: str) -> float | None:
    if given and given not in units:
        names = dict.fromkeys(unit_name(units, size) for size in units.values())
        raise InputError(f"{option} is {given!r}: give one of {', '.join(names)}.")
    return next((units[word] for word in (given, *words_of(name)) if word in units), None)
