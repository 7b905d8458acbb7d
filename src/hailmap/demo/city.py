"""The generated city: where it lies, and the demand planted in it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np

from hailmap.geo.distance import DEGREE_M
from hailmap.geo.generated_city import CENTRE

TIMEZONE = "Australia/Brisbane"
START = datetime(2024, 5, 13, tzinfo=ZoneInfo(TIMEZONE))
HOUR_S = 3600
LON_DEGREE_M = DEGREE_M * float(np.cos(np.radians(CENTRE[0])))


def to_degrees(point_m: Any) -> tuple[Any, Any]:
    """Latitude and longitude of points on the plan, which are east + north * 1j in metres."""
    return CENTRE[0] + point_m.imag / DEGREE_M, CENTRE[1] + point_m.real / LON_DEGREE_M


def to_plan(lat: float, lon: float) -> complex:
    return complex((lon - CENTRE[1]) * LON_DEGREE_M, (lat - CENTRE[0]) * DEGREE_M)


@dataclass(frozen=True)
class Hotspot:
    """A place where `per_hour` passengers come to a few doors in the local `hours`.

    `fame` is its weight when a driver picks a place to try. Too much of it for the demand makes
    a place oversupplied (busy but slow), and too little undersupplied (quick).
    """

    name: str
    lat: float
    lon: float
    hours: tuple[int, ...]
    day_type: Literal["workday", "weekend", "any"]
    per_hour: float
    fame: float
    categories: tuple[str, ...]
    supply: Literal["oversupplied", "undersupplied", "ordinary"] = "ordinary"


# fmt: off
HOTSPOTS = (
    Hotspot("Grand Square", *to_degrees(100 + 900j), tuple(range(8, 24)), "any", 10, 12,
            ("monument", "cafe", "souvenir_shop", "museum", "restaurant"), "oversupplied"),
    Hotspot("Hospital", *to_degrees(1750 + 1750j), tuple(range(8, 20)), "any", 40, 1.2,
            ("medical_center", "doctor", "pharmacy", "dentist"), "undersupplied"),
    Hotspot("Station", *to_degrees(-1500 + 250j), (6, 7, 8, 9), "workday", 30, 14,
            ("bus_station", "parking", "coffee_shop", "convenience_store")),
    Hotspot("Offices", *to_degrees(1500 + 550j), (16, 17, 18, 19), "workday", 30, 14,
            ("corporate_office", "banks", "lawyer", "sandwich_shop")),
    Hotspot("Nightlife", *to_degrees(-250 - 1450j), (21, 22, 23, 0, 1, 2), "weekend", 32, 14,
            ("bar", "dance_club", "pub", "music_venue", "pizza_restaurant")),
    Hotspot("Market", *to_degrees(1900 - 1500j), (10, 11, 12, 13, 14), "weekend", 30, 14,
            ("farmers_market", "grocery_store", "bakery", "antique_store")),
    Hotspot("Hotels", *to_degrees(-550 + 1900j), (7, 8, 9, 10, 18, 19, 20), "any", 12, 2,
            ("hotel", "hostel", "restaurant", "car_rental_agency")),
)
# fmt: on
DEPOT = to_degrees(-2350 - 2000j)
AIRPORT = to_degrees(7600 + 2700j)
