"""How precise a trial would be, measured by mock trials on days when nobody had advice."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from polars import col
from scipy.special import stdtr, stdtrit

from hailmap.trial.activity import Activity
from hailmap.trial.design import WEEK_DAYS, Design
from hailmap.trial.estimates import LEVEL, MAIN_MEASURE, MEASURES, Estimate, estimate
from hailmap.trial.outcomes import outcomes_of

MOCK_SEEDS = range(12)
FORTNIGHT_DAYS = 2 * WEEK_DAYS
LONGEST_DAYS = 52 * WEEK_DAYS


@dataclass(frozen=True)
class Precision:
    """The parts of the variance of a design's estimate, which is 100 ln(advice / control).

    Attributes:
        daily: The part that is divided by the number of days.
        freedom: The degrees of freedom of the interval.
        lasting: The part that no number of days shrinks: differences between drivers that the
            earlier weeks do not explain.
        unswapped: What a switchback's week adds if no second week swaps its arms.
    """

    daily: float
    freedom: float
    lasting: float = 0.0
    unswapped: float = 0.0

    def error_pct(self, days: int) -> float:
        """The standard error after so many days."""
        rest = days % FORTNIGHT_DAYS
        unswapped_days = min(rest, FORTNIGHT_DAYS - rest)
        unswapped = self.unswapped * WEEK_DAYS * unswapped_days / days**2
        return float(np.sqrt(self.lasting + self.daily / days + unswapped))

    def power(self, gain_pct: float, days: int) -> float:
        """The chance that a trial of so many days shows a true gain."""
        log_gain = -100 * np.log1p(-gain_pct / 100)
        return float(stdtr(self.freedom, log_gain / self.error_pct(days) - self._critical))

    def smallest_gain_pct(self, power: float, days: int) -> float:
        """The gain that a trial of so many days shows with the chance `power`."""
        log_gain = (self._critical + stdtrit(self.freedom, power)) * self.error_pct(days)
        return float(-100 * np.expm1(-log_gain / 100))

    def days_needed(self, gain_pct: float, power: float) -> int | None:
        """The days, in whole weeks, that it takes to see a gain. None if a year is not enough."""
        lengths = range(WEEK_DAYS, LONGEST_DAYS + 1, WEEK_DAYS)
        return next((days for days in lengths if self.power(gain_pct, days) >= power), None)

    @property
    def _critical(self) -> float:
        """The standard errors that the interval reaches on each side."""
        return float(stdtrit(self.freedom, (1 + LEVEL) / 2))


def precision_of(activity: Activity, mock: Design, full_days: int) -> Precision | None:
    """Analyse past days as if they were a trial. None if they are too few or hold too few drivers.

    If all noise shrank with time, each half of the days would have twice the variance of the whole.
    With drivers it has less, by the `lasting` part. A switchback's single week has more.

    Args:
        activity: The fleet's history. What precedes the mock trial is used to cut the noise.
        mock: The design, on past dates.
        full_days: How many of its days have data.
    """
    during, earlier = outcomes_of(activity, mock)
    is_early = col("time") < col("time").unique().median()
    parts = [during, during.filter(is_early), during.filter(~is_early)]
    found = [_mock_estimates(part, earlier, mock) for part in parts]
    if not all(found):
        return None
    whole, early, late = (float(np.mean([one.error_pct**2 for one in part])) for part in found)
    if not whole > 0:
        return None
    freedom = float(np.mean([one.freedom for one in found[0]]))
    excess = (early + late) / 2 - 2 * whole
    if mock.design == "switchback":
        unswapped = max(excess, 0) if mock.days >= FORTNIGHT_DAYS else 0
        return Precision(whole * full_days, freedom, unswapped=unswapped)
    lasting = float(np.clip(-excess, 0, whole))
    return Precision((whole - lasting) * full_days, freedom, lasting=lasting)


def _mock_estimates(during: pl.DataFrame, earlier: pl.DataFrame, mock: Design) -> list[Estimate]:
    """What the analysis reports for its main measure, under each of some seeds."""
    main = {MAIN_MEASURE: MEASURES[MAIN_MEASURE]}
    found = (estimate(during, earlier, replace(mock, seed=seed), main) for seed in MOCK_SEEDS)
    return [one[MAIN_MEASURE] for one in found if one]
