"""A trial's results in words and tables, for a fleet's manager."""

from dataclasses import dataclass

import polars as pl
from polars import col

from hailmap.evaluation.charts import Bar, BarChart
from hailmap.evaluation.report import Section, Table
from hailmap.trial.coverage import dates
from hailmap.trial.design import Design
from hailmap.trial.drivers import ALL_SEARCHES, GAINS, LOSES
from hailmap.trial.estimates import MAIN_MEASURE, MEASURES, Estimate
from hailmap.trial.following import Following

GENERATED = "This city is generated, so it says nothing of a real fleet."
WHAT_IT_MEASURED = {
    "drivers": "Half of the drivers got advice, by lot. That measures what a driver gains over "
    "colleagues without it. Part of such a gain is taken from them, so the whole fleet would gain "
    "less.",
    "switchback": "The whole fleet got advice in half of the blocks of time, by lot. That measures "
    "what the whole fleet gains.",
}


@dataclass(frozen=True)
class Findings:
    """What the analysis of a trial found. None of it names a driver."""

    design: Design
    estimates: dict[str, Estimate]
    following: Following
    arms: pl.DataFrame
    """The sums of the outcomes and the number of `units`, with advice and then without."""
    last_day: int
    """The last of the trial's days in the traces, from 1."""
    early: bool
    """Whether the traces end before the trial does."""
    generated: bool
    warnings: list[str]


def sections(findings: Findings) -> list[Section]:
    """The verdict, and then what it rests on."""
    return [
        _verdict(findings),
        _measures(findings),
        _following(findings.following),
        _arms(findings),
    ]


def _verdict(findings: Findings) -> Section:
    design, main = findings.design, findings.estimates[MAIN_MEASURE]
    if main.high < 0:
        headline = f"The advice works: it cut the search for a fare by {-main.change_pct:.1f} %."
    elif main.low > 0:
        headline = (
            f"The advice did harm: the search for a fare took {main.change_pct:.1f} % longer."
        )
    else:
        headline = "No effect was shown: the difference that advice made could be chance."
    paragraphs = [GENERATED] if findings.generated else []
    if findings.early:
        headline = (
            f"Early look, on day {findings.last_day} of {design.days}: no verdict yet. So far the "
            f"search for a fare is {_shorter(main.change_pct)} with advice."
        )
        paragraphs.append(
            "The traces end before the trial does. Let it run to its planned end: stopping when "
            "the figures look good finds gains that are not there."
        )
    elif findings.warnings:
        headline += " Read the warnings first."
    paragraphs += [f"Warning: {warning}" for warning in findings.warnings]
    paragraphs.append(
        f"Cabs searched {main.advice:.1f} minutes a fare with advice, and {main.control:.1f} "
        f"without. Allowing for chance, advice makes a search between {_shorter(main.low)} and "
        f"{_shorter(main.high)} (95 % interval)."
    )
    paragraphs.append(_uptake(findings.following))
    paragraphs.append(f"The trial's days: {dates(design)}. {WHAT_IT_MEASURED[design.design]}")
    return Section("The verdict", paragraphs, headline=headline)


def _shorter(change_pct: float) -> str:
    return f"{abs(change_pct):.1f} % {'shorter' if change_pct < 0 else 'longer'}"


def _measures(findings: Findings) -> Section:
    rows, bars = [], []
    for name, one in findings.estimates.items():
        label, interval = MEASURES[name].label.capitalize(), f"{one.low:+z.1f} to {one.high:+z.1f}"
        better = (one.change_pct < 0) == MEASURES[name].lower_is_better
        finding = ("better" if better else "worse") if one.finds_effect else "could be chance"
        cells = [(f"{one.advice:.2f}", ""), (f"{one.control:.2f}", "")]
        cells += [
            (f"{one.change_pct:+z.1f} %", interval),
            ("too early" if findings.early else finding, ""),
        ]
        rows.append((label, cells))
        kind = "ours" if name == MAIN_MEASURE else ""
        bars.append(Bar(label, one.change_pct, one.low, one.high, kind, ""))
    paragraphs = [
        "Everyone counts in the arm that the lot gave them, whether or not they asked or followed. "
        "Searches that ended without a fare count too. The verdict goes by search minutes alone."
    ]
    if cut_pct := findings.estimates[MAIN_MEASURE].noise_cut_pct:
        paragraphs.append(
            "The change allows for what was usual before the trial, so it is not quite that of "
            f"the two columns. That made the interval {abs(cut_pct):.0f} % "
            f"{'narrower' if cut_pct > 0 else 'wider'}."
        )
    if missing := [one.label for name, one in MEASURES.items() if name not in findings.estimates]:
        paragraphs.append(f"The input cannot show {' or '.join(missing)}.")
    table = Table(["", "With advice", "Without", "Change", "Finding"], rows)
    chart = BarChart("The change with advice, and its 95 % interval", "%", bars, 0)
    return Section("What changed", paragraphs, [table], charts=[chart])


def _uptake(following: Following) -> str:
    """How many searches got advice and followed it."""
    got = f"Of the advice arm's {following.searches:,} searches, {following.advised:,} got advice"
    if not following.advised:
        return f"{got}, as far as the log shows. Who followed is known only from drivers' IDs."
    went = f"{got}, and {100 * following.followed / following.advised:.0f} % of those followed."
    if following.anyway is None:
        return went
    anyway_pct = 100 * following.anyway / following.advised
    return f"{went} Without advice, {anyway_pct:.0f} % went that way anyway."


def _following(following: Following) -> Section:
    effect = (
        "Too few cabs changed course because of the advice to say what it does for those who "
        "follow. Advice that nobody follows shows no effect, however good it is."
    )
    if following.effect_pct:
        change, low, high = following.effect_pct
        effect = (
            f"Where the advice changed a cab's course, search minutes changed by {change:+z.0f} % "
            f"({low:+z.0f} to {high:+z.0f}). That assumes that it did nothing to other searches."
        )
    rows = []
    for label, waits in ("All advice", following.waits), ("Followed", following.followers_waits):
        if waits:
            in_range = "" if waits.in_range_pct is None else f"{waits.in_range_pct:.0f} %"
            cells = f"{waits.searches:,}", f"{waits.promised_min:.1f}", f"{waits.real_min:.1f}"
            rows.append((label, [(text, "") for text in (*cells, in_range)]))
    header = ["", "Searches", "Promised minutes", "Real minutes", "In the range (aim: 80 %)"]
    tables = [Table(header, rows)] if rows else []
    return Section("Those who followed, and the promised waits", [effect], tables)


def _arms(findings: Findings) -> Section:
    design, paragraphs = findings.design, []
    if design.design == "switchback":
        paragraphs.append(
            f"Blocks last {design.block_min} minutes. The first {design.margin_min} of each are "
            "left out, as the block before still acts on them."
        )
    labels = {
        "units": "Drivers" if design.design == "drivers" else "Blocks",
        "duty_h": "Hours on duty",
        "fares": "Fares",
        "unfinished": "Searches without a fare",
    }
    rows = [
        (label, [(f"{value:,.0f}", "") for value in findings.arms[name]])
        for name, label in labels.items()
    ]
    return Section("The two arms", paragraphs, [Table(["", "With advice", "Without"], rows)])


def driver_sections(figures: pl.DataFrame, generated: bool) -> list[Section]:
    """The page of `driver_figures`: how to read it, and then a table for each driver."""
    overall = figures.filter(figure=ALL_SEARCHES)
    losing, gaining = (overall.filter(finding=one).height for one in (LOSES, GAINS))
    paragraphs = [
        *([GENERATED] if generated else []),
        "This page names drivers. Keep it private, and show each driver only their own part.",
        "Each search is compared with those of other drivers who dropped off at the same place and "
        "hour, on all days of the input. A search without a fare loses all its minutes. A habit is "
        "what the cab did in its first five minutes, and is judged by the rest of the search.",
        "Act only on a row that says loses time or gains time. Even that shows where to look, not "
        "the cause: a break with the meter on vacant looks like a slow search.",
    ]
    headline = f"Of {overall.height:,} drivers, {losing:,} lose time and {gaining:,} gain time."
    found = [Section("Against their peers", paragraphs, headline=headline)]
    header = ["", "Searches compared", "Minutes lost a search", "Finding"]
    for (driver,), own in figures.group_by("driver", maintain_order=True):
        rows = []
        for row in own.filter(col("lost_min").is_not_null()).iter_rows(named=True):
            lost = f"{row['lost_min']:+z.1f}", f"{row['low']:+z.1f} to {row['high']:+z.1f}"
            compared = f"{row['compared']:,}", f"of {row['searches']:,}"
            rows.append((row["figure"].capitalize(), [compared, lost, (row["finding"], "")]))
        if not rows:
            found.append(Section(f"Driver {driver}", ["Too few searches could be compared."]))
            continue
        losses = own.filter(finding=LOSES)["figure"]
        summary = f"Loses time in: {'; '.join(losses)}." if len(losses) else "No clear loss."
        found.append(Section(f"Driver {driver}", [summary], [Table(header, rows)]))
    return found
