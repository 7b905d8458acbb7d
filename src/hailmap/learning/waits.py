"""Learning the planner's tables from a fleet's searches."""

from collections.abc import Callable

import numpy as np

from hailmap.arrays import Floats
from hailmap.features.city import City
from hailmap.features.context_factors import ContextFactors
from hailmap.features.exposure import Exposure, exposure
from hailmap.features.fares import by_origin, takings
from hailmap.features.pooling import SMOOTH, Pools, Stages
from hailmap.features.task import ANYONE
from hailmap.geo.roads import Neighbours
from hailmap.geo.slots import SLOT_OF_WEEK_HOUR, SLOT_SUMS, SLOTS, slot_sums
from hailmap.learning.forecast import History, Pooled
from hailmap.learning.forecast_network import network_forecast
from hailmap.learning.roads import learn_roads
from hailmap.learning.stands import DeclaredStand, learn_stands
from hailmap.models.scorer import Rows, Scorer
from hailmap.planning.outlook import market_factor, usual_chance
from hailmap.planning.tables import Constants, WaitTables, reach_m
from hailmap.progress import Progress
from hailmap.reading.parse.positions import position
from hailmap.settings import Learning

MIN_SEARCHES = 50
PRIOR_SEARCHES = 15
LOCAL_PRIOR_FARES = 60
LOCAL_STAGES: Stages = (
    ("always", "wide"),
    ("always", "own"),
    ("similar", "wide"),
    ("similar", "own"),
)


def learn_waits(
    city: City,
    settings: Learning,
    declared: list[DeclaredStand],
    scorer: Callable[[], Scorer],
    progress: Progress,
    factors: ContextFactors | None = None,
) -> WaitTables | None:
    """The tables, or None if the data shows too few searches.

    Args:
        city: The fleet's activity.
        settings: With a `method` other than the default, that scorer forecasts the demand.
        declared: The user's stands.
        scorer: Waits for the fitted scorer of areas, and returns it.
        progress: Called as the network trains.
        factors: Those of the context. The forecast is then one of usual conditions.
    """
    if city.activity.searches.height < MIN_SEARCHES:
        return None
    stands, at_stand = learn_stands(city, declared)
    rows = exposure(city.activity, city.areas, at_stand, _usual_fares(city, factors))
    if rows.fares.sum() < MIN_SEARCHES or not rows.minutes.any():
        return None
    history = History(rows, Pools.of(*city.areas.centres))
    smoothing = history.chosen_smoothing()
    if settings.method == Learning.method:
        demand = network_forecast(history, smoothing, city.task, settings, progress) / 60
    else:
        pooled = history.pooled(rows.fares, rows.days, smoothing)
        demand = _scorer_forecast(scorer(), pooled, factors) / 60
    # Pooled in units of whole searches, so that the prior weighs the same as for fares.
    search_min = rows.minutes.sum() / rows.fares.sum()
    vacant = (
        history.pooled(rows.minutes / search_min, rows.days, smoothing).an_hour * search_min / 60
    )

    roads = learn_roads(city)
    near = Neighbours.of(city.areas, roads, reach_m(roads.min_a_m))
    constants = Constants(reach_m(roads.min_a_m), market_factor(demand, vacant, near), *smoothing)
    gain_min, worth_a_min = _gains(city, history, takings(city.activity.trips, settings.tariff)[0])
    # Only tracks show in which area the minutes were spent.
    local_factor = _local_factor(history, near) if city.activity.tracked else np.ones_like(gain_min)
    return WaitTables(
        constants=constants,
        roads=roads,
        near=near,
        demand=demand.astype(np.float32),
        vacant=vacant.astype(np.float32),
        local_factor=local_factor.astype(np.float32),
        gain_min=gain_min.astype(np.float32),
        worth_a_min=worth_a_min,
        stands=stands,
        tracked=city.activity.tracked,
    )


def _usual_fares(city: City, factors: ContextFactors | None) -> Floats | None:
    """What each search's fare counts for in usual conditions: 1 over its context's factor."""
    if not (factors and factors.terms and city.task.context):
        return None
    searches = city.activity.searches
    time, area = searches["end_time"].to_numpy(), city.areas.at(*position(searches, "end_"))
    return 1 / factors.factor(city.task.context, time, city.activity.clock.slot(time), area)


def _scorer_forecast(scorer: Scorer, pooled: Pooled, factors: ContextFactors | None) -> Floats:
    """Share each hour's pick-ups out by a scorer. It knows slots, so the day's factor is added."""
    area = np.flatnonzero(pooled.seen)[None]
    rows = Rows(np.full((1, 1), ANYONE), np.arange(SLOTS)[:, None], area, area, np.zeros((1, 1)))
    score = np.zeros((SLOTS, len(pooled.seen)))
    score[:, area[0]] = scorer.score(rows) + 1e-30
    if factors and factors.in_scores is not None:
        score /= factors.in_scores
    share = score[SLOT_OF_WEEK_HOUR] * pooled.week_factor
    return share * (pooled.an_hour.sum(1) / share.sum(1))[:, None]


def _local_factor(history: History, near: Neighbours) -> Floats:
    """Slots x areas: the fares that cabs found, over what the planner's formula gives them.

    It sees what the formula cannot: a hotel's door, or the wrong side of a one-way street.
    """
    rows = history.rows
    fares, minutes = rows.table(rows.fares), rows.table(rows.minutes)
    observed_min = 60 * np.maximum(SLOT_SUMS @ rows.hours_by_day.sum(0), 1)[:, None]
    expected = minutes * usual_chance(fares / observed_min, minutes / observed_min, near)
    # Only differences between places count, so each slot's total is made to agree.
    expected *= ((fares.sum(1) + 1e-9) / (expected.sum(1) + 1e-9))[:, None]
    return history.pools.ratio(fares, expected, LOCAL_PRIOR_FARES, LOCAL_STAGES)[0]


def _gains(city: City, history: History, fares: Floats) -> tuple[Floats, Floats]:
    """Each area's gain in minutes by slot, and the fleet's takings a minute by slot.

    A fare's cycle is its trip and the search from where it ends. Its gain is the minutes of usual
    work that its takings equal, less its cycle, plus the usual search, which is no loss.
    """
    pickups, rows = city.task.pickups, history.rows
    search_min = rows.minutes.sum() / rows.fares.sum()
    next_min = _minutes_left(rows, history.pools)[pickups.end_slot, pickups.end_place]
    # From outside the zones, or an unknown place, the cab first has to come back.
    next_min = np.where(pickups.end_place < 0, pickups.trip_s / 60 + search_min, next_min)
    cycle_min = pickups.trip_s / 60 + next_min * search_min / next_min.mean()

    count = slot_sums(pickups.slot, pickups.place, len(city.areas)) + 1e-6
    fare, cycle = (by_origin(values, city.task, history.pools) for values in (fares, cycle_min))
    worth_a_min = np.maximum((fare * count).sum(1) / (cycle * count).sum(1), 1e-9)
    return fare / worth_a_min[:, None] - cycle + search_min, worth_a_min


def _minutes_left(rows: Exposure, pools: Pools) -> Floats:
    """Slots x areas: how much longer the fleet's vacant cabs searched from there, on average."""
    search_min = rows.minutes.sum() / rows.fares.sum()
    # In units of whole searches, so that the prior counts searches.
    left, searches = (rows.table(values) / search_min for values in (rows.left, rows.minutes))
    return pools.ratio(left / search_min, searches, PRIOR_SEARCHES, SMOOTH)[0] * search_min
