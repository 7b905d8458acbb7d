"""Learning each area's waits from the fleet's searches."""

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.city import City
from hailmap.features.exposure import Exposure, exposure
from hailmap.features.fares import by_origin, takings
from hailmap.features.pooling import SMOOTH, Pools
from hailmap.geo.slots import SLOT_WEIGHTS
from hailmap.learning.rates import learn_rates
from hailmap.learning.roads import learn_roads
from hailmap.models.baselines.counts import by_slot
from hailmap.planning.wait import WaitTables
from hailmap.progress import Progress
from hailmap.settings import Learning

MIN_SEARCHES = 50
TABLE_PRIOR_MIN = 150
NETWORK_WEIGHT = 1 / 3
DOUBT = 0.5
DOUBT_FARES = 4
"""With no evidence a wait is `DOUBT` longer; with this many fares, half of that."""
DOUBT_DAYS = 10
HINDSIGHT = 0.3
PRIOR_SEARCHES = 15
MAX_STAY_MIN = 120


def learn_waits(city: City, settings: Learning, progress: Progress) -> WaitTables | None:
    rows, pools = exposure(city.activity, city.areas), Pools.of(*city.areas.centres)
    if rows.fares.sum() < MIN_SEARCHES or not rows.minutes.any():
        return None
    table = rows.shrunk_rates(len(city.areas), TABLE_PRIOR_MIN, by_area=True)
    learned = learn_rates(rows, city.task, pools, settings, progress)
    rate = learned**NETWORK_WEIGHT * table ** (1 - NETWORK_WEIGHT)
    nearby = SLOT_WEIGHTS["adjacent"] / SLOT_WEIGHTS["adjacent"].sum(1, keepdims=True)
    minutes = nearby @ rows.table(rows.minutes, len(city.areas)) + 0.01
    left_min = minutes_left(rows, pools, len(city.areas))
    evidence = rate * minutes * min(1, DOUBT_DAYS / len(rows.days))
    # Drivers choose their own streets, so the way counts at the rate of its surroundings.
    # So does the stay, if no track shows in which area the minutes were spent.
    around = pools.pooled(rate * minutes, "slot", "near") / pools.pooled(minutes, "slot", "near")
    stay_min = stay_minutes(rate if city.activity.tracked else around, evidence, left_min)
    fares, _ = takings(city.activity.trips, settings.tariff)
    gain, worth = _gains(city, fares, left_min, pools)
    days = rows.slots_by_day.sum(0)
    cabs = rows.table(rows.minutes, len(city.areas)) / (60 * np.maximum(days, 1)[:, None])
    rate, stay_min, gain, cabs, worth = (
        table.astype(np.float32) for table in (around, stay_min, gain, cabs, worth)
    )
    return WaitTables(learn_roads(city), rate, stay_min, gain, cabs, worth, city.activity.tracked)


def minutes_left(rows: Exposure, pools: Pools, areas: int) -> Floats:
    """How much longer the fleet's vacant cabs searched, on average, from each area and slot."""
    search_min = rows.minutes.sum() / rows.fares.sum()
    # In units of whole searches, so that the prior counts searches.
    left, searches = (rows.table(x, areas) / search_min for x in (rows.left, rows.minutes))
    return pools.ratio(left / search_min, searches, PRIOR_SEARCHES, SMOOTH)[0] * search_min


def stay_minutes(rate: Floats, evidence: Floats, left_min: Floats) -> Floats:
    """The wait in an area: the inverse of its rate, corrected twice.

    Doubt lengthens it where few fares stand behind the rate. Evidence counts by the day beyond
    `DOUBT_DAYS`, since a trickle of radio calls makes a quiet street look quick however long it
    is watched. Hindsight moves it towards what cabs that were there went on to wait, which knows
    of the surroundings and of queues that the rate of one area does not.
    """
    circling = (1 + DOUBT * DOUBT_FARES / (evidence + DOUBT_FARES)) / rate
    return np.minimum(circling ** (1 - HINDSIGHT) * left_min**HINDSIGHT, MAX_STAY_MIN)


def _gains(city: City, fares: Floats, left_min: Floats, pools: Pools) -> tuple[Floats, Floats]:
    """A fare's cycle is its trip and the search from where it ends."""
    pickups = city.task.pickups
    searches = city.activity.searches
    search_min = float((searches["end_time"] - searches["start_time"]).to_numpy().mean()) / 60
    end = pickups.end_place
    # From outside the zones, the cab first has to come back.
    next_min = np.where(end < 0, pickups.trip_s / 60 + search_min, left_min[pickups.end_slot, end])
    cycle_min = pickups.trip_s / 60 + next_min * search_min / next_min.mean()

    count = by_slot(city.task)
    fare, cycle = (by_origin(values, city.task, pools) for values in (fares, cycle_min))
    worth = (fare * (count + 1e-6)).sum(1) / (cycle * (count + 1e-6)).sum(1)
    # The search for this fare is paid for by the plan, and the usual next one is no loss.
    return fare - worth[:, None] * (cycle - search_min), worth
