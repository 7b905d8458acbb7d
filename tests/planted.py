"""Hand-built learning tasks whose answers are known."""

import numpy as np

from hailmap.features.task import Pickups, Places, Task
from hailmap.geo.clock import Clock
from hailmap.geo.distance import DEGREE_M

CLOCK = Clock("UTC", 0, np.zeros(100, bool), None)
"""Every day is a workday."""


def pickups_at(place, north_m=0.0, east_m=0.0, slot=8, driver=1):
    """Pick-ups over ten days, at metres from a place on the equator. Searches began nearby."""
    place, north_m, east_m, slot, driver = np.broadcast_arrays(place, north_m, east_m, slot, driver)
    origin = (place + np.random.default_rng(1).integers(-3, 4, len(place))).clip(0, place.max())
    day = np.arange(len(place)) * 10 // len(place)
    return Pickups(
        driver=driver,
        slot=slot,
        place=place,
        time=day * 86_400 + slot % 24 * 3600,
        day=day,
        lat=north_m / DEGREE_M,
        lon=30 + east_m / DEGREE_M,
        trip_s=np.full(len(place), 600),
        trip_m=np.full(len(place), 3000.0),
        from_lat=np.zeros(len(place)),
        from_lon=30 + 300 * origin / DEGREE_M,
        origin=origin,
        from_s=day * 86_400 + slot % 24 * 3600,
        hired_lat=np.full(len(place), np.nan),
        hired_lon=np.full(len(place), np.nan),
        end_lat=np.zeros(len(place)),
        end_lon=30 + 300 * origin / DEGREE_M,
        end_place=origin,
        end_slot=slot,
    )


def row_of_places(count):
    east_m = 300.0 * np.arange(count)
    return Places(
        np.zeros(count), 30 + east_m / DEGREE_M, np.zeros(count, int), np.zeros((count, 13))
    )


def rush_hours(size=6000):
    """Of 12 places, 3 is the busiest at 08:00 and 9 at 18:00. Driver 2 also favours place 6."""
    rng = np.random.default_rng(0)
    slot, driver = rng.choice([8, 18], size), rng.integers(1, 9, size)
    place = np.where(rng.random(size) < 0.5, np.where(slot == 8, 3, 9), rng.integers(12, size=size))
    place[(driver == 2) & (rng.random(size) < 0.6)] = 6
    scatter = rng.normal(0, 10, (2, size))
    pickups = pickups_at(place, scatter[0], 300.0 * place + scatter[1], slot, driver)
    return Task(pickups, row_of_places(12), 9, CLOCK)
