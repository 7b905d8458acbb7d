import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import date
from threading import Event

import httpx
import numpy as np
import pytest

from hailmap.demo.city import CENTRE
from hailmap.errors import InputError
from hailmap.fleet.state import FleetState
from hailmap.service.adviser import CONTROL_NOTE, NO_DRIVER_NOTE, Adviser
from hailmap.settings import Asking, Serving
from hailmap.trial.design import Design
from hailmap.trial.log import LogWriter, read_log, read_log_counting

URL = "/v1/recommendations"
NOON = "2024-05-28T12:30"
DRIVERS = [f"cab{n:02}" for n in range(20)]


@pytest.fixture
def design(model):
    zone = model.clock.timezone
    return Design(design="drivers", seed=1, timezone=zone, start=date(2024, 5, 28), days=2)


@pytest.fixture
def adviser(model, tmp_path):
    def adviser(design):
        design.save(path := tmp_path / "trial.toml")
        return Adviser(Serving(trial=str(path), log=str(tmp_path / "log")), model.clock.timezone)

    return adviser


@pytest.fixture
def ask(model):
    def ask(adviser, drivers, time=NOON, **options):
        queries = [model.query(*CENTRE, time, driver) for driver in drivers]
        return adviser.advise(queries, model, Asking(**options), model.fleet)

    return ask


def advised_drivers(design):
    times = np.full(len(DRIVERS), design.start_s)
    return design.is_advised(np.array(DRIVERS, object), times).tolist()


def test_controls_get_a_note_and_change_nobodys_advice(adviser, ask, design, model, tmp_path):
    answers, arms = ask(adviser(design), DRIVERS), advised_drivers(design)
    advised = [driver for driver, arm in zip(DRIVERS, arms, strict=True) if arm]
    queries = [model.query(*CENTRE, NOON, driver) for driver in advised]
    assert 0 < len(advised) < len(DRIVERS)
    assert [one for one in answers if one.areas] == model.advise(queries, Asking(), FleetState())
    rows = read_log(tmp_path / "log").iter_rows(named=True)
    for row, answer, arm in zip(rows, answers, arms, strict=True):
        assert (row["advice_id"], row["model"]) == (answer.advice_id, model.id)
        if arm:
            first = answer.areas[0]
            expected = ("advice", first.route[-1].lat, first.wait_min)
        else:
            assert (answer.areas, answer.notes) == ([], [CONTROL_NOTE])
            expected = ("control", None, None)
        assert (row["arm"], row["target_lat"], row["wait_min"]) == expected


@pytest.mark.parametrize("options", [{"spread": False}, {"goal": "demand"}, {"goal": "earnings"}])
def test_no_option_gets_a_control_advice(adviser, ask, design, options):
    answers = ask(adviser(design), DRIVERS, **options)
    assert [bool(one.areas) for one in answers] == advised_drivers(design)


def test_looks_unnamed_cabs_and_other_days_have_no_arm(adviser, ask, design, tmp_path):
    served = adviser(design)
    assert ask(served, [None], spread=False)[0].areas
    assert ask(served, ["cab01"], "soon")[0].notes[0].startswith("Unreadable time")
    assert read_log(tmp_path / "log").is_empty()
    assert [one.notes for one in ask(served, [None, ""])] == [[NO_DRIVER_NOTE]] * 2
    for time in ("2024-05-27T23:59", "2024-05-30T00:00"):
        assert all(one.areas for one in ask(served, DRIVERS, time))
    assert read_log(tmp_path / "log")["arm"].to_list() == [None] * 42


def test_a_switchback_switches_every_cab_together(adviser, ask, design):
    served = adviser(replace(design, design="switchback"))
    hours = [ask(served, ["cab01", None], f"2024-05-28T{hour:02}:30") for hour in range(24)]
    found = {(bool(named.areas), bool(unnamed.areas)) for named, unnamed in hours}
    assert found == {(True, True), (False, False)}


def test_a_trial_must_fit_the_model_and_the_log(adviser, design, tmp_path):
    with pytest.raises(InputError, match="Asia/Tokyo"):
        adviser(replace(design, timezone="Asia/Tokyo"))
    adviser(design)
    with pytest.raises(InputError, match="new folder"):
        adviser(replace(design, seed=2))
    with pytest.raises(InputError, match="new folder"):
        LogWriter(tmp_path / "log")


def test_a_full_disk_is_reported_once_and_stops_no_advice(
    adviser, ask, design, monkeypatch, caplog
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    served = adviser(design)
    with monkeypatch.context() as patch:
        patch.setattr(LogWriter, "append", full)
        for _ in range(2):
            assert [bool(one.areas) for one in ask(served, DRIVERS)] == advised_drivers(design)
    assert (served.log_fails, caplog.text.count("No space left")) == (True, 1)
    ask(served, DRIVERS)
    assert not served.log_fails


def test_two_workers_agree_and_log_every_answer_up_to_sigterm(
    serving, model_file, design, tmp_path
):
    design.save(trial := tmp_path / "trial.toml")
    cabs = [{"lat": CENTRE[0], "lon": CENTRE[1], "time": NOON, "driver": one} for one in DRIVERS]
    answered, busy = [], Event()

    def keep_asking(base_url, first):
        with httpx.Client(base_url=base_url, trust_env=False, timeout=30) as client:
            batch = client.post(URL, json={"queries": cabs}).json()["answers"]
            answered.extend(zip(DRIVERS, batch, strict=True))
            with suppress(httpx.TransportError):
                for cab in cabs[first::4] * 1000:
                    answered.append((cab["driver"], client.get(URL, params=cab).json()))
                    if len(answered) > 200:
                        busy.set()

    options = ["--workers", "2", "--trial", trial, "--log", tmp_path / "log"]
    with ThreadPoolExecutor(4) as pool, serving(model_file, *options) as server:
        clients = [pool.submit(keep_asking, server.base_url, first) for first in range(4)]
        assert busy.wait(60)
    assert [client.exception() for client in clients] == [None] * 4
    arms = dict(zip(DRIVERS, advised_drivers(design), strict=True))
    assert all(bool(answer["areas"]) == arms[driver] for driver, answer in answered)
    table, damaged = read_log_counting(tmp_path / "log")
    assert (damaged, table["advice_id"].is_unique().all()) == (0, True)
    assert {answer["advice_id"] for _, answer in answered} <= set(table["advice_id"])
