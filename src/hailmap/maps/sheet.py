"""The report below its map: a page to print for each kind of day, and the account of the data."""

from dataclasses import dataclass, replace
from datetime import datetime

import jinja2
import numpy as np

from hailmap.advice.directions import HERE, directions
from hailmap.advice.model import Model
from hailmap.arrays import Floats, Ints
from hailmap.geo.distance import east_of, offsets_m
from hailmap.geo.slots import HOURS, slot_of
from hailmap.maps.best_places import (
    ENOUGH_PICKUPS,
    Hours,
    Place,
    choose_places,
    merged_hours,
    merits,
)
from hailmap.maps.layers import layers
from hailmap.maps.sheet_map import HALF, SmallMap, small_map
from hailmap.trips.reasons import breakdowns, remarks

DAY_START = 5
"""A page's day runs from this hour to the same hour of the next morning."""
DAYTIME = "Morning to midnight"


@dataclass(frozen=True)
class Page:
    """The advice for one kind of day."""

    day_off: bool
    places: list[Place]
    parts: dict[str, list[Hours]]
    """The day and the two kinds of night after it, under their headings."""
    figures: Floats
    """Slots x places: the usual wait, or without waits the pick-ups an hour."""
    map: SmallMap | None
    """None if there are no places."""
    has_days: bool
    """Whether the data holds any day of this kind."""

    def figure(self, hours: Hours, place: int) -> str:
        """A place's figure in some hours, as a whole number or a range."""
        values = self.figures[hours.slots, place].round().clip(min=1)
        low, high = values.min(), values.max()
        return f"{low:.0f}" if low == high else f"{low:.0f}\N{EN DASH}{high:.0f}"


def sheet_html(model: Model, title: str | None = None) -> str:
    """The pages and the account with their style, as HTML for a page's body. Text is escaped."""
    loader = jinja2.PackageLoader("hailmap.maps", "static/sheet")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    return environment.get_template("sheet.html").render(
        city=title or city_name(model),
        dates=_dates(model),
        pages=pages(model),
        has_waits=bool(model.waits),
        inferred=model.inferred,
        facts=model.facts,
        breakdowns=breakdowns(model.facts),
        remarks=remarks(model.facts),
        enough_pickups=ENOUGH_PICKUPS,
        half=HALF,
    )


def city_name(model: Model) -> str:
    """What to call a city whose name is not known. Its time zone may be named after another."""
    if model.facts.get("generated"):
        return "A generated city"
    lat, lon = _centre(model)
    north_south, east_west = "N" if lat >= 0 else "S", "E" if lon >= 0 else "W"
    return f"The city at {abs(lat):.1f}° {north_south}, {abs(lon):.1f}° {east_west}"


def pages(model: Model) -> list[Page]:
    """The page for workdays, and that for days off."""
    values = layers(model)
    merit, centre = merits(model, values), _centre(model)
    figures = values["wait" if model.waits else "pickups"]
    found = []
    for day_off in (False, True):
        slots = _slots(day_off)
        places = choose_places(model, merit, np.concatenate(list(slots.values())))
        area = [place.area for place in places]
        parts = {heading: merged_hours(merit[:, area], part) for heading, part in slots.items()}
        lat, lon = np.array([(place.lat, place.lon) for place in places]).reshape(-1, 2).T
        places_m = offsets_m(*centre, lat, lon)
        named = list(map(_named, places, directions(*centre, lat, lon)))
        drawn = small_map(model.map_info, centre, places_m) if places else None
        has_days = bool(model.counts.pickups[slots[DAYTIME]].any())
        found.append(Page(day_off, named, parts, figures[:, area], drawn, has_days))
    return found


def _slots(day_off: bool) -> dict[str, Ints]:
    """The slots of a page's parts. After midnight they are the next day's, of either kind."""
    night = np.arange(DAY_START)
    before_day_off = "After midnight, before a day off"
    before_workday = "After midnight, before a workday"
    nights = {before_workday: slot_of(night, False), before_day_off: slot_of(night, True)}
    usual = before_day_off if day_off else before_workday
    day = slot_of(np.arange(DAY_START, HOURS), day_off)
    return {DAYTIME: day, usual: nights.pop(usual), **nights}


def _centre(model: Model) -> tuple[float, float]:
    """The median position of the pick-ups."""
    lat, lon = model.areas.centres
    pickups = model.counts.pickups.sum(0) * model.advisable
    east = east_of(lon, lon[0])
    lat_median, east_median = (
        np.quantile(degrees, 0.5, weights=pickups, method="inverted_cdf") for degrees in (lat, east)
    )
    return float(lat_median), float(east_of(lon[0] + east_median, 0))


def _named(place: Place, way_from_centre: str) -> Place:
    """Give a place with no name its address, or else its distance and direction."""
    way = "The centre" if way_from_centre == HERE else f"{way_from_centre} of centre"
    return replace(place, name=place.name or place.address or way)


def _dates(model: Model) -> str:
    """The days of the first and the last pick-up, as in '17 May 2008 to 2 June 2008'."""
    times = (model.facts["first_pickup"], model.facts["last_pickup"])
    days = sorted({datetime.fromisoformat(time).date() for time in times})
    return " to ".join(f"{day.day} {day:%B %Y}" for day in days)
