"""The effect of being assigned to advice, with intervals that go by what was randomised.

Each measure is a ratio of two sums. Its logarithm is linearised, which gives a number for each
toss of a coin, and a regression on those numbers gives the effect and its standard error.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from polars import col
from scipy.special import stdtrit
from statsmodels.regression.linear_model import OLS

from hailmap.arrays import Bools, Floats, Ints
from hailmap.trial.design import DAY_MIN, WEEK_DAYS, Design
from hailmap.trial.outcomes import TOTALS


class Measure(NamedTuple):
    """The sum of one column of the outcomes, over the sum of another."""

    top: str
    bottom: str
    label: str
    lower_is_better: bool


MEASURES = {
    "search_min": Measure("vacant_min", "fares", "search minutes a fare", True),
    "empty_km": Measure("empty_km", "fares", "empty km a fare", True),
    "fares_per_h": Measure("fares", "duty_h", "fares an hour", False),
    "takings_per_h": Measure("takings", "duty_h", "takings an hour", False),
}
MAIN_MEASURE = "search_min"
LEVEL = 0.95
MIN_UNITS = 3
"""With fewer drivers in an arm, or fewer tosses in a switchback, nothing is estimated."""
UNITS_A_COVARIATE = 10
MAX_LEVERAGE = 0.5
"""Earlier weeks are not used where one unit would decide this much of its own fitted value."""


@dataclass(frozen=True)
class Estimate:
    """How a measure differs in the advice arm, in per cent of the control arm's."""

    change_pct: float
    low: float
    high: float
    """The 95 % interval."""
    error_pct: float
    """The standard error of 100 ln(advice / control), which is near that of `change_pct`."""
    freedom: int
    """The degrees of freedom of Student's distribution behind the interval."""
    control: float
    advice: float
    """The measure in each arm, before any adjustment."""
    noise_cut_pct: float
    """How much smaller the earlier weeks made the standard error."""
    units: int
    """The number of drivers or blocks."""

    @property
    def finds_effect(self) -> bool:
        return self.low > 0 or self.high < 0

    def interval(self, level: float) -> tuple[float, float]:
        """The interval at another level, such as 0.99."""
        log_ratio = np.log1p(self.change_pct / 100)
        return _interval_pct(log_ratio, self.error_pct / 100, self.freedom, level)


def estimate(
    outcomes: pl.DataFrame,
    earlier_outcomes: pl.DataFrame | None,
    design: Design,
    measures: dict[str, Measure] = MEASURES,
) -> dict[str, Estimate]:
    """Compare the arms as they were assigned, whoever asked for advice or followed it.

    Args:
        outcomes: The trial's rows, from `outcomes_of`.
        earlier_outcomes: Rows from before the start, which only cut the noise. Later ones are
            ignored.
        design: Says who was in which arm.
        measures: What to compare, by name.

    Returns:
        The measures that can be estimated. One is missing if there are too few units, or if an
        arm has none of it, as with takings when fares have no price.
    """
    if outcomes.is_empty():
        return {}
    if earlier_outcomes is None:
        earlier_outcomes = outcomes.clear()
    units = by_unit(outcomes, design)
    earlier = by_unit(earlier_outcomes.filter(col("time") < design.start_s), design)
    found = {name: _compare(units, earlier, design, one) for name, one in measures.items()}
    return {name: one for name, one in found.items() if one}


def by_unit(outcomes: pl.DataFrame, design: Design) -> pl.DataFrame:
    """Sum outcomes for each driver or block, as `unit`, and add whether it is `advised`."""
    key, other = ("driver", "time") if design.design == "drivers" else ("time", "driver")
    totals = [name for name in TOTALS if name in outcomes.columns]
    sums = outcomes.group_by(key).agg(pl.first(other), col(totals).sum()).sort(key)
    if sums.is_empty():
        return sums.select(*totals, unit=key, advised=False).clear()
    driver, time = sums["driver"].to_numpy(), sums["time"].to_numpy()
    return sums.select(
        *totals,
        unit=pl.Series(design.unit(driver, time)),
        advised=pl.Series(design.is_advised(driver, time)),
    )


def _compare(
    units: pl.DataFrame, earlier: pl.DataFrame, design: Design, measure: Measure
) -> Estimate | None:
    """Estimate one measure from the sums of each unit."""
    advised = units["advised"].to_numpy()
    top, bottom = units[measure.top].to_numpy(), units[measure.bottom].to_numpy()
    influence, ratios = np.zeros(units.height), []
    for arm in ~advised, advised:
        if min(np.count_nonzero(top[arm]), np.count_nonzero(bottom[arm])) < MIN_UNITS:
            return None
        influence[arm] = _influence(top[arm], bottom[arm])
        ratios.append(top[arm].sum() / bottom[arm].sum())
    control, advice = ratios
    log_ratio = np.log(advice / control)

    expected = _expected(units, earlier, design, measure)
    if design.design == "drivers":
        sizes = np.where(advised, advised.sum(), (~advised).sum())
        response = sizes * influence + log_ratio * advised
        terms = np.column_stack([advised, np.ones(units.height)])
        freedom = int(sizes.min()) - 1
    else:
        tosses = _tosses(units["unit"].to_numpy(), design)
        response = (tosses.max() + 1) * _contrasts(influence, advised, tosses) + log_ratio
        expected = [_contrasts(values, advised, tosses) for values in expected]
        terms = np.ones((len(response), 1))
        freedom = len(response) - 1
    if freedom + 1 < MIN_UNITS:
        return None

    adjusted = _with_covariates(terms, expected)
    plain_error = _fit(response, terms)[1]
    effect, error = _fit(response, adjusted)
    freedom = min(freedom, len(response) - adjusted.shape[1])
    low, high = _interval_pct(effect, error, freedom, LEVEL)
    return Estimate(
        change_pct=float(100 * np.expm1(effect)),
        low=low,
        high=high,
        error_pct=100 * error,
        freedom=freedom,
        control=float(control),
        advice=float(advice),
        noise_cut_pct=100 * (1 - error / plain_error) if plain_error else 0.0,
        units=units.height,
    )


def _influence(top: Floats, bottom: Floats) -> Floats:
    """How far each unit moves ln(sum of top / sum of bottom). The values sum to 0.

    A large unit draws the ratio towards its own, which hides part of its residual. That is undone.
    """
    share = bottom / bottom.sum()
    residual = top / top.sum() - share
    residual *= np.sqrt((1 - share.mean()) / (1 - share))
    return residual - residual.mean()


def _expected(
    units: pl.DataFrame, earlier: pl.DataFrame, design: Design, measure: Measure
) -> list[Floats]:
    """Each unit's residual before the trial, or 0 if it has none.

    That is a driver's own, or for a block those at the same time of the day and of the week.
    """
    top, bottom = col(measure.top), col(measure.bottom)
    earlier = earlier.with_columns(residual=(top / top.mean() - bottom / bottom.mean()))
    keys = [col("unit")]
    if design.design == "switchback":
        blocks_a_day = DAY_MIN // design.block_min
        keys = [col("unit") % blocks_a_day, col("unit") % (WEEK_DAYS * blocks_a_day)]
    found = []
    for key in keys if earlier.height else ():
        means = earlier.group_by(key).agg(pl.mean("residual").fill_nan(0))
        joined = units.select(key).join(means, "unit", "left", maintain_order="left")
        found.append(joined["residual"].fill_null(0).to_numpy())
    return found


def _tosses(block: Ints, design: Design) -> Ints:
    """Number the coin behind each block. One coin decides a pair in both weeks of a fortnight."""
    blocks_a_week = WEEK_DAYS * DAY_MIN // design.block_min
    week, in_week = np.divmod(block, blocks_a_week)
    return np.unique(week // 2 * blocks_a_week + in_week // 2, return_inverse=True)[1]


def _contrasts(values: Floats, advised: Bools, tosses: Ints) -> Floats:
    """For each toss, the sum over its advised blocks less the sum over its others."""
    return np.bincount(tosses, np.where(advised, values, -values)).astype(float)


def _with_covariates(terms: Floats, covariates: list[Floats]) -> Floats:
    """Add each covariate that there are enough units for, and that no single unit rules."""
    for covariate in covariates[: len(terms) // UNITS_A_COVARIATE]:
        wider = np.column_stack([terms, covariate])
        if np.linalg.matrix_rank(wider) < wider.shape[1]:
            continue
        leverage = (np.linalg.qr(wider).Q ** 2).sum(1)
        if leverage.max() < MAX_LEVERAGE:
            terms = wider
    return terms


def _fit(response: Floats, terms: Floats) -> tuple[float, float]:
    """The first term's coefficient, and its standard error where variances may differ (HC2)."""
    fit = OLS(response, terms).fit(cov_type="HC2")
    return float(fit.params[0]), float(fit.bse[0])


def _interval_pct(
    log_ratio: float, error: float, freedom: int, level: float
) -> tuple[float, float]:
    half = error * stdtrit(freedom, (1 + level) / 2)
    low, high = 100 * np.expm1([log_ratio - half, log_ratio + half])
    return float(low), float(high)
