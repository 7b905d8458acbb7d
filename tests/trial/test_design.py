from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from hailmap.errors import InputError
from hailmap.geo.zone_rules import offsets_s
from hailmap.trial.design import Design

DRIVERS = Design(
    design="drivers", seed=5, timezone="Europe/Lisbon", start=date(2024, 5, 6), days=14
)
SWITCHBACK = replace(DRIVERS, design="switchback")


def test_a_driver_keeps_one_arm_whatever_the_padding_or_the_other_drivers():
    ids = np.arange(2000).astype(str)
    arms = DRIVERS.is_advised(ids, np.zeros(2000))
    assert arms.mean() == pytest.approx(0.5, abs=0.04)
    padded = np.char.zfill(ids[:100], 5)
    assert (DRIVERS.is_advised(padded, np.full(100, DRIVERS.stop_s)) == arms[:100]).all()
    other = replace(DRIVERS, seed=6).is_advised(ids, np.zeros(2000))
    assert (other == arms).mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_a_switchback_halves_each_day_and_each_hour_of_the_week(seed):
    design = replace(SWITCHBACK, seed=seed)
    hours = np.arange(design.start_s, design.stop_s, 3600)
    arms = design.is_advised(["a"] * len(hours), hours).reshape(2, 7, 24)
    assert (arms.sum(axis=2) == 12).all()
    assert (arms.sum(axis=0) == 1).all()


@pytest.mark.parametrize("block_min", [30, 60, 120])
@pytest.mark.parametrize(("start", "hours"), [(date(2024, 3, 30), 71), (date(2024, 10, 26), 73)])
def test_blocks_keep_to_the_wall_clock_when_it_changes(start, hours, block_min):
    design = replace(SWITCHBACK, start=start, days=3, block_min=block_min)
    minutes = np.arange(design.start_s, design.stop_s, 60)
    assert len(minutes) == 60 * hours
    blocks = design.unit(["a"] * len(minutes), minutes)
    assert (np.diff(blocks) >= 0).all()
    begins = minutes[np.unique(blocks, return_index=True)[1]]
    assert not ((begins + offsets_s(design.timezone, begins)) % (60 * block_min)).any()
    assert design.in_margin(begins + 19 * 60).all()
    assert design.in_margin(minutes).sum() == 20 * len(begins)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed =", "sead =", "unknown key sead"),
        ("seed = 5", "", "missing key seed"),
        ("days = 14", "days = 0", "days is 0"),
        ("Lisbon", "Lisboa", "Unknown time zone"),
        ("2024-05-06", '"May"', "give a date"),
        ("block_min = 120", "block_min = 100", "divides 12 hours"),
        ("margin_min = 20", "margin_min = 120", "leaves nothing"),
    ],
)
def test_a_saved_design_loads_and_a_faulty_one_is_refused(tmp_path, old, new, message):
    SWITCHBACK.save(path := tmp_path / "trial.toml")
    assert Design.load(path) == SWITCHBACK
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Design.load(path)
