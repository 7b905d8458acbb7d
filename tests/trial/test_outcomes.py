"""From generated traces and a log to outcomes, following and warnings."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars import col

from hailmap.settings import Extraction
from hailmap.trial.activity import read_activity
from hailmap.trial.checks import balance_warnings, devices_by_arm, log_warnings
from hailmap.trial.design import Design
from hailmap.trial.estimates import estimate
from hailmap.trial.following import following
from hailmap.trial.outcomes import outcomes_of

DESIGN = Design(design="drivers", seed=0, timezone="UTC", start="2024-05-13", days=1)
SETTINGS = Extraction.of({"timezone": "UTC", "trust_status": True})
STEP = 0.002
"""Degrees that a cab drives in a minute: 222 m to the north or south."""
CABS = [f"cab{number}" for number in range(40)]
ADVISED = dict(zip(CABS, DESIGN.is_advised(CABS, 0), strict=True))


def track(driver, *stretches):
    """Fixes a minute apart from the trial's start. A stretch is (status, minutes, direction)."""
    status, minutes, north = zip(*stretches, strict=True)
    steps = STEP * np.repeat(north, minutes)
    fixes = pl.DataFrame(
        {"status": np.repeat(status, minutes), "lat": 51.50013 + steps.cumsum() - steps}
    )
    time = DESIGN.start_s + 60 * pl.int_range(pl.len())
    fixes = fixes.with_columns(driver=pl.lit(driver), time=time, lon=-0.12345)
    return fixes.filter(col("status") != "silent")


def fare(search_min, north=-1):
    """A search, and a trip back to where it began."""
    return [("vacant", search_min, north), ("occupied", 10, -north * (search_min or 10) / 10)]


@pytest.mark.parametrize(
    "ending",
    [
        [("off", 5, 0)],
        [("booked", 5, 1), ("off", 5, 0)],
        [("vacant", 1, 1), ("silent", 200, 0), ("vacant", 1, 0)],
        [("vacant", 1, 1)],
    ],
    ids=["off duty", "booking", "silence", "end of the data"],
)
def test_an_arm_that_gives_up_long_searches_looks_no_better(ending):
    """Everyone searches for 5 and 150 minutes. Only the controls get a fare after the second."""
    tracks = [
        track(cab, *fare(5), ("vacant", 150, 1), *([] if advised else fare(0)), *ending)
        for cab, advised in ADVISED.items()
    ]
    activity = read_activity(pl.concat(tracks), SETTINGS)
    found = estimate(*outcomes_of(activity, DESIGN), DESIGN)
    assert found["search_min"].advice == pytest.approx(155)
    assert found["search_min"].control == pytest.approx(155 / 2)
    assert found["empty_km"].advice == pytest.approx(155 * 0.2224, rel=0.01)
    assert found["fares_per_h"].high < 0
    assert "takings_per_h" not in found


def test_standing_counts_for_the_longest_search_and_again_after_time_off():
    parked = [("vacant", 200, 0), ("silent", 300, 0)]
    fixes = track("cab", *fare(5), *parked, ("vacant", 30, 0), *fare(5), ("vacant", 1, 1))
    during = outcomes_of(read_activity(fixes, SETTINGS), DESIGN).during
    assert during["vacant_min"].sum() == pytest.approx(5 + 120 + 35)


def test_a_switchback_splits_a_search_at_the_switch_and_leaves_out_the_margin():
    design = replace(DESIGN, design="switchback", block_min=60, margin_min=10)
    fixes = track("cab", *fare(5), *fare(65, 1), ("vacant", 1, 1))
    during = outcomes_of(read_activity(fixes, SETTINGS), design).during
    assert during["vacant_min"].to_list() == [45, 10]
    assert during["fares"].to_list() == [0, 1]
    assert during["duty_h"].to_list() == pytest.approx([50 / 60, 20 / 60])


def test_trip_records_give_gaps_and_takings():
    start = DESIGN.start_s + 60 * np.array([0, 15, 35, 400])
    records = pl.DataFrame({"start_time": start, "end_time": start + 600}).with_columns(
        driver=pl.lit("007"), start_lat=51.5012, start_lon=-0.1234, end_lat=51.5123, end_lon=-0.1234
    )
    activity = read_activity(records.with_columns(fare=8.0), SETTINGS)
    during = outcomes_of(activity, DESIGN).during
    totals = during.select(pl.sum("vacant_min", "fares", "takings", "duty_h"))
    assert totals.row(0) == pytest.approx((15, 4, 32, 55 / 60))
    assert set(during["driver"]) == {"7"}


def trial(share_following):
    """Advice points north, where a search takes 6 minutes, not 10. A quarter go there anyway."""
    rng = np.random.default_rng(0)
    tracks, answers = [], []
    for cab, advised in ADVISED.items():
        norths = (rng.random(20) < 0.25) | (advised & (rng.random(20) < share_following))
        stretches = [one for north in norths for one in (fare(6, 1) if north else fare(10))]
        fixes = track(cab, *stretches, ("vacant", 3, -1))
        fixes = fixes.with_columns(col("time") + rng.integers(1200))
        tracks.append(fixes)
        asks = fixes.filter(col("status") == "vacant", col("status").shift().ne_missing("vacant"))
        answers.append(asks.with_columns(arm=pl.lit("advice" if advised else "control")))
    advice = pl.when(col("arm") == "advice")
    log = pl.concat(answers).with_columns(
        target_lat=advice.then(col("lat") + 6 * STEP),
        target_lon=advice.then("lon"),
        wait_min=advice.then(6.0),
        wait_low_min=advice.then(4.0),
        wait_high_min=advice.then(8.0),
    )
    activity = read_activity(pl.concat(tracks), SETTINGS)
    assigned = estimate(*outcomes_of(activity, DESIGN), DESIGN)["search_min"]
    return activity, log, following(activity, log, DESIGN, assigned)


def test_the_effect_on_followers_allows_for_those_who_would_have_gone_anyway():
    _, _, found = trial(0.8)
    assert found.advised == found.searches == 21 * sum(ADVISED.values())
    assert found.followed / found.advised == pytest.approx(0.81, abs=0.06)
    assert found.anyway / found.advised == pytest.approx(0.24, abs=0.1)
    _, low, high = found.effect_pct
    assert low < -100 * 4 / (9 * 20 / 21) < high < 0
    assert found.waits.censored == sum(ADVISED.values())
    north_share = found.followed / (found.advised - found.waits.censored)
    assert found.waits.real_min == pytest.approx(10 - 4 * north_share)
    assert found.waits.in_range_pct == pytest.approx(100 * north_share)
    assert found.followers_waits.real_min == pytest.approx(6)


def test_when_nobody_follows_there_is_no_effect_on_followers_and_no_warning():
    activity, log, found = trial(0)
    assert found.followed > 0
    assert found.effect_pct is None
    assert log_warnings(log, DESIGN) == []
    assert balance_warnings(activity, outcomes_of(activity, DESIGN), DESIGN) == []
    assert following(activity, log.clear(), DESIGN, None).advised == 0
    assert following(activity, log, replace(DESIGN, start="2025-01-01"), None).searches == 0
    switchback = replace(DESIGN, design="switchback", block_min=60)
    assert following(activity, log, switchback, None).advised > 0


def test_a_trial_that_went_wrong_is_warned_of():
    activity, log, _ = trial(0)
    other_design, leak = log_warnings(log, replace(DESIGN, seed=1))
    assert "another design" in other_design
    assert "advice to the control arm" in leak

    outcomes = outcomes_of(activity, DESIGN)
    advised = col("driver").replace_strict({cab: bool(arm) for cab, arm in ADVISED.items()})
    earlier = outcomes.during.with_columns(col("time") - 86_400, col("vacant_min") * (1 + advised))
    (history,) = balance_warnings(activity, outcomes._replace(earlier=earlier), DESIGN)
    assert "before the trial" in history
    one_arm = outcomes._replace(during=outcomes.during.filter(advised))
    assert "and 0 without" in balance_warnings(activity, one_arm, DESIGN)[0]

    activity.tally.note_devices("shared ID", CABS)
    count = sum(ADVISED.values())
    assert devices_by_arm(activity, DESIGN) == {"advice": count, "control": 40 - count}
