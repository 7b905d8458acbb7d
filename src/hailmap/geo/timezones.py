"""The time zone and the country of a place."""

from functools import cache
from importlib.resources import files

import shapely
from tzfpy import get_tz

from hailmap.errors import InputError

PARTS_OF_ZONES: dict[str, dict[str, list[tuple[float, float]]]] = {
    "Asia/Bangkok": {"VN": [(101, 24), (102, 20), (105.7, 16.7), (106, 16), (110, 16), (110, 24)]},
    "Europe/Belgrade": {
        "XK": [(19.9, 42.7), (20.8, 43.2), (21.75, 42.7), (21.5, 42.2), (20.5, 41.8)]
    },
    "Europe/London": {
        "GB-SCT": [
            (-9, 56),
            (-5.5, 55.2),
            (-4.9, 54.5),
            (-3.05, 55),
            (-2, 55.85),
            (1, 61),
            (-9, 61),
        ],
        "GB-NIR": [(-9, 53.9), (-5.3, 53.9), (-5.3, 54.7), (-6.1, 55.4), (-9, 55.4)],
    },
}
"""Rough outlines, as (lon, lat), of the parts of a zone that keep other holidays than the rest.

They need to be exact only where they cross the zone itself.
"""


def timezone_at(lat: float, lon: float) -> str:
    """The IANA zone at a position. On the open sea it starts with 'Etc/'."""
    return get_tz(lon, lat)


def checked_timezone(name: str) -> str:
    if [name] not in _rows("zones"):
        raise InputError(f"Unknown time zone {name!r}. Give an IANA name, such as Europe/Lisbon.")
    return name


def country_at(lat: float, lon: float) -> str | None:
    """The ISO 3166 code of the country at a position, or of a region with its own holidays."""
    timezone = timezone_at(lat, lon)
    for code, corners in PARTS_OF_ZONES.get(timezone, {}).items():
        if shapely.contains_xy(shapely.Polygon(corners), lon, lat):
            return code
    return country_of(timezone)


def country_of(timezone: str) -> str | None:
    """The ISO 3166 code that the tz database lists for a zone, under this name or its newer one."""
    countries = {row[2]: row[0] for row in _rows("zoneinfo/zone.tab")}
    links = {row[2]: row[1] for row in _rows("zoneinfo/tzdata.zi") if row[0] == "L"}
    return countries.get(timezone) or countries.get(links.get(timezone, ""))


@cache
def _rows(name: str) -> list[list[str]]:
    """The words of each line in a file of the tz database."""
    lines = files("tzdata").joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]
