"""A replay's page: the verdict, each judge's chart, and what the figures assume."""

from typing import Any

import polars as pl
from polars import col

from hailmap.evaluation.charts import Bar, BarChart, hourly_lines
from hailmap.evaluation.policies import followers, held_out_rates
from hailmap.evaluation.policies.driving import LONGEST_MIN
from hailmap.evaluation.policies.methods import ADVICE, EARNINGS, HABIT, LABELS, REAL
from hailmap.evaluation.policies.verdict import habit_off, verdict
from hailmap.evaluation.report import Section, Table, data_sections

Facts = dict[str, Any]


def sections(results: pl.DataFrame, facts: Facts) -> list[Section]:
    """The first section is also what the command prints."""
    parts = (_verdict, _market, _promises, _shifts, _one_cab, _check)
    return [part(results, facts) for part in parts] + data_sections(facts["rows"])


def _verdict(results: pl.DataFrame, facts: Facts) -> Section:
    answer, *figures = verdict(results, ADVICE, facts)
    minutes = dict(
        results.filter(experiment="replay", metric="search_min", adoption_pct=30)[
            "method", "value"
        ].rows()
    )
    figures.append(
        "The market compares with simulated cabs that copy the drivers' habit. When 30 % follow, a "
        f"search takes {minutes[ADVICE]:.1f} minutes with advice and {minutes[HABIT]:.1f} by "
        f"habit. The real cabs, which also get calls, took {minutes[REAL]:.1f}."
    )
    for name in facts["own"]:
        figures.append(f"Your policy {name}: " + " ".join(verdict(results, name, facts)))
    split = f"from {facts['cut']} on, which the model never saw"
    if facts["split_by_cab"]:
        split = (
            f"on {facts['cut']}. With one day of data the model learned from the other half of the "
            "cabs on that same day, which flatters it: it knows the day's weather and events"
        )
    basis = (
        f"Judged on {facts['searches']:,} searches of {facts['cabs']:,} cabs {split}. Brackets are "
        "95 % intervals. Every figure is an estimate, which only a trial with drivers can confirm. "
        "`hailmap trial plan` begins one."
    )
    warnings = ["This city is generated, so it says nothing of a real fleet."] * facts["generated"]
    return Section("Verdict", [*figures, basis, *warnings], headline=answer)


def _market(results: pl.DataFrame, facts: Facts) -> Section:
    rows = results.filter(experiment="replay")
    charts = []
    for (pct,), part in rows.partition_by("adoption_pct", as_dict=True).items():
        minutes = part.filter(metric="search_min")
        changes = dict(part.filter(metric="change_pct")["method", "value"].rows())
        notes = {name: f"{value:+z.0f} %" for name, value in changes.items() if name != HABIT}
        charts.append(_chart(f"When {pct} % of the cabs follow", minutes, "min", facts, notes))
    about = (
        "The market is the harshest judge, as its passengers are finite. Some cabs search again "
        "from their real drop-offs and compete with the others for the real passengers. Bars are "
        "the minutes to a fare, so shorter is better. The dashed line is no advice, and per cents "
        "are against it. The line across a bar's end is its 95 % interval."
    )
    driven = _table("Empty km for each search", rows.filter(metric="empty_km"))
    return Section("When part of the fleet follows", [about], [driven], charts=charts)


def _promises(results: pl.DataFrame, facts: Facts) -> Section:
    rows = results.filter(experiment="replay", method=ADVICE)
    names = {
        "promised_min": "Promised, minutes",
        "search_min": "Delivered, minutes",
        "in_range_pct": "Waits inside the promised range, %",
        "no_fare_pct": f"No fare in {LONGEST_MIN} minutes, %",
    }
    rows = pl.concat(rows.filter(metric=m).with_columns(method=pl.lit(n)) for m, n in names.items())
    about = ["What hailmap told each cab at its drop-off. The range should hold 80 % of waits."]
    if queues := dict(results.filter(experiment="queues")["metric", "value"].rows()):
        about.append(
            "Real cabs that dropped off at a queue, such as an airport's, and joined it would have "
            "been promised {promised_min:.0f} minutes. They waited {search_min:.0f}, and "
            "{in_range_pct:.0f} % of them within the range.".format_map(queues)
        )
    return Section("Promised and delivered", about, [_table("", rows, ordered=False)])


def _shifts(results: pl.DataFrame, facts: Facts) -> Section:
    rows = results.filter(experiment="shifts", metric="takings_an_hour")
    about = (
        "Here a cab goes on from wherever its passenger leaves it, until its real shift ends. "
        f"Takings are counted in: {facts['takings']}. More is better."
    )
    corner = "Occupied minutes" if facts["takings"] == "occupied minutes" else "Takings"
    return Section("Takings over whole shifts", [about], [_table(f"{corner} an hour", rows)])


def _one_cab(results: pl.DataFrame, facts: Facts) -> Section:
    rates = results.filter(experiment="held-out rates")
    changes = dict(rates.filter(metric="change_pct")["method", "value"].rows())
    notes = {name: f"{value:+z.0f} %" for name, value in changes.items()}
    minutes = rates.filter(metric="search_min")
    charts = [_chart("Held-out rates: minutes to a fare", minutes, "min", facts, notes, REAL)]
    about = [
        "Held-out rates assumes that one more cab finds fares as fast as real cabs did within "
        f"{held_out_rates.WINDOW_M} m of it. It is too kind: waiting never uses passengers up.",
        "Followers compares the real cabs that happened to head for the advice with all that "
        f"dropped off at the same place and hour. It needs {followers.MIN_PEERS} such cabs at a "
        "time, which a small fleet or one day seldom has. It has no model, and is noisy.",
    ]
    if (followed := results.filter(experiment="followers")).height:
        charts.append(_chart("Followers: change in the rest of the search", followed, "%", facts))
    return Section("For one cab alone", about, charts=charts)


def _check(results: pl.DataFrame, facts: Facts) -> Section:
    off = ", ".join(
        f"{100 * share:+z.0f} % at {pct} %" for pct, share in habit_off(results).items()
    )
    rows = results.filter(experiment="replay check", adoption_pct=30)
    fits = (
        dict(rows.filter(col("slice").is_null())["metric", "value"].rows()) if rows.height else {}
    )
    weights = ", ".join(
        f"{weight:.2g} at {metres} m" for metres, weight in facts["weights"].items()
    )
    about = [
        "Without advice, the market's cabs copy real searches of the earlier days from the same "
        f"place and hour. Against the real cabs their searches are {off} adoption. They should be "
        "longer, since real cabs get radio calls and see a raised hand.",
        *(
            f"{metric.replace('_', ' ').capitalize()}, with the real cabs: {value:.2f} of 1."
            for metric, value in fits.items()
            if value is not None
        ),
        "Each passenger goes by lot to a vacant cab, weighted by how far away it was two minutes "
        f"earlier. The weights are fitted on this fleet: {weights}, and "
        f"{facts['nobody_weight']:.2g} for nobody coming. Advised cabs drive at "
        f"{facts['pace_kmh']:.0f} km/h on average, and by place and hour as real cabs did, "
        "and stand still once there. "
        f"A search is cut off at {LONGEST_MIN} minutes. Other fleets' passengers are missing.",
        f"Queues, such as an airport's, are left out: {facts['searches_left_out']:,} searches that "
        "began or ended at one, or had a silence, are not judged.",
        "Policies saw every cab's position." if facts["feed"] else "Policies saw only queries.",
    ]
    if facts["real_cab_factor"] < 1:
        about.append(
            "The data holds only passengers whom one of these cabs met, and the cabs are so thin "
            "on the ground that this makes every passenger look contested. So the cab that really "
            f"got a passenger counts {facts['real_cab_factor']:g} times its weight, which was "
            "chosen on validation data to reproduce the real cabs. That makes this market kinder."
        )
    if not facts["tracked"]:
        about.append("There are no tracks, so searches are taken as straight lines between trips.")
    figures = []
    if rows.height and (hours := rows.filter(col("slice").str.starts_with("hour"))).height:
        hours = hours.with_columns(
            col("method").replace(LABELS), hour=col("slice").str.slice(5).cast(int)
        )
        figures.append(hourly_lines(hours, "Minutes of search"))
    return Section("Can the market be believed?", about, figures=figures)


def _ordered(rows: pl.DataFrame) -> pl.DataFrame:
    """Users' policies first, and then the others in the order of `LABELS`."""
    place = col("method").replace_strict(list(LABELS), range(len(LABELS)), default=-1)
    return rows.drop_nulls("value").sort(place, maintain_order=True)


def _chart(
    title: str,
    rows: pl.DataFrame,
    unit: str,
    facts: Facts,
    notes: dict[str, str] | None = None,
    reference: str = HABIT,
) -> BarChart:
    kinds = {ADVICE: "ours", EARNINGS: "ours", HABIT: "control", REAL: "control"}
    kinds |= dict.fromkeys(facts["own"], "yours")
    bars = [
        Bar(
            LABELS.get(name, name),
            value,
            low,
            high,
            kinds.get(name, ""),
            (notes or {}).get(name, ""),
        )
        for name, value, low, high in _ordered(rows)["method", "value", "low", "high"].rows()
    ]
    return BarChart(title, unit, bars, next(iter(rows.filter(method=reference)["value"]), 0))


def _table(corner: str, rows: pl.DataFrame, ordered: bool = True) -> Table:
    """A row for each method, and a column for each adoption."""
    adoptions = sorted(rows["adoption_pct"].unique())
    lines = []
    for (name,), part in (
        (_ordered(rows) if ordered else rows).partition_by("method", as_dict=True).items()
    ):
        values = dict(part.drop_nulls("value")["adoption_pct", "value"].rows())
        cells = [(f"{values[pct]:.1f}" if pct in values else "", "") for pct in adoptions]
        lines.append((LABELS.get(name, name), cells))
    return Table([corner, *(f"{pct} % follow" for pct in adoptions)], lines)
