"""An evaluation's results as the paper's tables and figures."""

from typing import Any

import polars as pl
from polars import col

from hailmap.evaluation.charts import bar_panels
from hailmap.evaluation.paper import descriptions
from hailmap.evaluation.paper.descriptions import METRICS, PROTOCOLS
from hailmap.evaluation.paper.methods import usual_name
from hailmap.evaluation.report import Section, Table, data_sections

DRAWN = ("mae", "rmse", "hit@1", "hit@10", "accuracy_50m", "accuracy_100m")
NAMED_FILES = 3


def sections(results: pl.DataFrame, facts: dict[str, Any]) -> list[Section]:
    """The report's sections: a summary, a key, the experiments, the tuned values and the data."""
    results = results.with_columns(col("method").map_elements(usual_name, pl.String))
    by_experiment = results.partition_by("experiment", as_dict=True)
    experiments = [_experiment(name, rows) for (name,), rows in by_experiment.items()]
    closing = _tuned(facts["tuned"]) + data_sections(facts["rows"])
    return [_summary(results, facts), _key(results), *experiments, *closing]


def _summary(results: pl.DataFrame, facts: dict[str, Any]) -> Section:
    summary = ["This city is generated, so it says nothing of a real fleet."] * facts["generated"]
    summary.append(_data(facts))
    hits = results.filter(metric="hit@10", slice="all").sort("value", descending=True)
    best = hits.unique("method", maintain_order=True).select("method", "value")
    if best.height:
        listed = "; ".join(f"{method} {value:.3f}" for method, value in best.head(4).rows())
        summary.append(f"The best hit rates at 10 on {facts['protocol']}: {listed}.")
    summary += [
        "The paper's protocol splits (driver, slot, area) triples at random, with two targets: "
        "normalised counts, and balanced 0/1. Errors mean little except beside those of constant.",
        _our_protocol(facts),
    ]
    if results["low"].count():
        periods = "hours" if facts["protocol"] == "later hours" else "days"
        summary.append(
            "Small figures are 95 % intervals: over seeds for the paper's protocol, and over "
            f"{periods} and seeds for ours. A lead is clear where its interval excludes 0."
        )
    if left_out := facts["without_figures"]:
        summary.append(
            f"This data lacks the searches or the points for some figures of {', '.join(left_out)}."
        )
    return Section("Summary", summary)


def _data(facts: dict[str, Any]) -> str:
    """Name the inputs, their dates and the seeds."""
    first, last = facts["first_day"], facts["last_day"]
    dates = f"on {first}" if first == last else f"from {first} to {last}"
    pois = f"POIs from {_listed(facts['pois'])}" if facts["pois"] else "no POIs"
    return (
        f"The data is {_listed(facts['inputs'])}: {facts['trips']:,} trips {dates}, with {pois}. "
        f"Seeds: {', '.join(map(str, facts['seeds']))}."
    )


def _listed(inputs: list[dict[str, Any]]) -> str:
    names = [one.get("name") or one.get("database") or "a data frame" for one in inputs]
    if len(names) > NAMED_FILES:
        return f"{len(names):,} files, which manifest.json lists"
    return ", ".join(names)


def _our_protocol(facts: dict[str, Any]) -> str:
    if not facts["cut"]:
        return (
            "Our protocol, with a cut in time, is left out: it needs searches, "
            "and so traces, or exact trips with driver IDs."
        )
    text = (
        f"Ours learns and tunes on the data before {facts['cut']}, and ranks the next real pick-up "
        f"among all areas within 3 km of each of {facts['queries']:,} later drop-offs."
    )
    if facts["protocol"] == "later hours":
        text += (
            " The data is one day, so the cut is within it, and no method has seen the hours that "
            "it is asked about. These figures do not compare with those of later days."
        )
    return text


def _key(results: pl.DataFrame) -> Section:
    shown = set(results["method"])
    methods = [f"{name}: {text}" for name, text in descriptions.METHODS.items() if name in shown]
    return Section("Measures and methods", [*descriptions.MEASURES, *methods])


def _experiment(name: str, results: pl.DataFrame) -> Section:
    """Only `methods` is also shown by slice. Each chart and table names its target."""
    if name != "methods":
        results = results.filter(slice="all")
    results = results.with_columns(
        col("metric").str.split_exact("_vs_", 1).struct.rename_fields(["measure", "versus"])
    ).unnest("metric")
    results = results.with_columns(column=col("measure").replace(METRICS))
    tables, figures = [], []
    parts = results.partition_by("protocol", "slice", "versus", as_dict=True)
    for (protocol, part, versus), rows in sorted(parts.items(), key=_order):
        title = PROTOCOLS[protocol] + ("" if part == "all" else f" ({part})")
        if versus:
            reference = versus.removesuffix("_pct")
            unit = "" if reference == versus else ", %"
            tables.append(_table(rows, f"Lead over {reference} on {protocol}{unit}", lead=True))
            continue
        tables.append(_table(rows, title, lead=False))
        if part == "all":
            figures.append(bar_panels(rows.filter(col("measure").is_in(DRAWN)), "column", title))
    return Section(descriptions.HEADINGS[name], [descriptions.ABOUT[name]], tables, figures)


def _order(part: tuple[tuple[Any, ...], pl.DataFrame]) -> tuple[bool, int]:
    """All rows come before their slices, and then the protocols keep their order."""
    protocol, name, _ = part[0]
    return name != "all", list(PROTOCOLS).index(protocol)


def _table(results: pl.DataFrame, title: str, lead: bool) -> Table:
    """A row for each method. A column's figures have the same decimals, and leads have a sign."""
    cells = {}
    for row in results.drop_nulls("value").iter_rows(named=True):
        decimals = 1 if title.endswith("%") else 2 if row["measure"] == "query_ms" else 4
        shown = f"{{:{'+' if lead else ''}z.{decimals}f}}".format
        interval = "" if row["low"] is None else f"{shown(row['low'])} to {shown(row['high'])}"
        cells[row["method"], row["column"]] = shown(row["value"]), interval
    columns = results["column"].unique(maintain_order=True).to_list()
    rows = [
        (method, [cells.get((method, column), ("", "")) for column in columns])
        for method in results["method"].unique(maintain_order=True)
    ]
    return Table([title, *columns], rows)


def _tuned(tuned: dict[str, dict[str, list[dict[str, Any]]]]) -> list[Section]:
    about = [
        "Each rival searched a grid on the last part of the data before the cut. "
        "Where seeds chose differently, each seed's value is given."
    ]
    for places, methods in tuned.items():
        about += [f"{method} for {places}: {_chosen(fits)}." for method, fits in methods.items()]
    return [Section("Tuned values", about)] if tuned else []


def _chosen(fits: list[dict[str, Any]]) -> str:
    parts = []
    for name in fits[0]:
        values = [str(fit.get(name)) for fit in fits]
        parts.append(f"{name} = {' / '.join(values) if len(set(values)) > 1 else values[0]}")
    return ", ".join(parts)
