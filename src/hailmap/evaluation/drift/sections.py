"""The results of a check, as rows and in words."""

from typing import Any

import numpy as np
import polars as pl

from hailmap.evaluation.charts import Bar, BarChart
from hailmap.evaluation.drift.changes import OFF_FACTOR, STANDARD_ERRORS, Drift, Span
from hailmap.evaluation.drift.tables import Periods
from hailmap.evaluation.report import Section, Table, data_sections
from hailmap.features.city import City

PICKUPS, VACANT_HOURS = "pick-ups", "vacant hours"
SCHEMA = {
    **dict.fromkeys(("measure", "kind", "place", "area"), pl.String),
    **dict.fromkeys(("lat", "lon"), pl.Float64),
    "areas": pl.Int64,
    **dict.fromkeys(("days", "hours"), pl.String),
    **dict.fromkeys(("seen", "forecast", "misplaced_pct"), pl.Float64),
}
"""A row's `kind` is `total`, `period` (the whole city in a part of the day) or `change`."""
WHOLE_CITY = "The whole city"
TOLD, LISTED = 5, 30
"""How many changes the verdict tells, and how many a table lists."""


def as_results(drifts: dict[str, Drift], periods: Periods) -> pl.DataFrame:
    """For each measure: its total, the city's periods, and the changes, largest first."""
    city = City(periods.activity)
    shared = {*city.areas.keys[city.shared_areas].tolist()}
    shared.update(periods.model.areas.keys[periods.model.advisable].tolist())
    rows = []
    for measure, drift in drifts.items():
        common = {"measure": measure, "place": WHOLE_CITY}
        total = {"seen": drift.seen, "forecast": drift.forecast}
        rows.append(
            common | total | {"kind": "total", "misplaced_pct": 100 * drift.misplaced_share}
        )
        rows += [common | _figures("period", *period) for period in drift.rhythm]
        for change in drift.changes:
            row = common | _figures("change", change.span, change.seen, change.forecast)
            row["misplaced_pct"] = 100 * abs(change.seen - change.forecast) / drift.seen
            if change.areas is not None:
                row |= _place(periods, periods.areas.keys[change.areas].tolist(), shared)
            rows.append(row)
    results = pl.DataFrame(rows, SCHEMA)
    return results.with_columns(
        pl.col("seen", "forecast", "misplaced_pct").round(2), pl.col("lat", "lon").round(5)
    )


def _figures(kind: str, span: Span, seen: float, forecast: float) -> dict[str, Any]:
    when = {"days": span.kind_of_day, "hours": span.hours}
    return {"kind": kind, **when, "seen": seen, "forecast": forecast}


def _place(periods: Periods, keys: list[int], shared: set[int]) -> dict[str, Any]:
    """Name a place by its first area that is `shared` by several cabs, so is nobody's door."""
    key = np.array([key for key in keys if key in shared][:1])
    if not len(key):
        return {"place": "A place where few cabs pick up", "areas": len(keys)}
    model, tiling = periods.model, periods.areas.tiling
    number, area = model.areas.number(key)[0], tiling.names(key)[0]
    (lat,), (lon,) = tiling.centre(key)
    name = model.map_info.names[number] if number >= 0 else ""
    place = name or f"Near {lat:.4f}, {lon:.4f}"
    return {"place": place, "area": area, "lat": lat, "lon": lon, "areas": len(keys)}


def sections(results: pl.DataFrame, facts: dict[str, Any]) -> list[Section]:
    """The verdict, and then the places and the hours of each measure."""
    found = [_verdict(results, facts)]
    for (measure,), rows in results.partition_by("measure", as_dict=True).items():
        found += [_changes(str(measure), rows), _periods(str(measure), rows)]
    rule = (
        f"A change is a factor of {OFF_FACTOR} or more, up or down, that is also over "
        f"{STANDARD_ERRORS} standard errors of chance and of the swing from day to day. Forecasts "
        "are first scaled to the level of these days, so a larger or smaller fleet is no change. "
        "Only pick-ups decide the verdict: vacant cabs also move when they follow the advice."
    )
    return [*found, Section("How it was judged", [rule]), *data_sections(facts["rows"])]


def _verdict(results: pl.DataFrame, facts: dict[str, Any]) -> Section:
    totals = results.filter(kind="total").to_dicts()
    changes = results.filter(kind="change", measure=PICKUPS).to_dicts()
    headline = (
        f"{'Rebuild the model' if facts['rebuild'] else 'The model still fits'}: it has "
        f"{totals[0]['misplaced_pct']:.1f} % of pick-ups in the wrong place or at the wrong time, "
        f"and the limit is {facts['rebuild_pct']:g} %."
    )
    levels = " and ".join(f"{t['seen']:,.0f} {t['measure']} ({_against(t)})" for t in totals)
    lines = [
        f"It learned up to {facts['model_last_day']}. From {facts['first_day']} to "
        f"{facts['last_day']} there were {levels}. The level alone is no reason to rebuild."
    ]
    lines += [
        f"{_label(row)}, on {row['days']} from {row['hours']}: {row['forecast']:,.0f} pick-ups "
        f"were forecast, and {row['seen']:,.0f} came."
        for row in changes[:TOLD]
    ]
    if len(changes) > TOLD:
        lines.append(f"Smaller changes, which results.csv lists: {len(changes) - TOLD}.")
    return Section("Verdict", lines, headline=headline)


def _changes(measure: str, rows: pl.DataFrame) -> Section:
    heading, changes = f"Where {measure} changed", rows.filter(kind="change").head(LISTED)
    if changes.is_empty():
        return Section(heading, ["Nowhere by more than ordinary noise."])
    cells = []
    for row in changes.iter_rows(named=True):
        texts = [f"{row['seen']:,.0f}", f"{row['forecast']:,.0f}", f"{row['misplaced_pct']:.2f} %"]
        label = f"{_label(row)}: {row['days']}, {row['hours']}"
        cells.append((label, [(text, "") for text in texts]))
    header = ["Where and when", "Seen", "Forecast", "Share"]
    about = f"The share is the difference between the two, out of all {measure} seen."
    return Section(heading, [about], [Table(header, cells)])


def _periods(measure: str, rows: pl.DataFrame) -> Section:
    bars = []
    for row in rows.filter(pl.col("forecast") > 0, kind="period").iter_rows(named=True):
        label = f"{row['days'].capitalize()}, {row['hours']}"
        share_pct = 100 * row["seen"] / row["forecast"]
        bars.append(Bar(label, share_pct, None, None, "", f"({row['seen']:,.0f})"))
    chart = BarChart("Seen in the whole city, against the scaled forecast", "%", bars, 100)
    about = (
        f"At the dashed line, 100 %, the forecast was right. In brackets are the {measure} seen."
    )
    return Section(f"{measure.capitalize()} by time of day", [about], charts=[chart])


def _label(row: dict[str, Any]) -> str:
    return str(row["place"]) + (" and around" if (row["areas"] or 1) > 1 else "")


def _against(row: dict[str, Any]) -> str:
    change = row["seen"] / row["forecast"] - 1
    return f"{100 * abs(change):.0f} % {'above' if change >= 0 else 'below'} the forecast"
