"""Forecasting street demand and the usual vacant cabs, for each hour of the week and area."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from hailmap.arrays import Floats, Ints
from hailmap.features.exposure import Exposure
from hailmap.features.pooling import SHARP, Pools
from hailmap.geo.slots import SLOT_OF_WEEK_HOUR, SLOT_SUMS, SLOT_WEIGHTS, WEEK_WEIGHTS

PRIORS = (30, 10, 90)
HALF_LIVES_DAYS = (28, 10, 3)
"""What the validation days choose among. The first of each serves where there are too few days."""
CLEAR_GAIN = 0.01
"""Another choice must beat the first by this share of the error, as those days are few."""
MIN_DAYS = 4
LEVEL_PRIOR_HOURS = 0.3


class Smoothing(NamedTuple):
    """The forecast's constants for one city."""

    prior: float = PRIORS[0]
    """A correction counts half once this many pick-ups stand behind it."""
    half_life_days: float = HALF_LIVES_DAYS[0]


class Pooled(NamedTuple):
    """Week hours x areas."""

    an_hour: Floats
    week_factor: Floats
    """How this day differs from others of its slot. It is part of `an_hour`."""
    features: list[Floats]
    """Slots x areas each: the log factor and the evidence of every stage of pooling."""
    seen: Floats
    """By area: the weighted sum over all hours."""


@dataclass(frozen=True)
class History:
    """A city's fares and vacant minutes, from which tables are pooled."""

    rows: Exposure
    pools: Pools

    def weights(self, days: Ints, smoothing: Smoothing) -> Floats:
        """By day since 1970: 1 from the last full one of `days`, less before, 0 for others."""
        weight = np.zeros(len(self.rows.hours_by_day))
        last = np.intersect1d(days, self.rows.full_days).max(initial=days.min())
        weight[days] = 0.5 ** ((last - days).clip(0) / smoothing.half_life_days)
        return weight

    def observed(self, days: Ints) -> tuple[Floats, Floats]:
        """Some days' fares by week hour and area, and how often each week hour came."""
        weight = self.weights(days, Smoothing(half_life_days=np.inf))
        return self.rows.week_table(self.rows.fares, weight), weight @ self.rows.hours_by_day

    def pooled(self, values: Floats, days: Ints, smoothing: Smoothing) -> Pooled:
        """The usual sum an hour of a value of the rows, which must be on the scale of fares.

        It starts as the city's level in the hour times the area's all-day share. Each further
        stage multiplies by (seen + prior) / (expected + prior) over a narrower pool: like hours
        and neighbours, the slot and the area itself, and then the same day of the week.
        """
        weight, pools, prior = self.weights(days, smoothing), self.pools, smoothing.prior
        seen, hours = self.rows.week_table(values, weight), weight @ self.rows.hours_by_day
        all_day = seen.sum(0)
        share = all_day + 0.005 * (pools.spaces["near"] @ all_day) + 1e-4
        an_hour = _level(seen.sum(1), hours)[:, None] * share / share.sum()

        expected = SLOT_SUMS @ (an_hour * hours[:, None])
        by_slot, features = pools.ratio(SLOT_SUMS @ seen, expected, prior, SHARP[2:])
        an_hour *= by_slot[SLOT_OF_WEEK_HOUR]
        week_factor = np.ones_like(an_hour)
        for space in pools.spaces["wide"], pools.spaces["near"]:
            expected = an_hour * week_factor * hours[:, None]
            top, bottom = (space @ (WEEK_WEIGHTS @ table).T + prior for table in (seen, expected))
            week_factor *= (top / bottom).T
        return Pooled(an_hour * week_factor, week_factor, features[1:], all_day)

    def chosen_smoothing(self) -> Smoothing:
        """The prior, and then the half-life, that best forecast the last days from the others."""
        days, best = self.rows.days, Smoothing()
        if len(self.rows.full_days) < MIN_DAYS:
            return best
        later = self.rows.later
        fares, hours = self.observed(days[later])

        def error(smoothing: Smoothing) -> float:
            an_hour = self.pooled(self.rows.fares, days[~later], smoothing).an_hour
            return deviance(fares, an_hour * hours[:, None])

        for name, choices in ("prior", PRIORS), ("half_life_days", HALF_LIVES_DAYS):
            errors = np.array([error(best._replace(**{name: choice})) for choice in choices])
            errors[0] *= 1 - CLEAR_GAIN
            best = best._replace(**{name: choices[errors.argmin()]})
        return best


def deviance(seen: Floats, expected: Floats) -> float:
    """The Poisson deviance for each pick-up. Lower is better."""
    total = 2 * (xlogy(seen, seen / np.maximum(expected, 1e-12)) - seen + expected).sum()
    return float(total / max(seen.sum(), 1))


def _level(seen: Floats, hours: Floats) -> Floats:
    """The city's sum in each week hour, shrunk to its slot's, or if unseen to like slots'."""
    like_slots = (SLOT_WEIGHTS["slot"] + 1e-3 * SLOT_WEIGHTS["similar"] + 1e-6) @ SLOT_SUMS
    of_slot = (like_slots @ seen) / (like_slots @ hours)
    prior = LEVEL_PRIOR_HOURS * of_slot[SLOT_OF_WEEK_HOUR]
    return (seen + prior + 1e-3) / (hours + LEVEL_PRIOR_HOURS)
