"""The passengers: a finite number, each of whom waits a few minutes and then gives up."""

from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.demo.city import HOTSPOTS, HOUR_S, Hotspot
from hailmap.demo.streets import Streets

RADIO = -1
"""The queue of those who phone for a cab. Every other queue is named by its node."""

STREET_PER_HOUR, AIRPORT_PER_HOUR, RADIO_PER_HOUR = 300, 6, 4
RHYTHM = np.array([6, 5, 4, 3, 3, 4, 6, 8, 9, 9, 8, 9, 9, 9, 9, 9, 9, 10, 10, 9, 8, 8, 8, 7]) / 10
OFF_PEAK_SHARE = 0.06
RAIN_FACTOR = 2
"""Rain brings so many times the passengers to the streets, and none more to the hotspots."""
DOOR_SHARES = (0.55, 0.3, 0.15)
PATIENCE_S = (240, 600)
LONG_PATIENCE_S = (900, 1500)
DOWNTOWN_RADIUS_M, TRIP_SCALE_M, MIN_TRIP_M = 1900, 3000, 800
TO_AIRPORT_SHARE, TO_HOTSPOT_SHARE = 0.035, 0.15


class Passenger(NamedTuple):
    arrives_s: float
    leaves_s: float
    origin: int
    destination: int


def at_peak(spot: Hotspot, hour: Ints) -> Bools:
    """Whether each hour, counted from the first Monday's midnight, is in a hotspot's peak."""
    day_type = np.where(hour // 24 % 7 < 5, "workday", "weekend")
    return np.isin(hour % 24, spot.hours) & ((day_type == spot.day_type) | (spot.day_type == "any"))


def bustle(city: Streets) -> Floats:
    """How lively each kerb is, from 1 downtown to about 0.1 on the outskirts."""
    return 0.1 + 0.9 * np.exp(-((abs(city.points[city.kerbs] - 400j) / DOWNTOWN_RADIUS_M) ** 2))


def passengers(
    city: Streets, days: int, rng: np.random.Generator, rain: Bools | None = None
) -> dict[int, deque[Passenger]]:
    """Everyone who will want a cab, by queue, in order of arrival. `rain` is by hour."""
    hour = np.arange(24 * days)
    rhythm, lively = RHYTHM[hour % 24], bustle(city)
    weather = 1 if rain is None else np.where(rain, RAIN_FACTOR, 1)
    sources = [
        (STREET_PER_HOUR * rhythm * weather, city.kerbs, lively, PATIENCE_S, False),
        (RADIO_PER_HOUR * rhythm, city.kerbs, 1 / lively, LONG_PATIENCE_S, True),
        (AIRPORT_PER_HOUR * rhythm, np.array([city.airport]), np.ones(1), LONG_PATIENCE_S, False),
    ]
    for spot, doors in zip(HOTSPOTS, city.doors, strict=True):
        per_hour = spot.per_hour * np.where(at_peak(spot, hour), 1, OFF_PEAK_SHARE * rhythm)
        sources.append((per_hour, doors, np.array(DOOR_SHARES), PATIENCE_S, False))

    queues, odds = defaultdict(list), _destination_odds(city)
    for per_hour, nodes, weights, patience_s, phones in sources:
        hours = np.repeat(hour, rng.poisson(per_hour))
        arrives_s = (hours + rng.random(len(hours))) * HOUR_S
        leaves_s = arrives_s + rng.uniform(*patience_s, len(hours))
        origins = rng.choice(nodes, len(hours), p=weights / weights.sum()).tolist()
        goals = [int(odds[origin].searchsorted(rng.random())) for origin in origins]
        for person in map(Passenger, arrives_s.tolist(), leaves_s.tolist(), origins, goals):
            queues[RADIO if phones else person.origin].append(person)
    return {name: deque(sorted(queues[name])) for name in (RADIO, *range(len(city.points)))}


def _destination_odds(city: Streets) -> Floats:
    """For each origin, the cumulative probability of the destinations: a gravity model."""
    pull = np.zeros(len(city.points))
    pull[city.kerbs] = bustle(city) / bustle(city).sum()
    pull[np.concatenate(city.doors)] = TO_HOTSPOT_SHARE / sum(map(len, city.doors))
    apart_m = abs(city.points[:, None] - city.points)
    weight = pull * np.exp(-apart_m / TRIP_SCALE_M)
    weight[:, city.airport] = TO_AIRPORT_SHARE * weight.sum(1)
    odds = (weight * (apart_m > MIN_TRIP_M)).cumsum(1)
    return odds / odds[:, -1:]
