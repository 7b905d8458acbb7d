"""Finding where and when a forecast is off by more than ordinary noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.special import xlogy

from hailmap.arrays import Bools, Floats, Ints
from hailmap.evaluation.drift.tables import PART_EDGES_H, PARTS, Compared
from hailmap.geo.areas import Areas
from hailmap.geo.distance import in_space

OFF_FACTOR = 1.5
"""A change is at least this factor, up or down."""
STANDARD_ERRORS = 4
"""And this many standard errors: so many places and hours are tried that three would often come."""
DAILY_SWING = 0.3
"""The least standard deviation of one day's count at a place, as a share of the count."""
PLACE_AREAS, PLACE_RADIUS_M = (1, 5, 9, 25), 1000
"""A place is an area with its nearest neighbours: so many in all, within this distance."""
ALL_DAYS = "all days"


class Span(NamedTuple):
    """Some parts of the day, on some of the days."""

    kind_of_day: str
    days: Bools
    parts: slice

    @property
    def hours(self) -> str:
        return f"{PART_EDGES_H[self.parts.start]:02}:00 to {PART_EDGES_H[self.parts.stop]:02}:00"

    def by_day(self, table: Floats) -> Floats:
        """Sum a table of days x parts x places over these parts, for each of these days."""
        return table[self.days, self.parts].sum(1)


class Change(NamedTuple):
    """A place and time at which the forecast is off."""

    areas: Ints | None
    """The one that is furthest off comes first. None for the whole city."""
    span: Span
    seen: float
    forecast: float
    """Scaled to the level of the new days."""
    evidence: float
    """The Poisson log likelihood ratio, which is largest for the place and time that fit best."""


@dataclass(frozen=True)
class Drift:
    """How one measure differs from its forecast."""

    seen: float
    forecast: float
    changes: list[Change]
    """Largest first."""
    rhythm: list[tuple[Span, float, float]]
    """The whole city in each part of each kind of day: seen, and forecast at the new level."""

    @property
    def misplaced_share(self) -> float:
        """The share of the total by which the changes miss the forecast."""
        return sum(abs(one.seen - one.forecast) for one in self.changes) / max(self.seen, 1e-9)


def spans(is_day_off: Bools) -> Iterator[Span]:
    """Every run of parts, on each kind of day that the data has, and on both together."""
    kinds = {"workdays": ~is_day_off, "days off": is_day_off}
    if is_day_off.any() and not is_day_off.all():
        kinds[ALL_DAYS] = np.ones_like(is_day_off)
    for kind, days in kinds.items():
        for first in range(PARTS if days.any() else 0):
            yield from (Span(kind, days, slice(first, end + 1)) for end in range(first, PARTS))


def find_drift(compared: Compared, areas: Areas, is_day_off: Bools, learned_days: float) -> Drift:
    """Find the changes in the city's rhythm, and in each place's share of the city.

    Args:
        compared: What was seen and forecast.
        areas: Those of its tables.
        is_day_off: For each of its days.
        learned_days: The days behind the forecast. The fewer, the more of its error is noise.
    """
    seen, forecast, unit = compared.seen, compared.forecast, compared.unit
    city_seen, city_forecast = seen.sum(2, keepdims=True), forecast.sum(2, keepdims=True)
    # One factor for all hours allows for a fleet of another size.
    levelled = city_forecast * seen.sum() / forecast.sum()
    # One for each period allows for weather too, and leaves only the places' shares.
    shares = forecast * city_seen / np.maximum(city_forecast, 1e-9)
    count_noise = unit * (1 + len(is_day_off) / learned_days)

    in_time: list[Change] = []
    in_place: list[Change] = []
    places = _places(areas)
    rhythm = []
    for span in spans(is_day_off):
        whole = span.by_day(city_seen), span.by_day(levelled)
        if span.parts.stop - span.parts.start == 1 and span.kind_of_day != ALL_DAYS:
            rhythm.append((span, float(whole[0].sum()), float(whole[1].sum())))
        in_time += [Change(None, span, *figures) for _, *figures in _off(*whole, count_noise)]
        span_seen, span_forecast = span.by_day(seen), span.by_day(shares)
        error = abs((span_seen - span_forecast).sum(0))
        for place, *figures in _off(span_seen @ places.T, span_forecast @ places.T, count_noise):
            members = places.indices[places.indptr[place] : places.indptr[place + 1]]
            in_place.append(Change(members[np.argsort(-error[members])], span, *figures))
    changes = [*_distinct(in_time, seen.shape), *_distinct(in_place, seen.shape)]
    changes.sort(key=lambda one: -abs(one.seen - one.forecast))
    return Drift(float(seen.sum()), float(forecast.sum()), changes, rhythm)


def _places(areas: Areas) -> csr_array:
    """Places x areas: 1 where the area belongs to the place."""
    points = in_space(*areas.centres)
    _, nearest = KDTree(points).query(points, max(PLACE_AREAS), distance_upper_bound=PLACE_RADIUS_M)
    missing = len(areas)  # What the tree gives for a neighbour that is not there.
    ranks = np.arange(max(PLACE_AREAS))
    members = np.concatenate([np.where(ranks < size, nearest, missing) for size in PLACE_AREAS])
    place, rank = np.nonzero(members != missing)
    return csr_array((np.ones(len(place)), (place, members[place, rank])))


def _off(
    seen: Floats, forecast: Floats, count_noise: float
) -> Iterator[tuple[int, float, float, float]]:
    """The number, sums and evidence of each column of days x places that is off.

    The variance of the summed error is the larger of two estimates. One is that of counts which
    swing from day to day. The other is measured across the days, so one concert is no change.
    """
    days, error = len(seen), seen - forecast
    level = (seen + forecast) / 2
    assumed = (count_noise * level + (DAILY_SWING * level) ** 2).sum(0)
    measured = days * error.var(0, ddof=1) if days > 1 else 0
    is_clear = abs(error.sum(0)) > STANDARD_ERRORS * np.sqrt(np.maximum(assumed, measured))

    seen, forecast = seen.sum(0), forecast.sum(0)
    is_large = np.maximum(seen, forecast) > OFF_FACTOR * np.minimum(seen, forecast)
    evidence = xlogy(seen, seen / np.maximum(forecast, count_noise)) - seen + forecast
    for place in np.flatnonzero(is_clear & is_large).tolist():
        yield place, float(seen[place]), float(forecast[place]), float(evidence[place])


def _distinct(changes: list[Change], shape: tuple[int, ...]) -> Iterator[Change]:
    """Of changes that overlap, keep the one with the most evidence."""
    taken = np.zeros(shape, bool)
    for change in sorted(changes, key=lambda one: -one.evidence):
        areas = np.zeros(1, int) if change.areas is None else change.areas
        cells = np.ix_(change.span.days, np.arange(PARTS)[change.span.parts], areas)
        if not taken[cells].any():
            taken[cells] = True
            yield change
