"""Generated traces and POIs of a city that does not exist."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from hailmap.demo.city import HOTSPOTS, HOUR_S, START, to_degrees, to_plan
from hailmap.demo.demand import bustle
from hailmap.demo.fleet import simulate
from hailmap.demo.gps import fixes_of, trips_of
from hailmap.demo.streets import PARK, Streets, streets
from hailmap.errors import InputError

EVERYDAY_CATEGORIES = (
    "apartments", "apartments", "restaurant", "cafe", "grocery_store", "clothing_store", "gym",
    "hair_salon", "laundromat", "pharmacy", "school", "atms", "parking", "community_center",
)  # fmt: skip
EVERYDAY_POIS, POIS_PER_HOTSPOT = 1500, 40
SHOWER_H, RAIN_SHARE = 3, 0.3
SETBACK_M, HOTSPOT_RADIUS_M = 30, 110


@dataclass(frozen=True)
class Generated:
    """Raw `fixes` in time order, `pois`, and the true `trips` behind the fixes."""

    fixes: pl.DataFrame
    pois: pl.DataFrame
    trips: pl.DataFrame
    weather: pl.DataFrame | None = None
    """With planted rain: `time` and `rain`, for each hour."""


def generate(seed: int = 0, cabs: int = 60, days: int = 14, rain: bool = False) -> Generated:
    """Simulate a fleet. The streets and the level of demand do not depend on the arguments.

    With `rain`, showers at random hours bring more passengers to the streets.
    """
    if seed < 0 or cabs < 1 or days < 1:
        raise InputError("Give the demo a seed of 0 or more, and at least one cab and one day.")
    rng, city, end_s = np.random.default_rng(seed), streets(), days * 24 * HOUR_S
    wet = (rng.random(days * 24 // SHOWER_H) < RAIN_SHARE).repeat(SHOWER_H) if rain else None
    hours = [START + timedelta(hours=hour) for hour in range(days * 24)]
    fixes, trips = [], []
    for number, log in enumerate(simulate(city, cabs, days, rng, wet), 1):
        driver = pl.lit(f"cab{number:02}").alias("driver")
        fixes.append(fixes_of(log, city, end_s, rng).select(driver, pl.all()))
        trips.append(trips_of(log, city, end_s).select(driver, pl.all()))
    return Generated(
        fixes=pl.concat(fixes).sort("time", maintain_order=True),
        pois=_pois(city, rng),
        trips=pl.concat(trips).sort("start_time", maintain_order=True),
        weather=pl.DataFrame({"time": hours, "rain": wet}) if rain else None,
    )


def _pois(city: Streets, rng: np.random.Generator) -> pl.DataFrame:
    kerbs = rng.choice(city.points[city.kerbs], EVERYDAY_POIS, p=bustle(city) / bustle(city).sum())
    spots = np.array([to_plan(spot.lat, spot.lon) for spot in HOTSPOTS])
    kerbs = kerbs[np.abs(kerbs[:, None] - spots).min(1) > 3 * HOTSPOT_RADIUS_M]
    groups = [
        ("Local", kerbs, SETBACK_M, EVERYDAY_CATEGORIES),
        ("Park", np.full(5, PARK), HOTSPOT_RADIUS_M, ("park", "playground")),
        ("Airport", city.points[[city.airport] * 5], SETBACK_M, ("airport_terminal", "parking")),
    ] + [
        (s.name, np.full(POIS_PER_HOTSPOT, to_plan(s.lat, s.lon)), HOTSPOT_RADIUS_M, s.categories)
        for s in HOTSPOTS
    ]
    rows = []
    for place, middles, spread_m, categories in groups:
        points = middles + spread_m * rng.normal(size=(len(middles), 2)) @ [1, 1j]
        for number, point in enumerate(points.tolist()):
            category = categories[number % len(categories)]
            name = f"{place} {category.replace('_', ' ')}"
            rows.append((name, *to_degrees(point), category))
    return pl.DataFrame(rows, ["name", "lat", "lon", "category"], orient="row")
