"""From fixes as programs send them to the arrays that the fleet state takes."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.clock import LAST_QUERY_S, UNREADABLE_TIME, Clock
from hailmap.geo.datums import to_wgs84
from hailmap.status import Status

UNREADABLE_STATUS = -1
ID_LETTERS = 200
STATUS_OF_WORD = {status.name.lower(): status.value for status in Status}
STATUS_OF_FLAG: dict[Any, int] = {
    **dict.fromkeys((False, "0", "false"), Status.VACANT),
    **dict.fromkeys((True, "1", "true"), Status.OCCUPIED),
}


class Fixes(NamedTuple):
    """The arguments of `FleetState.observe`."""

    driver: list[str | None]
    lat: Floats
    lon: Floats
    time: Floats
    status: Ints


def parse_fixes(rows: Iterable[Any], clock: Clock, datum: str = "wgs84") -> Fixes:
    """Read dicts of driver, lat, lon, time, and occupied or status.

    What cannot be read becomes a value that `observe` counts as a fault.
    """
    fixes = [row if isinstance(row, Mapping) else {} for row in rows]
    lat, lon = (np.array([_number(fix.get(axis)) for fix in fixes]) for axis in ("lat", "lon"))
    seconds_of_text: dict[str, int] = {}
    return Fixes(
        [_driver(fix.get("driver")) for fix in fixes],
        *to_wgs84(lat, lon, datum),
        np.array([_seconds(fix.get("time"), clock, seconds_of_text) for fix in fixes], float),
        np.array([_status(fix) for fix in fixes], int),
    )


def _driver(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    readable = isinstance(value, str) and len(value) <= ID_LETTERS and value.isprintable()
    return value if readable else None


def _number(value: Any) -> float:
    try:
        return np.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _seconds(value: Any, clock: Clock, seconds_of_text: dict[str, int]) -> float:
    """A batch's fixes share few times, so each text is parsed once."""
    if isinstance(value, str):
        if value not in seconds_of_text:
            seconds_of_text[value] = clock.parse(value)
        return seconds_of_text[value]
    seconds = clock.parse(value) if isinstance(value, datetime) else _number(value)
    return seconds if seconds <= LAST_QUERY_S else UNREADABLE_TIME


def _status(fix: Mapping[str, Any]) -> int:
    """`status` is one of the four words, and wins over `occupied`."""
    if (word := fix.get("status")) is not None:
        return STATUS_OF_WORD.get(str(word).strip().lower(), UNREADABLE_STATUS)
    flag = fix.get("occupied")
    if not isinstance(flag, bool | int | float):
        flag = str(flag).strip().lower()
    return STATUS_OF_FLAG.get(flag, UNREADABLE_STATUS)
