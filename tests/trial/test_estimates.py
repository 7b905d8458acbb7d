"""The estimators, on generated outcomes whose effect is known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars import col

from hailmap.trial.design import Design
from hailmap.trial.estimates import MEASURES, estimate

DRIVERS = Design(design="drivers", seed=0, timezone="UTC", start="2024-05-13", days=14)
SWITCHBACK = replace(DRIVERS, design="switchback", block_min=240)
SEARCH = {"search_min": MEASURES["search_min"]}


def generated(drivers, first_day, days):
    """Drivers and times of day keep their own pace, and all share each block's luck."""
    rng = np.random.default_rng(first_day + 100)
    block = np.repeat(np.arange(6 * first_day, 6 * (first_day + days)), drivers)
    driver = np.tile(np.arange(drivers), 6 * days)
    pace = np.exp(0.3 * np.sin(driver) + 0.5 * np.sin(block % 6))
    luck = np.repeat(rng.lognormal(0, 0.1, 6 * days), drivers)
    fares = rng.poisson(3 + 2 * (driver % 4)) + 1.0
    return pl.DataFrame(
        {
            "driver": driver.astype(str),
            "time": DRIVERS.start_s + 4 * 3600 * block,
            "fares": fares,
            "vacant_min": rng.gamma(fares, 10 * pace * luck),
        }
    )


@pytest.mark.parametrize(
    ("design", "drivers", "days"),
    [(DRIVERS, 40, 2), (DRIVERS, 10, 2), (SWITCHBACK, 3, 14), (SWITCHBACK, 3, 2)],
)
def test_intervals_cover_a_planted_effect(design, drivers, days):
    during, earlier = generated(drivers, 0, days), generated(drivers, -7, 7)
    covered = []
    for seed in range(100):
        design = replace(design, seed=seed)
        advised = design.is_advised(during["driver"].to_numpy(), during["time"].to_numpy())
        planted = during.with_columns(col("vacant_min") * pl.Series(np.where(advised, 0.9, 1)))
        for found in estimate(planted, earlier, design, SEARCH).values():
            covered.append(found.low < -10 < found.high)
    assert len(covered) > 75
    assert np.mean(covered) >= 0.9


def test_earlier_weeks_cut_the_noise_and_later_rows_are_no_history():
    during, earlier = generated(40, 0, 7), generated(40, -7, 7)
    plain = estimate(during, None, DRIVERS, SEARCH)["search_min"]
    adjusted = estimate(during, earlier, DRIVERS, SEARCH)["search_min"]
    assert plain.change_pct == pytest.approx(100 * (plain.advice / plain.control - 1))
    assert adjusted.noise_cut_pct > 30
    assert adjusted.error_pct == pytest.approx(plain.error_pct * (1 - adjusted.noise_cut_pct / 100))
    leaky = estimate(during, pl.concat([earlier, during]), DRIVERS, SEARCH)["search_min"]
    assert leaky.change_pct == pytest.approx(adjusted.change_pct)


def test_too_few_units_give_no_figure():
    assert estimate(generated(4, 0, 7), None, DRIVERS, SEARCH) == {}
    assert estimate(generated(9, 0, 1).head(4 * 9), None, SWITCHBACK, SEARCH) == {}
