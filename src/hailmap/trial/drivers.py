"""Each driver's own figures: the hours and habits that lose time against peers.

A search loses its minutes, less the minutes that peers need for a fare if it found one. So a
search without a fare loses all its minutes, and the peers' own searches lose nothing on average.
"""

import polars as pl
from polars import col
from scipy.special import ndtr, ndtri
from statsmodels.stats.multitest import multipletests

from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid
from hailmap.geo.zone_rules import offsets_s
from hailmap.trial.activity import Activity
from hailmap.trial.estimates import LEVEL

PLACES_M = (500, 2000)
"""Peers dropped off in the same cell of the first size that holds enough of their fares."""
MIN_PEER_FARES = 10
PRIOR_FARES = 20
"""An hour of the calendar counts as usual until peers found about this many fares in it."""
MIN_SEARCHES, MIN_DAYS = 10, 3
FALSE_FINDINGS = 0.05
PART_H = 4
STILL_M, FAR_M, NEARER_M = 150, 1200, 500
ALL_SEARCHES = "all searches"
LOSES, GAINS, UNCLEAR = "loses time", "gains time", "no clear difference"


def driver_figures(activity: Activity) -> pl.DataFrame:
    """Compare each driver's searches with those of peers from the same place and hour.

    Returns:
        A row for each `driver` and `figure`, whose `kind` is `all`, `hours` or `habit`. Of its
        `searches`, so many were `compared`. `lost_min` is what one of those lost, from `low` to
        `high`, and is null if they are too few. `finding` says whether that is more than chance.
    """
    searches = _searches(activity)
    whole = _with_lost_min(searches)
    first_hour = col("hour") // PART_H * PART_H
    hours = pl.format("drop-offs from {}:00 to {}:00", first_hour, first_hour + PART_H)
    parts = [
        whole.with_columns(kind=pl.lit("all"), figure=pl.lit(ALL_SEARCHES)),
        whole.with_columns(kind=pl.lit("hours"), figure=hours),
    ]
    if activity.tracked:
        # A long search has time to go far. So a habit is read from the first minutes and judged
        # by the rest, against peers who were also still searching.
        rest = searches.filter(col("minutes") > col("first_min"))
        rest = _with_lost_min(rest.with_columns(col("minutes") - col("first_min")))
        parts.append(rest.with_columns(kind=pl.lit("habit"), figure=_habit()))
    return _with_findings(_means(pl.concat(parts)))


def _searches(activity: Activity) -> pl.DataFrame:
    """A row for each vacant stretch after a drop-off, whether or not it `found` a fare."""
    joined = (col("driver") == col("driver").shift()) & (
        col("start_time") <= col("end_time").shift()
    )
    spans = activity.spans.with_columns(joined=joined.fill_null(False))
    spans = spans.with_columns(
        search=(~(col("joined") & col("vacant").shift(fill_value=False))).cum_sum(),
        after_trip=col("joined") & ~col("vacant").shift(fill_value=True),
        found=(col("joined") & ~col("vacant")).shift(-1, fill_value=False),
    )
    seconds = col("end_time") - col("start_time")
    searches = (
        spans.filter("vacant")
        .group_by("search", maintain_order=True)
        .agg(
            pl.first("driver", "after_trip", "start_time", "start_lat", "start_lon"),
            pl.first("end_lat", "end_lon"),
            pl.last("found"),
            minutes=seconds.sum() / 60,
            first_min=seconds.first() / 60,
        )
        .filter("after_trip")
    )
    time_s = searches["start_time"].to_numpy()
    local_s = pl.Series(time_s + offsets_s(activity.timezone, time_s), dtype=pl.Int64)
    searches = searches.with_columns(day=local_s // DAY_S, hour=local_s % DAY_S // HOUR_S)
    return searches.join(_usual_places(activity), "driver", "left")


def _cells(rows: pl.DataFrame, size_m: float) -> pl.Series:
    lat, lon = rows["start_lat"].to_numpy(), rows["start_lon"].to_numpy()
    return pl.Series(Grid(size_m).locate(lat, lon))


def _usual_places(activity: Activity) -> pl.DataFrame:
    """Where each driver picks up most often."""
    pickups = activity.spans.filter("pickup")
    places = (
        pickups.with_columns(cell=_cells(pickups, PLACES_M[0]))
        .group_by("driver", "cell")
        .agg(pl.len(), usual_lat=pl.median("start_lat"), usual_lon=pl.median("start_lon"))
    )
    return places.sort("len", "cell").group_by("driver").agg(pl.last("usual_lat", "usual_lon"))


def _habit() -> pl.Expr:
    """What the cab did in the first minutes of its search."""
    start, end, usual = ((col(f"{at}_lat"), col(f"{at}_lon")) for at in ("start", "end", "usual"))
    moved_m = distance_m(*start, *end)
    nearer_m = distance_m(*start, *usual) - distance_m(*end, *usual)
    return (
        pl.when(moved_m < STILL_M)
        .then(pl.lit("staying at the drop-off"))
        .when(nearer_m > NEARER_M)
        .then(pl.lit("heading back to the usual place"))
        .when(moved_m > FAR_M)
        .then(pl.lit("driving far from the drop-off"))
        .otherwise(pl.lit("cruising near the drop-off"))
    )


def _of_peers(value: pl.Expr, *keys: str) -> pl.Expr:
    """The sum over the rows that share the keys, without the driver's own."""
    return value.sum().over(keys) - value.sum().over(*keys, "driver")


def _with_lost_min(searches: pl.DataFrame) -> pl.DataFrame:
    """Add the minutes that each search lost, which are null where it has too few peers."""
    searches = searches.with_columns(usual_min=pl.lit(None, pl.Float64))
    for size_m in PLACES_M:
        fares = _of_peers(col("found"), "cell", "hour")
        usual_min = _of_peers(col("minutes"), "cell", "hour") / fares
        usual_min = pl.when(fares >= MIN_PEER_FARES, usual_min > 0).then(usual_min)
        searches = searches.with_columns(cell=_cells(searches, size_m))
        searches = searches.with_columns(col("usual_min").fill_null(usual_min))

    # Some days are slow for everyone, which is no fault of those who work on them.
    expected = _of_peers(col("minutes") / col("usual_min"), "day", "hour")
    found = _of_peers(col("found") & col("usual_min").is_not_null(), "day", "hour")
    slowness = (expected + PRIOR_FARES) / (found + PRIOR_FARES)
    lost_min = col("minutes") - col("found") * col("usual_min") * slowness
    return searches.with_columns(lost_min=lost_min)


def _means(searches: pl.DataFrame) -> pl.DataFrame:
    """Each figure's mean loss, and its standard error.

    Searches of one day go together, so the error is by days. A few days can agree by chance,
    so it is never less than the whole fleet's spread gives for so many searches.
    """
    keys, lost = ("driver", "kind", "figure"), col("lost_min")
    by_day = (
        searches.with_columns(off=lost - lost.mean().over(keys), spread=lost.std().over("figure"))
        .group_by(*keys, "day")
        .agg(
            pl.sum("lost_min", "off"), pl.first("spread"), searches=pl.len(), compared=lost.count()
        )
    )
    days, compared = (col("compared") > 0).sum(), pl.sum("compared")
    own_error = ((col("off") ** 2).sum() * days / (days - 1)).sqrt() / compared
    enough = (compared >= MIN_SEARCHES) & (days >= MIN_DAYS)
    return by_day.group_by(keys).agg(
        pl.sum("searches", "compared"),
        lost_min=pl.when(enough).then(lost.sum() / compared),
        error=pl.max_horizontal(own_error, pl.first("spread") / compared.sqrt()),
    )


def _with_findings(means: pl.DataFrame) -> pl.DataFrame:
    """Add intervals, and findings of which few are false however many figures are tried."""
    lost, half = col("lost_min"), col("error") * float(ndtri((1 + LEVEL) / 2))
    scores = (means["lost_min"] / means["error"]).fill_nan(0).fill_null(0).to_numpy()
    clear = (
        multipletests(2 * ndtr(-abs(scores)), FALSE_FINDINGS, "fdr_bh")[0] if len(scores) else []
    )
    finding = (
        pl.when(lost.is_null())
        .then(pl.lit("too few searches"))
        .when(~pl.lit(pl.Series(clear, dtype=pl.Boolean)))
        .then(pl.lit(UNCLEAR))
        .when(lost > 0)
        .then(pl.lit(LOSES))
        .otherwise(pl.lit(GAINS))
    )
    figures = means.with_columns(low=lost - half, high=lost + half, finding=finding).drop("error")
    first_hour = col("figure").str.extract(r"(\d+)").cast(pl.Int8)
    return figures.with_columns(col(pl.Float64).round(2)).sort(
        "driver", "kind", first_hour, "figure"
    )
