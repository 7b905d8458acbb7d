import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe

import hailmap
from hailmap.demo.generate import generate
from hailmap.evaluation.intervals import ratio
from hailmap.evaluation.policies.baselines import Stay
from hailmap.reading.formats.write import write_table

MANUAL = Path(__file__).parents[3] / "docs" / "replay.md"
QUICK = {"seeds": 1, "max_epochs": 1, "point_method": "Top-k"}


@pytest.fixture(scope="module")
def replayed(run_process, tmp_path_factory):
    """The command, on the generated city, with the manual's own policy."""
    folder = tmp_path_factory.mktemp("replay")
    write_table(generate(days=4).fixes, folder / "traces.parquet")
    policy, _ = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (folder / "my_policy.py").write_text(policy)
    options = "--out out --seeds 1 --cut 2024-05-16 --policy my_policy:FewRivals"
    done = run_process("replay", "traces.parquet", *options.split(), cwd=folder)
    assert done.returncode == 0, done.stderr
    (folder / "out" / "printed").write_text(done.stdout)
    return folder / "out"


def figure(folder, method, metric="search_min", experiment="replay", **which):
    results = pl.read_csv(folder / "results.csv", infer_schema_length=None)
    return results.filter(method=method, metric=metric, experiment=experiment, **which)[
        "value"
    ].item()


def test_habit_is_near_the_real_cabs(replayed):
    habit, real = (figure(replayed, name, adoption_pct=30) for name in ("habit", "drivers"))
    assert habit == pytest.approx(real, rel=0.25)


def test_herding_costs_and_spreading_mends_it(replayed):
    minutes = {
        n: figure(replayed, n, adoption_pct=30) for n in ("wait", "wait, not spread", "busiest")
    }
    assert minutes["wait"] < min(0.8 * minutes["wait, not spread"], minutes["busiest"])


def test_the_searches_give_the_headline_figures(replayed):
    searches = pl.read_parquet(replayed / "searches.parquet")
    assert not searches.select("search", "policy", "adoption_pct", "draw").is_duplicated().any()
    for pct in 5, 30, 100:
        habit = searches.filter(policy="habit", adoption_pct=pct)
        for policy in "wait", "FewRivals", "stay", "random", "busiest", "tuned table":
            rows = searches.filter(policy=policy, adoption_pct=pct)
            assert rows["search"].equals(habit["search"])
            change = 100 * (rows["search_min"].sum() / habit["search_min"].sum() - 1)
            assert figure(replayed, policy, "change_pct", adoption_pct=pct) == pytest.approx(
                change, abs=0.01
            )
    assert (searches["end_lat"].is_null() == ~searches["found_fare"]).all()


def test_a_random_cruise_differs_for_each_cab(replayed):
    assert figure(replayed, "random", adoption_pct=100) < figure(
        replayed, "busiest", adoption_pct=100
    )


def test_the_command_prints_the_pages_verdict(replayed):
    answer, *rest = (replayed / "printed").read_text().splitlines()
    assert re.match("Adopt|Trial first|Cannot tell|Do not adopt", answer)
    assert answer in (replayed / "report.html").read_text()
    assert any(line.startswith("Your policy FewRivals") for line in rest)


def test_the_page_is_offline_and_readable_on_a_phone(replayed, browser):
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        page, asked = context.new_page(), []
        page.on("request", lambda request: asked.append(request.url[:5]))
        page.goto((replayed / "report.html").as_uri())
        assert set(asked) <= {"file:", "data:"}
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        sizes = "all => all.map(x => parseFloat(getComputedStyle(x).fontSize))"
        assert min(page.eval_on_selector_all("p, span, td, small", sizes)) >= 12
        text = page.inner_text("body")
        assert Axe().run(page).response["violations"] == []
    for words in "hailmap's advice", "No advice", "Promised, minutes", "The files held":
        assert words in text
    assert not re.search(r"\w_(min|pct|km)\b", text)


def test_one_day_of_a_small_fleet_is_split_by_cab_and_inconclusive():
    report = hailmap.replay(generate(cabs=16, days=1).fixes, **QUICK)
    assert (report.manifest["split_by_cab"], report.manifest["cabs"]) == (True, 8)
    assert "inconclusive, as 8 cabs" in report.sections[0].headline
    assert "flatters" in report.sections[0].paragraphs[-1]


def test_a_given_model_is_judged_only_on_days_that_it_has_not_seen():
    fixes, started = generate(cabs=12, days=2).fixes, []

    class Mine(Stay):
        def start(self, model):
            started.append(model.id)

    stored = hailmap.load(Path(__file__).parents[2] / "stored" / "v1-models" / "busiest.hailmap")
    with pytest.raises(hailmap.InputError, match="learned from days up to 2024-05-15"):
        hailmap.replay(fixes, model=stored)
    later = fixes.with_columns(pl.col("time").dt.offset_by("28d"))
    report = hailmap.replay(later, model=stored, policies={"mine": Mine()}, seeds=1)
    assert started == [report.manifest["model"]] == [stored.id]
    mine, stay = (report.results.filter(method=m, experiment="replay") for m in ("mine", "stay"))
    assert mine["value"].equals(stay["value"])


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("mine", "give module:Name"),
        ("absent:Mine", "cannot be made"),
        ("json:JSONDecoder", "no policy"),
    ],
)
def test_a_policy_that_cannot_be_used_is_refused_before_the_work(run, tmp_path, policy, message):
    done = run("replay", "absent.csv", "--out", "out", "--policy", policy, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_too_few_searches_are_refused():
    with pytest.raises(hailmap.InputError, match="needs 100 searches"):
        hailmap.replay(generate(cabs=2, days=1).fixes)


def test_an_interval_resamples_days():
    found = ratio(np.array([10.0, 30, 0]), np.array([10.0, 10, 0]))
    assert found == {"value": 2, "low": 1, "high": 3}
