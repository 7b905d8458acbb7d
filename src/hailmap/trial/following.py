"""How many followed the advice, what it did for them, and whether its waits came true."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col
from scipy.spatial import KDTree
from scipy.special import stdtrit
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.regression.linear_model import OLS

from hailmap.arrays import Bools, Floats, Positions
from hailmap.geo.clock import DAY_S
from hailmap.geo.distance import in_space, offsets_m
from hailmap.ids import unpadded
from hailmap.trial.activity import PIECE_S, Activity
from hailmap.trial.design import Design
from hailmap.trial.estimates import LEVEL, MIN_UNITS, Estimate

ARRIVED_M = 300
"""A cab that ends this near the advised place has followed."""
TOWARDS_SHARE = 0.7
"""So has one that came `ARRIVED_M` closer, and by this share of its move: within about 45°."""
EARLY_S = 60
"""A query may come this long before the fix that shows the drop-off."""
MATCH_HOUR_M, MATCH_SEARCH_MIN_M = 200, 100
"""In choosing a like control: what an hour of the day and a minute of search count as."""
WEAK_F = 10
"""A first stage is weak if its F statistic, the square of its t, is below this."""


@dataclass(frozen=True)
class Waits:
    """Promised against real waits. A search that ended without a street hail is censored."""

    searches: int
    censored: int
    promised_min: float
    real_min: float
    """The Kaplan-Meier mean, up to the longest wait that was seen."""
    in_range_pct: float | None
    """The Kaplan-Meier share of waits within the promised range, which should be 80."""


@dataclass(frozen=True)
class Following:
    """What became of the first advice in each search of the advice arm, outside the margins."""

    searches: int
    advised: int
    """How many of the searches got advice."""
    followed: int
    """How many of those headed for the advised place."""
    anyway: int | None
    """How many would have without advice, going by like controls. None if there are none."""
    effect_pct: tuple[float, float, float] | None
    """The change in the searches that the advice redirected, and its low and high end.

    None if too few were redirected to tell.
    """
    waits: Waits | None
    followers_waits: Waits | None


def following(
    activity: Activity, log: pl.DataFrame, design: Design, assigned: Estimate | None
) -> Following:
    """Join the log with what the cabs did.

    Args:
        activity: The fleet's time on duty.
        log: The table of `read_log`.
        design: The trial.
        assigned: The change in search minutes as assigned, if it could be estimated.
    """
    pieces = _search_pieces(activity.spans, design)
    searches = pieces.unique("search", keep="first", maintain_order=True)
    searches = searches.filter("compared", "advised")
    answers = _first_answers(log, searches, design)
    if answers.is_empty():
        return Following(searches.height, 0, 0, 0, None, None, None)

    lat, lon, target_lat, target_lon = (
        answers[name].to_numpy() for name in ("lat", "lon", "target_lat", "target_lon")
    )
    target = offsets_m(lat, lon, target_lat, target_lon)
    followed = _heads_for(target, _moves(answers, pieces))
    anyway_count = effect_pct = None
    controls = pieces.filter("compared", ~col("advised"))
    controls = controls.rename({"start_time": "time", "start_lat": "lat", "start_lon": "lon"})
    if controls.height:
        matches = controls[KDTree(_situations(controls)).query(_situations(answers))[1]]
        anyway = _heads_for(target, _moves(matches, pieces))
        anyway_count = int(anyway.sum())
        redirected = answers.select(
            "search", redirected=pl.Series(followed * 1.0 - anyway), control=matches["unit"]
        )
        if assigned:
            effect_pct = _on_followers(searches.join(redirected, "search", "left"), assigned)
    return Following(
        searches=searches.height,
        advised=answers.height,
        followed=int(followed.sum()),
        anyway=anyway_count,
        effect_pct=effect_pct,
        waits=_waits(answers),
        followers_waits=_waits(answers.filter(followed)),
    )


def _search_pieces(spans: pl.DataFrame, design: Design) -> pl.DataFrame:
    """The vacant spans, each with its `search`, how that began and ended, and its arm."""
    joined = (col("driver") == col("driver").shift()) & (
        col("start_time") == col("end_time").shift()
    )
    goes_on = (joined & col("vacant").shift()).fill_null(False)
    hailed = (joined & col("pickup") & ~col("booked")).shift(-1).fill_null(False)
    pieces = (
        spans.with_columns(search=(~goes_on).cum_sum(), hailed=hailed)
        .filter("vacant", col("end_time") >= design.start_s)
        .drop_nulls(["start_lat", "end_lat"])
        .with_columns(
            since_s=pl.first("start_time").over("search"),
            until_s=pl.last("end_time").over("search"),
            hailed=pl.last("hailed").over("search"),
        )
    )
    driver, time = pieces["driver"].to_numpy(), pieces["start_time"].to_numpy()
    in_trial = (design.start_s <= time) & (time < design.stop_s)
    return pieces.with_columns(
        unit=pl.Series(design.unit(driver, time)),
        advised=pl.Series(design.is_advised(driver, time)),
        compared=pl.Series(in_trial & ~design.in_margin(time)),
    )


def _first_answers(log: pl.DataFrame, searches: pl.DataFrame, design: Design) -> pl.DataFrame:
    """The first advice in each of some searches."""
    advice = log.filter(col("arm") == "advice", col("time") < design.stop_s)
    advice = advice.drop_nulls(["driver", "target_lat", "target_lon"])
    names = {driver: unpadded(driver) for driver in advice["driver"].unique()}
    searches = searches.select(
        "driver", "search", "since_s", "until_s", "hailed", opens_s=col("since_s") - EARLY_S
    )
    answers = (
        advice.with_columns(col("driver").replace(names))
        .sort("time")
        .join_asof(
            searches, left_on="time", right_on="opens_s", by="driver", check_sortedness=False
        )
    )
    answers = answers.filter(col("time") < col("until_s"))
    return answers.unique("search", keep="first", maintain_order=True)


def _moves(moments: pl.DataFrame, pieces: pl.DataFrame) -> Positions:
    """Where each cab went in about the next `PIECE_S`, or by the end of its search."""
    later = (
        moments.select("search", "lat", "lon", end_time=col("time") + PIECE_S)
        .with_row_index("row")
        .sort("end_time")
        .join_asof(
            pieces.select("search", "end_time", "end_lat", "end_lon"),
            on="end_time",
            by="search",
            strategy="nearest",
            check_sortedness=False,
        )
        .sort("row")
    )
    return offsets_m(*(later[name].to_numpy() for name in ("lat", "lon", "end_lat", "end_lon")))


def _heads_for(target: Positions, move: Positions) -> Bools:
    """Whether each move ends at its target or leads towards it. Both begin at the cab."""
    left_m = np.abs(target - move)
    closer_m = np.abs(target) - left_m
    return (left_m < ARRIVED_M) | (closer_m > np.maximum(ARRIVED_M, TOWARDS_SHARE * np.abs(move)))


def _situations(moments: pl.DataFrame) -> Floats:
    """Place, time of day and time spent searching, as coordinates in metres."""
    lat, lon, time, since_s = (
        moments[name].to_numpy() for name in ("lat", "lon", "time", "since_s")
    )
    on_dial = np.exp(2j * np.pi * (time % DAY_S) / DAY_S) * 24 * MATCH_HOUR_M / (2 * np.pi)
    searched = (time - since_s) / 60 * MATCH_SEARCH_MIN_M
    return np.column_stack([in_space(lat, lon), on_dial.real, on_dial.imag, searched])


def _on_followers(searches: pl.DataFrame, assigned: Estimate) -> tuple[float, float, float] | None:
    """Wald's estimate: the change as assigned, over the share of searches that were redirected.

    Each of the two gets a 97.5 % interval, and the result spans every quotient of them. So it
    covers at least 95 % of the time, however their errors are related.
    """
    redirected = searches["redirected"].fill_null(0).to_numpy()
    # A search without advice has no control, and is a cluster of its own.
    control = pl.coalesce(col("control").rank("dense"), pl.len() + pl.int_range(pl.len()))
    clusters = searches.select(col("unit").rank("dense"), control).cast(pl.Int64)
    freedom = searches.select(col("unit", "control").drop_nulls().n_unique()).to_numpy().min() - 1
    if freedom + 1 < MIN_UNITS:
        return None
    model = OLS(redirected, np.ones(len(redirected)))
    fits = (model.fit(cov_type="cluster", cov_kwds={"groups": one.to_numpy()}) for one in clusters)
    share, error = redirected.mean(), np.sqrt(sum(fit.cov_params().item() for fit in fits))

    level = (1 + LEVEL) / 2
    half = error * stdtrit(freedom, (1 + level) / 2)
    if share <= max(half, np.sqrt(WEAK_F) * error):
        return None
    quotients = np.divide.outer(assigned.interval(level), [share - half, share + half])
    return float(assigned.change_pct / share), float(quotients.min()), float(quotients.max())


def _waits(answers: pl.DataFrame) -> Waits | None:
    """Compare the waits that some answers promised with those that came."""
    answers = answers.filter(col("wait_min").is_finite())
    answers = answers.with_columns(real_min=(col("until_s") - col("time")) / 60)
    if not answers["hailed"].any():
        return None
    real_min = answers["real_min"].to_numpy()
    curve = SurvfuncRight(real_min, answers["hailed"].to_numpy())
    steps_min = np.diff(curve.surv_times, prepend=0, append=real_min.max())

    ranged = answers.filter(col("wait_low_min").is_finite(), col("wait_high_min").is_finite())
    in_range_pct = None
    if ranged["hailed"].any():
        in_range = _share_over(ranged, "wait_low_min") - _share_over(ranged, "wait_high_min")
        in_range_pct = 100 * max(in_range, 0)
    return Waits(
        searches=answers.height,
        censored=int((~answers["hailed"]).sum()),
        promised_min=float(answers["wait_min"].to_numpy().mean()),
        real_min=float(steps_min @ np.append(1, curve.surv_prob)),
        in_range_pct=in_range_pct,
    )


def _share_over(answers: pl.DataFrame, limit: str) -> float:
    """The Kaplan-Meier share of waits that are longer than their own limit."""
    multiple = (answers["real_min"] / answers[limit].clip(1 / 60)).to_numpy()
    curve = SurvfuncRight(multiple, answers["hailed"].to_numpy())
    return float(np.append(1, curve.surv_prob)[np.searchsorted(curve.surv_times, 1, "right")])
