"""Whose days off a fleet keeps."""

import polars as pl

from hailmap.geo.clock import Clock
from hailmap.geo.holidays import chosen_country, city_clock
from hailmap.geo.timezones import country_at


def fleet_clock(timezone: str, country: str | None, trips: pl.DataFrame) -> Clock:
    """The clock of the user's country, else of that at the median pick-up, else of the zone's."""
    lat, lon = trips.select("start_lat", "start_lon").median().row(0)
    found = None if lat is None else country_at(lat, lon)
    return city_clock(timezone, chosen_country(country, found))
