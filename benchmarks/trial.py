"""Do a trial's intervals hold? Assigns arms at random on days when nobody had advice.

Usage: python benchmarks/trial.py TRACES [START [DAYS [ASSIGNMENTS [NAME=VALUE...]]]]

START defaults to the last day of the data. Earlier days cut the noise, as in a real trial.
The trial is also planned on them, to see whether it has the power that the plan states.
The word `generated` in place of TRACES stands for ten weeks of the demo's city.
Each NAME=VALUE is a setting for reading, such as columns=occupied=7.
"""

import sys
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from polars import col

from hailmap.demo.generate import generate
from hailmap.settings import Extraction
from hailmap.trial.activity import Activity, read_activity
from hailmap.trial.design import Design
from hailmap.trial.estimates import MAIN_MEASURE, MEASURES, estimate
from hailmap.trial.outcomes import Outcomes, outcomes_of
from hailmap.trial.plan import forecast_of

POWER = 0.8
MEAN_FACTOR, FACTOR_SPREAD = 0.95, 0.05
"""The planted effect multiplies each driver's or block's vacant time by a factor of its own."""


def assignment(outcomes: Outcomes, design: Design) -> list[dict]:
    """Analyse one assignment as it is, and again with an effect planted in the advice arm."""
    during = outcomes.during
    key = "driver" if design.design == "drivers" else "time"
    units = during.unique(key).sort(key)
    rng = np.random.default_rng(design.seed)
    units = units.select(
        key,
        advised=pl.Series(design.is_advised(units["driver"].to_numpy(), units["time"].to_numpy())),
        factor=pl.Series(rng.normal(MEAN_FACTOR, FACTOR_SPREAD, units.height)),
    )
    during = during.join(units, key)
    vacant_min, empty_km, duty_h = col("vacant_min"), col("empty_km"), col("duty_h")

    def changed(factor: pl.Expr) -> pl.DataFrame:
        return during.with_columns(
            vacant_min * factor, empty_km * factor, duty_h + vacant_min * (factor - 1) / 60
        )

    def ratio_pct(name: str) -> float:
        return 100 * (all_advised[name].sum() / during[name].sum())

    all_advised = changed(col("factor"))
    truths = {"search_min": ratio_pct("vacant_min") - 100, "empty_km": ratio_pct("empty_km") - 100}
    truths["fares_per_h"] = truths["takings_per_h"] = 100**2 / ratio_pct("duty_h") - 100
    planted = changed(pl.when("advised").then("factor").otherwise(1))
    found = estimate(planted, outcomes.earlier, design)
    return [
        {
            "design": design.design,
            "measure": name,
            "units": null.units,
            "false_pct": 100 * null.finds_effect,
            "covered_pct": 100 * (found[name].low <= truths[name] <= found[name].high),
            "error_pct": null.error_pct,
            "noise_cut_pct": null.noise_cut_pct,
        }
        for name, null in estimate(*outcomes, design).items()
    ]


def power(activity: Activity, design: Design, outcomes: Outcomes, assignments: int) -> str:
    """Plant the gain that the plan says takes just these days, and count the times it is seen."""
    precision = forecast_of(activity, design, 3, POWER).precision[design.design]
    if precision is None:
        return f"{design.design}: too few earlier days or drivers to plan on"
    gain_pct = precision.smallest_gain_pct(POWER, design.days)
    during, seen = outcomes.during, 0
    for seed in range(assignments):
        trial = replace(design, seed=seed)
        advised = trial.is_advised(during["driver"].to_numpy(), during["time"].to_numpy())
        planted = during.with_columns(during["vacant_min"] * (1 - advised * gain_pct / 100))
        found = estimate(planted, outcomes.earlier, trial, {MAIN_MEASURE: MEASURES[MAIN_MEASURE]})
        seen += any(one.high < 0 for one in found.values())
    return f"{design.design}: a gain of {gain_pct:.1f} % is seen in {seen} of {assignments}"


def main(
    traces: str, start: str = "", days: str = "1", assignments: str = "200", *options: str
) -> None:
    settings = Extraction.of(dict(option.split("=", 1) for option in options))
    source = generate(days=70).trips if traces == "generated" else traces
    activity = read_activity(source, settings)
    last_day = datetime.fromtimestamp(activity.last_s - 6 * 3600, ZoneInfo(activity.timezone))
    rows, powers = [], []
    for kind in "drivers", "switchback":
        design = Design(
            design=kind,
            seed=0,
            timezone=activity.timezone,
            start=start or last_day.date(),
            days=int(days),
        )
        outcomes = outcomes_of(activity, design)
        for seed in range(int(assignments)):
            rows += assignment(outcomes, replace(design, seed=seed))
        powers.append(power(activity, design, outcomes, int(assignments)))
    if not any(row["measure"] == MAIN_MEASURE for row in rows):
        sys.exit("These days hold too few drivers and blocks.")
    means = pl.DataFrame(rows).group_by("design", "measure", maintain_order=True).mean()
    print(means.write_csv(float_precision=1), end="")
    print(f"Planned for a power of {POWER}:", *powers, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
