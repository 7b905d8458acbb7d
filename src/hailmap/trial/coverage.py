"""Whether a trial's log and traces cover its days, drivers and arms."""

import datetime
import os

import polars as pl
from polars import col

from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S, day_number
from hailmap.geo.zone_rules import offsets_s
from hailmap.ids import unpadded
from hailmap.trial.design import Design
from hailmap.trial.estimates import MIN_UNITS
from hailmap.trial.log import logged_design, read_log_counting
from hailmap.trial.outcomes import Outcomes

UNKNOWN_SHARE = 0.05
"""A warning needs more than this share of the answers to name a driver without traces."""


def trial_log(folder: str | os.PathLike[str], design: Design) -> tuple[pl.DataFrame, int]:
    """The answers of a trial's days, and the number of damaged lines."""
    log, damaged = read_log_counting(folder)
    if logged_design(folder) not in (None, design):
        raise InputError(
            f"{folder} is the log of another trial. Give its design.toml, or this trial's log."
        )
    during = col("time").is_between(design.start_s, design.stop_s, "left")
    log = log.filter(during)
    if log["arm"].is_null().all():
        raise InputError(
            f"{folder} holds no answer from the trial, {dates(design)}, so there is nothing to "
            "compare. Give the folder of `serve --trial --log`, once drivers have asked."
        )
    return log, damaged


def dates(design: Design) -> str:
    """The trial's first and last day, in words."""
    last = design.start + datetime.timedelta(design.days - 1)
    return f"{design.start} to {last}" if design.days > 1 else str(last)


def days_with(rows: pl.DataFrame, design: Design) -> set[int]:
    """The trial's days, from 1, on which some row has its `time`."""
    time_s = rows["time"].unique().to_numpy()
    days = (time_s + offsets_s(design.timezone, time_s)) // DAY_S
    return set((days - day_number(design.start) + 1).tolist())


def too_little(units: pl.DataFrame, design: Design) -> InputError:
    """Say why the arms cannot be compared, given the sums of `by_unit`."""
    if units.is_empty():
        return InputError(
            f"The input shows no cab on duty in the trial, {dates(design)}. "
            "Give the traces of those days, and of some weeks before them."
        )
    advised, control = (units.filter(col("fares") > 0, advised=arm).height for arm in (True, False))
    name = "drivers" if design.design == "drivers" else "blocks"
    return InputError(
        f"The arms cannot be compared: the input has fares for {advised} {name} with advice and "
        f"{control} without, and each arm needs at least {MIN_UNITS}. Give the traces of all "
        "drivers, whether or not they got advice, or wait for more days."
    )


def gaps(outcomes: Outcomes, log: pl.DataFrame, damaged: int, design: Design) -> list[str]:
    """Warn of what the traces or the log lack."""
    found = []
    traced, logged = days_with(outcomes.during, design), days_with(log, design)
    if missing := max(traced | logged) - len(traced):
        found.append(f"The traces lack {missing} of the trial's days so far.")
    if silent := len(traced - logged):
        found.append(
            f"The log has no answer on {silent} of the {len(traced)} days compared. If the service "
            "was off then, the effect looks smaller than it is."
        )
    known = set(outcomes.during["driver"].unique())
    asked = log["driver"].drop_nulls().value_counts()
    unknown = sum(count for driver, count in asked.iter_rows() if unpadded(driver) not in known)
    if unknown > UNKNOWN_SHARE * log.height:
        found.append(
            f"{unknown:,} of the {log.height:,} answers went to drivers who are not in the traces. "
            "Check that the phones and the traces use the same IDs, or the result means nothing."
        )
    if damaged:
        found.append(f"Damaged lines of the log were left out: {damaged:,}.")
    return found
