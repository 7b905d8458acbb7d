"""Analysing a trial: its log and the fleet's traces give a verdict."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl
from polars import col

from hailmap.evaluation import report
from hailmap.evaluation.manifest import manifest
from hailmap.geo.clock import HOUR_S
from hailmap.geo.generated_city import is_generated
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.write import write_table
from hailmap.settings import Extraction
from hailmap.signatures import on_trial
from hailmap.trial import coverage
from hailmap.trial.activity import Activity, read_activity
from hailmap.trial.checks import balance_warnings, log_warnings
from hailmap.trial.design import Design
from hailmap.trial.drivers import driver_figures
from hailmap.trial.estimates import MAIN_MEASURE, by_unit, estimate
from hailmap.trial.following import following
from hailmap.trial.outcomes import TOTALS, outcomes_of
from hailmap.trial.sections import Findings, driver_sections, sections

DRIVER_FILES = ("drivers.csv", "drivers.html")
QUIET_S = 6 * HOUR_S
"""Traces that end this long before the trial does are whole: a fleet may not work at night."""
RESULT = pl.Schema({"metric": pl.String} | dict.fromkeys(("value", "low", "high"), pl.Float64()))


@dataclass(frozen=True, repr=False)
class TrialReport(report.Report):
    """What `analyse_trial` returns. Only `drivers` and `driver_sections` name drivers."""

    drivers: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each driver's own figures."""
    driver_sections: list[report.Section] = field(default_factory=list)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the report, and `drivers.csv` and `drivers.html`, which only the user can read."""
        super().save(folder)
        table, page = (Path(folder, name) for name in DRIVER_FILES)
        write_table(self.drivers, table, private=True)
        report.write_page(page, "Each driver's own figures", self.driver_sections, private=True)


@on_trial(Extraction)
def analyse_trial(
    design: Design | str | os.PathLike[str],
    source: Input,
    log: str | os.PathLike[str],
    *,
    progress: Progress = silent,
    **options: Any,
) -> TrialReport:
    """Compare a trial's arms, and say whether the advice worked.

    Args:
        design: The trial, or the file that `trial plan` wrote.
        source: All drivers' traces or trip records, of the trial's days and some weeks before.
        log: The folder of `serve --log`.
        progress: Called as the input is read.

    Returns:
        A report. In its `results`, the `metric` `change_pct` is the change in search minutes.

    Raises:
        InputError: The log is not this trial's or has no answers, or an arm has too few traces.
    """
    if not isinstance(design, Design):
        design = Design.load(design)
    settings = Extraction.of(options)
    settings = replace(settings, timezone=settings.timezone or design.timezone)
    answers, damaged = coverage.trial_log(log, design)
    activity = read_activity(source, settings, progress)
    findings = _findings(activity, answers, damaged, design)
    drivers = driver_figures(activity)
    return TrialReport(
        title="The trial of hailmap's advice",
        results=_results(findings),
        sections=[*sections(findings), *report.data_sections(activity.tally.summary())],
        manifest=_manifest(source, settings, findings),
        drivers=drivers,
        driver_sections=driver_sections(drivers, findings.generated),
    )


def _findings(activity: Activity, answers: pl.DataFrame, damaged: int, design: Design) -> Findings:
    outcomes = outcomes_of(activity, design)
    units = by_unit(outcomes.during, design)
    estimates = estimate(outcomes.during, outcomes.earlier, design)
    if MAIN_MEASURE not in estimates:
        raise coverage.too_little(units, design)
    arms = units.group_by("advised").agg(col(TOTALS).sum(), units=pl.len())
    return Findings(
        design=design,
        estimates=estimates,
        following=following(activity, answers, design, estimates[MAIN_MEASURE]),
        arms=arms.sort("advised", descending=True),
        last_day=max(coverage.days_with(outcomes.during, design)),
        early=activity.last_s < design.stop_s - QUIET_S,
        generated=is_generated(*activity.spans.select(pl.median("start_lat", "start_lon")).row(0)),
        warnings=[
            *balance_warnings(activity, outcomes, design),
            *log_warnings(answers, design),
            *coverage.gaps(outcomes, answers, damaged, design),
        ],
    )


def _results(findings: Findings) -> pl.DataFrame:
    rows: list[tuple[str, float, float | None, float | None]] = []
    for name, one in findings.estimates.items():
        change = "change_pct" if name == MAIN_MEASURE else f"{name}_change_pct"
        rows.append((change, one.change_pct, one.low, one.high))
        rows.append((f"{name}_advice", one.advice, None, None))
        rows.append((f"{name}_control", one.control, None, None))
    followers = findings.following
    if followers.effect_pct:
        rows.append(("followers_change_pct", *followers.effect_pct))
    counts = {
        "searches": followers.searches,
        "advised": followers.advised,
        "followed": followers.followed,
        "followed_anyway": followers.anyway,
    }
    waits = asdict(followers.waits) if followers.waits else {}
    figures = counts | {f"waits_{name}": value for name, value in waits.items()}
    rows += [(name, value, None, None) for name, value in figures.items() if value is not None]
    return pl.DataFrame(rows, RESULT, orient="row").select(
        pl.lit("trial").alias("experiment"),
        pl.all(),
        design=pl.lit(findings.design.design),
        early_look=findings.early,
        generated=findings.generated,
    )


def _manifest(source: Input, settings: Extraction, findings: Findings) -> dict[str, Any]:
    """Describe the run without the seed, which is secret, or files' names, which may be IDs."""
    described = manifest(source, None, settings)
    for one in described["inputs"]:
        one.pop("name", None)
    design = asdict(findings.design) | {"start": str(findings.design.start)}
    del design["seed"]
    return described | {
        "trial": design,
        "early_look": findings.early,
        "warnings": findings.warnings,
    }
