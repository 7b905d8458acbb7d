"""Results as rows, with intervals."""

from typing import Any

import numpy as np
import polars as pl

from hailmap.arrays import Floats, Ints

DRAWS = 1000
COLUMNS = ["experiment", "method", "metric", "value", "low", "high"]


def ratio(top: Floats, bottom: Floats | Ints, scale: float = 1, shift: float = 0) -> dict[str, Any]:
    """A ratio of sums over days, and its 95 % interval from resampling whole days."""
    top, bottom = top[bottom > 0], bottom[bottom > 0]
    if not len(top):
        return dict.fromkeys(COLUMNS[3:])
    days = np.random.default_rng(0).integers(len(top), size=(DRAWS, len(top)))
    low, high = scale * np.quantile(top[days].sum(1) / bottom[days].sum(1), [0.025, 0.975]) + shift
    interval = {"low": low, "high": high} if len(top) > 1 else {"low": None, "high": None}
    return {"value": scale * top.sum() / bottom.sum() + shift, **interval}


def as_table(rows: list[dict[str, Any]]) -> pl.DataFrame:
    table = pl.DataFrame(rows, infer_schema_length=None)
    figures = pl.col("value", "low", "high").cast(pl.Float64).fill_nan(None).round_sig_figs(5)
    return table.select(*COLUMNS, pl.exclude(COLUMNS)).with_columns(figures)
