"""Results as rows, with intervals."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from hailmap.arrays import Floats, Ints

DRAWS = 1000
COLUMNS = ["experiment", "method", "metric", "value", "low", "high"]


def ratio(
    top: Floats | Ints, bottom: Floats | Ints, scale: float = 1, shift: float = 0
) -> dict[str, Any]:
    """A ratio of sums over days, and its 95 % interval from resampling whole days.

    `top` may have a row for each seed, and then seeds are resampled too.
    """
    top, bottom = np.atleast_2d(top.astype(float))[:, bottom > 0], bottom[bottom > 0]
    if not len(bottom):
        return dict.fromkeys(COLUMNS[3:])
    rng = np.random.default_rng(0)
    seeds, days = (rng.integers(size, size=(DRAWS, size)) for size in top.shape)
    draws = top[seeds[:, :, None], days[:, None]].mean(1).sum(1) / bottom[days].sum(1)
    low, high = (
        scale * np.quantile(draws, [0.025, 0.975]) + shift if len(bottom) > 1 else (None, None)
    )
    return {"value": scale * top.mean(0).sum() / bottom.sum() + shift, "low": low, "high": high}


def mean_over_periods(values: Floats, period: Ints, scale: float = 1) -> dict[str, Any]:
    """The mean of seeds x queries, with an interval from resampling seeds and whole periods."""
    sums = np.array([np.bincount(period, of_seed) for of_seed in values])
    return ratio(sums, np.bincount(period), scale)


def over_seeds(runs: pl.DataFrame) -> list[dict[str, Any]]:
    """The mean of each figure's runs, with Student's 95 % interval."""
    value = pl.col("value")
    figures = runs.group_by(pl.exclude("value"), maintain_order=True).agg(
        value.mean(), error=value.std() / pl.len().sqrt(), runs=pl.len()
    )
    half = pl.col("error") * pl.Series(stdtrit(figures["runs"].to_numpy() - 1, 0.975))
    return (
        figures.with_columns(low=value - half, high=value + half).drop("error", "runs").to_dicts()
    )


def as_table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    table = pl.DataFrame(rows, infer_schema_length=None)
    figures = (
        pl.col("value", "low", "high").cast(pl.Float64).fill_nan(None).round(12).round_sig_figs(5)
    )
    return table.select(*COLUMNS, pl.exclude(COLUMNS)).with_columns(figures)
