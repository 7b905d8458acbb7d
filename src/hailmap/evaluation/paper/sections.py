"""An evaluation's results as the paper's tables and figures."""

from typing import Any

import polars as pl
from polars import col

from hailmap.evaluation.charts import bar_panels
from hailmap.evaluation.report import Section, tabulated

HEADINGS = {
    "contexts": "Table 1: contexts",
    "methods": "Figure 4: methods",
    "points": "Tables 2 and 3: point rankers",
    "cells": "Section 4: cell sizes",
}
PIPELINE = (
    "Accuracy is the share of later pick-ups within 50 m or 100 m of one of ten places named at "
    "the drop-off: two points in each of STC_DeepFM's five best areas, or the centres of ten fine "
    "cells. Accuracy in the true area judges the first point alone. Time is one query's median."
)
ABOUT = {
    "contexts": "D is the driver, G the area, T the slot and A the area's 18 attributes.",
    "methods": "UBCF, ATLA, RTLR and GeoLFM are reconstructions, tuned on validation days. "
    "`demand` is STC_DeepFM with the cab's position.",
    "points": PIPELINE,
    "cells": PIPELINE,
}


def sections(results: pl.DataFrame, facts: dict[str, Any]) -> list[Section]:
    """The report's sections: a summary, and then one for each experiment."""
    by_experiment = results.partition_by("experiment", as_dict=True)
    experiments = [_experiment(name, rows) for (name,), rows in by_experiment.items()]
    return [_summary(results, facts), *experiments]


def _summary(results: pl.DataFrame, facts: dict[str, Any]) -> Section:
    summary = [
        "The paper's protocol splits (driver, slot, area) triples at random, with two targets: "
        "normalised counts, and balanced 0/1. Errors mean little except beside `constant`.",
        f"Ours builds on the days before {facts['cut']}, and ranks the next real pick-up among all "
        "areas within 3 km of each later drop-off."
        if facts["cut"]
        else "Our protocol, on later days, is left out: it needs searches on several days, "
        "and so traces, or exact trips with driver IDs.",
    ]
    if results["low"].count():
        summary.append(
            "Small figures are 95 % intervals: over seeds for the paper's protocol, and over days "
            "and seeds for ours."
        )
    if left_out := facts["without_figures"]:
        summary.append(
            f"This data lacks the searches or the points for some figures of {', '.join(left_out)}."
        )
    hits = results.filter(metric="hit@10", slice="all").sort("value", descending=True)
    best = hits.unique("method", maintain_order=True).head(4).select("method", "value")
    if best.height:
        listed = ", ".join(f"{method} {value:.3f}" for method, value in best.rows())
        summary.append(f"The best hit rates at 10 on later days: {listed}.")
    return Section("Summary", summary)


def _experiment(name: str, results: pl.DataFrame) -> Section:
    """Only `methods` is shown by slice. Its errors are drawn for weekdays and weekends alone."""
    if name != "methods":
        results = results.filter(slice="all")
    parts = results.partition_by("protocol", "slice", as_dict=True)
    tables = [tabulated(rows, "metric", ", ".join(key)) for key, rows in parts.items()]

    results = results.with_columns(panel=pl.format("{}, {}", "metric", "slice"))
    errors = results.filter(col("metric").is_in(["mae", "rmse"]), protocol="balanced 0/1")
    if name == "methods":
        errors = errors.filter(col("slice") != "all")
    others = results.filter(
        col("metric").is_in(["hit@10", "accuracy_50m", "accuracy_100m", "query_ms"])
    )
    figures = [bar_panels(rows, "panel") for rows in (errors, others) if rows.height]
    return Section(HEADINGS[name], [ABOUT[name]], tables, figures)
