"""Planning a trial: how long each design takes to see a gain, and the design to run."""

import datetime
import secrets
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from polars import col

from hailmap import notebook
from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.zone_rules import offsets_s
from hailmap.progress import Progress, silent
from hailmap.reading.formats.sources import Input
from hailmap.settings import DesignName, Planning
from hailmap.signatures import on_source
from hailmap.trial.activity import Activity, read_activity
from hailmap.trial.design import WEEK_DAYS, Design, first_day
from hailmap.trial.sizing import FORTNIGHT_DAYS, LONGEST_DAYS, Precision, precision_of
from hailmap.trips.bulk import full_days

MOCK_TRIALS = 3
WHAT_IT_MEASURES: dict[DesignName, str] = {
    "drivers": "Half of the drivers get advice. It measures what a driver gains by it, part of "
    "which is taken from colleagues.",
    "switchback": "All drivers get advice, in half of the blocks of time. It measures what the "
    "whole fleet gains.",
}


@dataclass(frozen=True)
class Forecast:
    """What a fleet's history says about trials of it.

    Attributes:
        gain_pct: The cut in search minutes to be seen.
        power: The chance of seeing it that was asked for.
        precision: That of each design, or None where the history cannot tell.
        notes: What the history held, and what weakens the figures.
    """

    gain_pct: float
    power: float
    precision: dict[DesignName, Precision | None]
    notes: list[str]

    def days_needed(self, design: DesignName) -> int | None:
        """The days that a design takes, or None if that is unknown or more than a year."""
        precision = self.precision[design]
        return precision.days_needed(self.gain_pct, self.power) if precision else None

    def described(self) -> list[str]:
        """Lines for a person to read."""
        lines = [
            *self.notes,
            f"To see search minutes fall by {self.gain_pct:g} %, "
            f"with a chance of {100 * self.power:g} %:",
        ]
        for design, measures in WHAT_IT_MEASURES.items():
            lines += ["", f"{design}: {self._length(design)}", f"  {measures}"]
        return lines

    def _length(self, design: DesignName) -> str:
        precision = self.precision[design]
        if precision is None:
            return "unknown, as the history has too few days or drivers."
        if days := self.days_needed(design):
            return f"{days} days."
        smallest = precision.smallest_gain_pct(self.power, LONGEST_DAYS)
        if precision.lasting > precision.daily / LONGEST_DAYS:
            return (
                "the fleet is too small. More days do not even out the differences between "
                f"drivers: even a year shows only a gain of {smallest:.1f} % or more."
            )
        return f"more than a year, which shows only a gain of {smallest:.1f} % or more."


@dataclass(frozen=True)
class Plan:
    """The `design` to run, and the `forecast` that sized it."""

    design: Design
    forecast: Forecast

    def described(self) -> list[str]:
        """Lines for a person to read."""
        design, forecast = self.design, self.forecast
        last = design.start + datetime.timedelta(design.days - 1)
        lines = [*forecast.described(), "", f"Planned: {design.design}, {design.start} to {last}."]
        if precision := forecast.precision[design.design]:
            chance = 100 * precision.power(forecast.gain_pct, design.days)
            smallest = precision.smallest_gain_pct(forecast.power, design.days)
            lines.append(
                f"Its chance of seeing {forecast.gain_pct:g} % is {min(chance, 99):.0f} %. "
                f"It is long enough for a gain of {smallest:.1f} %."
            )
        if design.days % WEEK_DAYS:
            lines.append("It is not whole weeks, so some days of the week count more than others.")
        return lines

    def __repr__(self) -> str:
        """This leaves out the seed, which tells each driver's arm."""
        design = self.design
        return f"<hailmap trial plan: {design.design}, {design.days} days from {design.start}>"

    def _repr_html_(self) -> str:
        return notebook.titled("The trial's plan", notebook.lines(self.described()))


@on_source(Planning)
def plan_trial(source: Input, *, progress: Progress = silent, **options: Any) -> Plan:
    """Say how long a trial must run, from a fleet's traces or trip records, and design it.

    `plan.design.save("trial.toml")` writes the file that the service and the analysis read.
    """
    settings = Planning.of(options)
    if settings.start is None:
        raise InputError("Give the trial's first day, as in --start 2024-05-20.")
    # Made before the files are read, so that a bad setting is refused at once.
    design = Design(
        design=settings.design,
        seed=secrets.randbits(63) if settings.seed is None else settings.seed,
        timezone="UTC",
        start=first_day(settings.start),
        days=settings.days or WEEK_DAYS,
        block_min=settings.block_min,
        margin_min=settings.margin_min,
    )
    activity = read_activity(source, settings, progress)
    design = replace(design, timezone=activity.timezone)
    forecast = forecast_of(activity, design, settings.gain_pct, settings.power)
    days = settings.days or forecast.days_needed(design.design)
    if days is None:
        remedy = (
            f"No {design.design} trial was planned. Choose another --design or a larger "
            "--gain-pct, give more history, or set the length yourself with --days."
        )
        raise InputError("\n".join([*forecast.described(), "", remedy]))
    return Plan(replace(design, days=days), forecast)


def forecast_of(activity: Activity, design: Design, gain_pct: float, power: float) -> Forecast:
    """Size both designs on the days before `design` starts, with its blocks and margins."""
    spans = activity.spans.filter(col("start_time") < design.start_s)
    history = replace(activity, spans=spans)
    days = _days_of(history)
    notes = [f"The history has {len(days)} full days and {spans['driver'].n_unique():,} drivers."]
    if spans.height < activity.spans.height:
        notes.append(
            f"The input goes on past the start, {design.start}. Only the days before it were used."
        )
    precision: dict[DesignName, Precision | None] = dict.fromkeys(WHAT_IT_MEASURES)
    if len(days) < WEEK_DAYS:
        notes.append("Sizing a trial takes at least a week of history, and better four.")
        return Forecast(gain_pct, power, precision, notes)
    if len(days) < FORTNIGHT_DAYS:
        notes.append("With under two weeks, lengths are rough: a switchback's may be far too long.")
    for name in WHAT_IT_MEASURES:
        precision[name] = _mean_precision(history, replace(design, design=name), days)
    return Forecast(gain_pct, power, precision, notes)


def _mean_precision(
    history: Activity, design: Design, days: list[datetime.date]
) -> Precision | None:
    """Average mock trials on the last fortnights that have a fortnight before them.

    A shorter history gives one mock trial, on at most a week of its later half. A switchback
    still takes a whole fortnight if it can, since it needs the second week more than earlier ones.
    """
    ends = range(len(days), 2 * FORTNIGHT_DAYS - 1, -FORTNIGHT_DAYS)[:MOCK_TRIALS]
    periods = [days[end - FORTNIGHT_DAYS : end] for end in ends]
    if not periods:
        swaps = design.design == "switchback" and len(days) >= FORTNIGHT_DAYS
        count = FORTNIGHT_DAYS if swaps else min(len(days) // 2, WEEK_DAYS)
        periods = [days[-count:]]
    found = []
    for period in periods:
        mock = replace(design, start=period[0], days=(period[-1] - period[0]).days + 1)
        if precision := precision_of(history, mock, len(period)):
            found.append(astuple(precision))
    return Precision(*np.mean(found, axis=0).tolist()) if found else None


def _days_of(history: Activity) -> list[datetime.date]:
    """The local days that hold the fleet's work, without one that the data ends early in."""
    time = history.spans.filter("pickup")["start_time"].to_numpy()
    if not len(time):
        return []
    local = time + offsets_s(history.timezone, time)
    days = full_days(local // DAY_S)
    ended = days[(days + 1) * DAY_S <= local.max() + HOUR_S]
    return [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in ended.tolist()]
