"""The time zone of a place, and the country of a time zone."""

from importlib.resources import files

from tzfpy import get_tz

from hailmap.errors import InputError


def timezone_at(lat: float, lon: float) -> str:
    """The IANA zone at a position. On the open sea it starts with 'Etc/'."""
    return get_tz(lon, lat)


def checked_timezone(name: str) -> str:
    if name not in files("tzdata").joinpath("zones").read_text(encoding="utf-8").split():
        raise InputError(f"Unknown time zone {name!r}. Give an IANA name, such as Europe/Lisbon.")
    return name


def country_of(timezone: str) -> str | None:
    """The ISO 3166 code that the tz database lists for a zone."""
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return next((row[0] for row in rows if row[2] == timezone), None)
