"""Signs that a trial did not run as designed, or that its arms are not alike."""

from collections import Counter

import polars as pl
from polars import col
from scipy.stats import binomtest

from hailmap.trial.activity import Activity
from hailmap.trial.design import Design
from hailmap.trial.estimates import MAIN_MEASURE, MEASURES, Estimate, Measure, by_unit, estimate
from hailmap.trial.outcomes import Outcomes

ALARM_P = 0.01
"""Each check of balance raises a false alarm this often."""
UNFINISHED = Measure("unfinished", "fares", "searches that end without a fare", True)


def balance_warnings(activity: Activity, outcomes: Outcomes, design: Design) -> list[str]:
    """Say where the arms differ by more than chance in size, history or lost data."""
    warnings = []
    units = by_unit(outcomes.during, design)
    advised = int(units["advised"].sum())
    if units.height and binomtest(advised, units.height).pvalue < ALARM_P:
        kind = "drivers" if design.design == "drivers" else "blocks"
        warnings.append(
            f"The arms are unbalanced: the data holds {advised:,} {kind} with advice and "
            f"{units.height - advised:,} without. Check that the input has the whole fleet."
        )
    if design.design == "drivers":
        working = col("driver").is_in(outcomes.during["driver"].unique().implode())
        before = estimate(outcomes.earlier.filter(working), None, design).get(MAIN_MEASURE)
        if before and _is_alarming(before):
            warnings.append(
                f"The arms are unbalanced: before the trial, the advice arm's "
                f"{MEASURES[MAIN_MEASURE].label} already differed by {before.change_pct:+z.1f} %. "
                "The estimates adjust for it. Check that the seed was not chosen."
            )
    unfinished = estimate(*outcomes, design, {"unfinished": UNFINISHED}).get("unfinished")
    if unfinished and _is_alarming(unfinished):
        remark = (
            "Their time is counted, for as long as the cab was heard."
            if activity.tracked
            else "Without tracks their time is unknown, so the arm with more looks too good."
        )
        warnings.append(
            f"For each fare, the advice arm has {unfinished.change_pct:+z.0f} % "
            f"{UNFINISHED.label}. {remark}"
        )
    if devices := devices_by_arm(activity, design):
        warnings.append(
            f"The cleaning set aside rows of faulty devices: {devices['advice']:,} in the advice "
            f"arm and {devices['control']:,} in the control arm. `hailmap inspect` lists them."
        )
    return warnings


def devices_by_arm(activity: Activity, design: Design) -> Counter[str]:
    """How many devices the cleaning found faulty. In a switchback each one is in both arms."""
    devices = sorted(set().union(*activity.tally.devices.values()))
    if design.design == "switchback":
        return Counter(["advice", "control"] * len(devices))
    advised = design.is_advised(devices, design.start_s)
    return Counter("advice" if one else "control" for one in advised)


def log_warnings(log: pl.DataFrame, design: Design) -> list[str]:
    """Say where the answers in the trial's days, from `read_log`, disagree with the design."""
    log = log.filter(col("time").is_between(design.start_s, design.stop_s, "left"))
    if log.is_empty():
        return ["The log has no answer from the trial's days, so nobody may have had advice."]
    if design.design == "drivers":
        log = log.drop_nulls("driver")
    assigned = design.is_advised(log["driver"].fill_null("").to_numpy(), log["time"].to_numpy())
    log = log.with_columns(assigned=pl.Series(assigned))
    other_arm = log.filter((col("arm") == "advice") != col("assigned")).height
    leaked = log.filter(~col("assigned"), col("target_lat").is_not_null()).height
    warnings = []
    if other_arm:
        warnings.append(
            f"{other_arm:,} of {log.height:,} answers were logged in another arm than this design "
            "gives, so the server ran under another design. Give the file that it was given."
        )
    if leaked:
        warnings.append(
            f"{leaked:,} answers gave advice to the control arm, which hides part of any effect. "
            "Start every server with --trial."
        )
    return warnings


def _is_alarming(difference: Estimate) -> bool:
    low, high = difference.interval(1 - ALARM_P)
    return low > 0 or high < 0
