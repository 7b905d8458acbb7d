import numpy as np
import polars as pl
import pytest

import hailmap
from hailmap.demo.generate import generate
from hailmap.evaluation.intervals import ratio
from hailmap.reading.formats.write import write_table


@pytest.fixture(scope="module")
def replayed(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    write_table(generate(days=4).fixes, folder / "traces.parquet")
    done = run(
        "replay", "traces.parquet", "--out", "out", "--seeds", 1, "--cut", "2024-05-16", cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return folder / "out"


def figure(folder, **which):
    return (
        pl.read_csv(folder / "results.csv", infer_schema_length=None)
        .filter(**which)["value"]
        .item()
    )


def test_the_replay_reproduces_the_fleets_search(replayed):
    real = figure(replayed, experiment="replay check")
    again = figure(replayed, experiment="replay", method="drivers", metric="search_min")
    assert again == pytest.approx(real, rel=0.1)


def test_the_judge_sees_the_planted_advantage(replayed):
    def minutes(method):
        return figure(replayed, experiment="held-out rates", method=method, metric="search_min")

    assert minutes("wait") < min(minutes("drivers"), minutes("busiest"), minutes("stay"))


def test_herding_costs_and_spreading_mends_it(replayed):
    def minutes(method):
        return figure(replayed, method=method, metric="search_min", adoption_pct=100)

    assert minutes("spread") < min(minutes("wait"), minutes("busiest"))


def test_the_report_is_offline_and_states_its_assumptions(replayed):
    page = (replayed / "report.html").read_text()
    assert "Every figure is an estimate" in page
    assert page.count('src="data:image/svg') == page.count("src=") == 2


def test_too_few_days_are_refused():
    with pytest.raises(hailmap.InputError, match="two days"):
        hailmap.replay(generate(cabs=5, days=1).fixes)


def test_an_interval_resamples_days():
    found = ratio(np.array([10.0, 30, 0]), np.array([10.0, 10, 0]))
    assert found == {"value": 2, "low": 1, "high": 3}
