from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import hailmap
from hailmap.cli.app import app
from hailmap.settings import Extraction
from hailmap.trial.activity import read_activity
from hailmap.trial.design import Design
from hailmap.trial.estimates import MEASURES, estimate
from hailmap.trial.outcomes import outcomes_of
from hailmap.trial.plan import Forecast, forecast_of
from hailmap.trial.sizing import Precision

MONDAY_S = 1_704_067_200  # 2024-01-01 in Lisbon.


def generated_trips(days, drivers=60):
    """Trips of 10 minutes around the clock. Some drivers always search longer than others."""
    rng, count = np.random.default_rng(0), 27 * days
    search_s = 60 + rng.gamma(8, 380, (drivers, count)) * rng.uniform(0.9, 1.2, (drivers, 1))
    start = MONDAY_S + (search_s + 600).cumsum(1).astype(int).ravel()
    size = len(start)
    return pl.DataFrame(
        {
            "driver": np.repeat([f"cab{n}" for n in range(drivers)], count),
            "start_time": start,
            "end_time": start + 600,
            **{f"{end}_lat": rng.normal(38.74, 0.01, size) for end in ("start", "end")},
            **{f"{end}_lon": rng.normal(-9.16, 0.01, size) for end in ("start", "end")},
        }
    ).filter(pl.col("start_time") < MONDAY_S + days * 86_400)


@pytest.fixture(scope="module")
def activity():
    return read_activity(generated_trips(42), Extraction(trust_gaps=True))


@pytest.mark.parametrize("name", ["drivers", "switchback"])
def test_the_planned_length_sees_a_planted_gain_about_as_often_as_stated(activity, name):
    design = Design(design=name, seed=0, timezone="UTC", start=date(2024, 1, 29), days=14)
    precision = forecast_of(activity, design, 3, 0.8).precision[name]
    gain_pct = precision.smallest_gain_pct(0.8, 14)
    assert precision.days_needed(gain_pct * 1.001, 0.8) == 14
    during, earlier = outcomes_of(activity, design)
    seen = []
    for seed in range(100, 140):
        trial = replace(design, seed=seed)
        advised = trial.is_advised(during["driver"].to_numpy(), during["time"].to_numpy())
        planted = during.with_columns(during["vacant_min"] * (1 - advised * gain_pct / 100))
        found = estimate(planted, earlier, trial, {"main": MEASURES["search_min"]})
        seen.append(found["main"].high < 0)
    assert np.mean(seen) == pytest.approx(0.8, abs=0.18)


def test_more_days_do_not_make_up_for_too_few_drivers():
    # The error never falls below 2 %, and 80 % power takes a gain of 2.8 errors.
    precision = Precision(daily=10, freedom=1000, lasting=4)
    assert precision.days_needed(3, 0.8) is None
    assert precision.smallest_gain_pct(0.8, 364) == pytest.approx(5.5, abs=0.05)
    forecast = Forecast(3, 0.8, {"drivers": precision, "switchback": Precision(30, 1000)}, [])
    text = "\n".join(forecast.described())
    assert "drivers: the fleet is too small" in text
    assert "switchback: 28 days" in text


def test_the_command_writes_a_new_seed_and_never_replaces_one(tmp_path):
    generated_trips(14, 20).write_parquet(trips := tmp_path / "trips.parquet")
    (config := tmp_path / "build.toml").write_text("seed = 0\ndays = 3\ntrust_gaps = true")
    out = tmp_path / "trial.toml"
    command = ["trial", "plan", str(trips), "--start", "2024-01-15", "--out", str(out)]
    command += ["--gain-pct", "30", "--config", str(config)]
    assert "drivers: 7 days" in CliRunner().invoke(app, command).output
    design = Design.load(out)
    assert (design.days, design.timezone) == (7, "Europe/Lisbon")
    assert design.seed > 2**32
    assert "exists" in str(CliRunner().invoke(app, command).exception)
    assert Design.load(out) == design


def test_only_days_before_the_start_are_history_and_too_few_size_nothing():
    trips, options = generated_trips(10, 10), {"start": "2024-01-04", "trust_gaps": True}
    with pytest.raises(hailmap.InputError, match=r"(?s)3 full days.*past the start.*a week of"):
        hailmap.plan_trial(trips, **options)
    assert hailmap.plan_trial(trips, days=7, **options).design.days == 7
    with pytest.raises(hailmap.InputError, match="driver"):
        hailmap.plan_trial(trips.drop("driver"), **options)
