import datetime
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars import col

import hailmap
from hailmap.trial.activity import SPAN, Activity
from hailmap.trial.design import Design
from hailmap.trial.drivers import driver_figures
from hailmap.trial.log import Entry, LogWriter
from hailmap.trips.tally import Tally

DESIGN = Design(design="drivers", seed=1, timezone="UTC", start=datetime.date(2024, 5, 20), days=4)
DRIVERS = [f"=cab{number:02}" for number in range(30)]
LAT, LON = 51.5, -0.1


def trips(factor=1.0, design=DESIGN):
    """Four days of trip records, in which advice multiplies the searches by `factor`."""
    rng, rows = np.random.default_rng(0), []
    for driver in DRIVERS:
        for day in range(4):
            time = DESIGN.start_s + day * 86400 + 14 * 3600
            for _ in range(20):
                advised = design.is_advised([driver], [time])[0]
                time += int(rng.uniform(300, 900) * (factor if advised else 1))
                lat, end_lat = LAT + rng.uniform(0, 0.002, 2)
                rows.append((driver, time, lat, LON, time + 500, end_lat, LON + 0.01))
                time += 500
    ends = [f"{end}_{name}" for end in ("pickup", "dropoff") for name in ("time", "lat", "lon")]
    return pl.DataFrame(rows, ["driver", *ends], orient="row")


def log_of(folder, design=DESIGN, days=4):
    times = [design.start_s + day * 86400 for day in range(days)]
    arms = ["advice" if design.is_advised(DRIVERS[:1], [time])[0] else "control" for time in times]
    entries = [
        Entry("a", time, DRIVERS[0], arm, "m", LAT, LON)
        for time, arm in zip(times, arms, strict=True)
    ]
    LogWriter(folder, design).append(entries)
    return folder


@pytest.mark.parametrize(("factor", "verdict"), [(0.8, "The advice works"), (1.2, "did harm")])
def test_a_planted_effect_is_the_verdict_and_only_private_files_name_drivers(
    tmp_path, factor, verdict
):
    trips(factor).write_csv(source := tmp_path / "cab00.csv")
    found = hailmap.analyse_trial(DESIGN, source, log_of(tmp_path / "log"))
    found.save(out := tmp_path / "out")

    assert verdict in found.sections[0].headline
    row = pl.read_csv(out / "results.csv").row(
        by_predicate=col("metric") == "change_pct", named=True
    )
    assert row["low"] < 100 * (factor - 1) < row["high"] < row["low"] + 10
    assert (row["experiment"], row["early_look"], row["generated"]) == ("trial", False, False)
    naming = {
        path.name: path.stat().st_mode & 0o777
        for path in out.iterdir()
        if "cab0" in path.read_text()
    }
    assert naming == {"drivers.csv": 0o600, "drivers.html": 0o600}
    assert pl.read_csv(out / "drivers.csv")["driver"][0] == "'=cab00"
    assert "seed" not in json.loads((out / "manifest.json").read_text())["trial"]


def test_a_switchback_shows_a_planted_effect(tmp_path):
    design = replace(DESIGN, design="switchback")
    found = hailmap.analyse_trial(design, trips(0.7, design), log_of(tmp_path, design))
    row = found.results.row(by_predicate=col("metric") == "change_pct", named=True)
    assert row["low"] < -30 < row["high"] < 0
    assert "The advice works" in found.sections[0].headline


def test_an_early_look_gives_no_verdict(tmp_path):
    design = replace(DESIGN, days=14)
    first = hailmap.analyse_trial(design, trips(0.8), log_of(tmp_path, design, 3)).sections[0]
    assert first.headline.startswith("Early look, on day 4 of 14: no verdict yet.")
    assert "no answer on 1 of the 4 days" in " ".join(first.paragraphs)


def test_what_cannot_be_compared_is_refused(tmp_path):
    later = replace(DESIGN, start=datetime.date(2024, 6, 3))
    one_arm = trips().filter(pl.Series(DESIGN.is_advised(trips()["driver"], 0)))
    log = log_of(tmp_path / "log")
    for design, source, folder, message in [
        (DESIGN, trips(), tmp_path / "missing", "Give the folder of serve --log"),
        (DESIGN, trips(), log_of(tmp_path / "empty", days=0), "no answer from the trial"),
        (later, trips(), log, "the log of another trial"),
        (later, trips(), log_of(tmp_path / "later", later), "no cab on duty in the trial"),
        (DESIGN, one_arm, log, "and 0 without"),
    ]:
        with pytest.raises(hailmap.InputError, match=message):
            hailmap.analyse_trial(design, source, folder)


def test_planted_losses_are_found_and_a_slow_place_or_noise_is_not():
    """Cab 0 loses by staying put, cab 1 gives up half of its searches, and 2 works a slow place."""
    rng, rows = np.random.default_rng(0), []
    for number, driver in enumerate(DRIVERS):
        for day, turn in np.ndindex(60, 4):
            slow = rng.random() < (0.9 if number == 2 else 0.2)
            stays, lat = rng.random() < 0.3, LAT + 0.1 * slow
            time = DESIGN.start_s + day * 86400 + turn * 21600
            seconds = 1 + int(rng.exponential(1200 if slow else 600))
            seconds += 1800 * (number == 0 and stays and seconds > 300)
            start, later = (lat, LON), (lat + 0.005 * (not stays), LON)
            turns, ends = time + min(seconds, 300), time + seconds
            spans = [(time - 60, *start, time, *start, False), (time, *start, turns, *later, True)]
            spans += [(turns, *later, ends, *later, True)] * (seconds > 300)
            if number != 1 or rng.random() < 0.5:
                spans.append((ends, *start, ends + 60, *start, False))
            rows += [(driver, *at, 0, vacant, not vacant, False, None) for *at, vacant in spans]
    figures = driver_figures(Activity(pl.DataFrame(rows, SPAN, orient="row"), Tally(), "UTC", True))

    losses = figures.filter(finding="loses time")
    assert set(losses["driver"]) == set(DRIVERS[:2])
    habit = losses.filter(driver=DRIVERS[0], kind="habit")
    assert habit["figure"].to_list() == ["staying at the drop-off"]
    assert habit["low"].item() < 30 < habit["high"].item()
    assert figures.filter(kind="all")["searches"].to_list() == [240] * 30
