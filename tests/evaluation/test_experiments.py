from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from planted import rush_hours
from sklearn import metrics

import hailmap
from hailmap.demo.generate import generate
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.paper.next_pickup import METRICS
from hailmap.evaluation.paper.random_split import TRAIN, Triples, errors
from hailmap.features.situation import RecentPickups, Situation
from hailmap.learning.build import fit, read_city
from hailmap.models.baselines.online import BusiestOnline
from hailmap.models.metrics import ranks
from hailmap.models.scorer import Rows
from hailmap.progress import silent
from hailmap.reading.formats.write import write_table
from hailmap.settings import Settings


@pytest.fixture(scope="module")
def small():
    return generate(cabs=20, days=5)


def test_changing_the_test_days_changes_nothing_that_is_learned(small, tmp_path):
    later = pl.col("time").dt.day() >= 17
    changed = small.fixes.with_columns(
        lat=pl.when(later).then(pl.col("lat") + 0.02).otherwise("lat"),
        driver=pl.when(later).then(pl.col("driver") + "x").otherwise("driver"),
    )
    # A stretch that is open at midnight ends on a test day, so both fleets stop a little before.
    evening = pl.col("time").dt.strftime("%d %H") == "16 23"
    learned, settings = [], Settings(max_epochs=2)
    for fixes in (small.fixes, changed):
        fixes = fixes.filter(~evening, pl.col("time").dt.strftime("%d %H") > "17 01").vstack(
            fixes.filter(~evening, ~later)
        )
        city = Holdout.of(read_city(fixes, small.pois, settings, silent), "2024-05-17").earlier
        model = fit(city, settings)
        pickups = [getattr(city.task.pickups, f.name) for f in fields(city.task.pickups)]
        networks = (model.demand.network, model.points.scorer.network)
        waits = (
            model.waits.demand,
            model.waits.vacant,
            model.waits.gain_min,
            model.waits.roads.minutes,
        )
        learned.append(
            [
                *pickups,
                city.task.attributes(),
                *waits,
                *(n.codes["place"].vector for n in networks),
            ]
        )
    for first, second in zip(*learned, strict=True):
        np.testing.assert_array_equal(first, second)


def test_ranking_metrics_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    score, true = rng.random((200, 30)), rng.integers(30, size=200)
    marked = np.eye(30, dtype=bool)[true]
    rank = ranks(score, marked, np.ones_like(marked), rng)
    expected = {
        "hit@1": metrics.top_k_accuracy_score(true, score, k=1, labels=range(30)),
        "hit@10": metrics.top_k_accuracy_score(true, score, k=10, labels=range(30)),
        "ndcg@10": metrics.ndcg_score(marked, score, k=10),
        "mrr": metrics.label_ranking_average_precision_score(marked, score),
    }
    assert {name: gain(rank).mean() for name, gain in METRICS.items()} == pytest.approx(expected)


def test_ties_earn_no_more_than_chance():
    true = np.zeros((5000, 20), bool)
    true[:, 0] = True
    rank = ranks(np.ones((1, 20)), true, np.ones_like(true), np.random.default_rng(0))
    assert METRICS["hit@10"](rank).mean() == pytest.approx(0.5, abs=0.03)


def test_errors_of_a_worked_example():
    found = errors(np.array([0.0, 0, 1, 1]), np.array([0.0, 0, 1, 0]))
    assert found == pytest.approx({"mae": 0.25, "rmse": 0.5, "explained_variance": 0.25})


def test_only_training_triples_give_features():
    triples = Triples.of(rush_hours(150), seed=0)
    assert len(triples.known.pickups) == triples.count[triples.part == TRAIN].sum()
    assert (triples.count > 0).mean() == pytest.approx(0.5, abs=0.02)


def test_the_command_writes_results_a_report_and_a_manifest(small, run, tmp_path):
    write_table(small.fixes, tmp_path / "traces.parquet")
    options = [
        "--experiments",
        "contexts,points",
        "--methods",
        "constant,nearest,DGT,Top-k",
        "--seeds",
        2,
    ]
    done = run(
        "evaluate", "traces.parquet", "--out", "out", *options, "--max-epochs", 5, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    results = pl.read_csv(tmp_path / "out" / "results.csv").filter(slice="all")
    assert results.columns[:4] == ["experiment", "method", "metric", "value"]

    def figure(method, **which):
        return results.filter(method=method, **which)["value"].item()

    assert figure("constant", protocol="balanced 0/1", metric="rmse") == pytest.approx(
        0.5, abs=0.01
    )
    assert figure("DGT", protocol="balanced 0/1", metric="rmse") < 0.45
    assert figure("DGT", metric="hit@10") > 3 * figure("constant", metric="hit@10")
    assert figure("Top-k", metric="accuracy_50m") > figure("constant", metric="accuracy_50m")
    assert results.drop_nulls("low").select((pl.col("low") <= pl.col("value")).all()).item()
    assert "Table 1" in (tmp_path / "out" / "report.html").read_text()
    assert '"sha256"' in (tmp_path / "out" / "manifest.json").read_text()


def test_points_in_areas_beat_the_centres_of_a_fine_grid(small):
    options = {"seeds": 1, "max_epochs": 3, "point_method": "Top-k"}
    report = hailmap.evaluate(small.fixes, experiments="cells", **options)

    def figures(metric):
        return dict(report.results.filter(metric=metric).select("method", "value").rows())

    within_50m, within_100m = figures("accuracy_50m"), figures("accuracy_100m")
    grid = "100 m grid alone"
    with_points = [f"{cell_m} m areas, then points" for cell_m in (150, 300, 600, 1200)]
    assert list(within_50m) == [*with_points, grid]
    assert all(0 < within_50m[name] < within_100m[name] < 1 for name in within_50m)
    assert within_50m["300 m areas, then points"] > within_50m[grid]
    # The larger the true area, the less it says of where the pick-up is.
    in_true_area = figures("accuracy_in_true_area_50m")
    assert (np.diff([in_true_area[name] for name in with_points]) < 0).all()


@pytest.mark.parametrize("options", [{"methods": "magic"}, {"experiments": "table9"}])
def test_unknown_names_are_refused_before_any_work(options):
    with pytest.raises(hailmap.InputError, match="Unknown"):
        hailmap.evaluate("no such file", **options)


@pytest.fixture(scope="module")
def one_day():
    fixes = generate(cabs=40, days=1).fixes
    methods = "busiest,STC_DeepFM,Top-k,online_FM"
    options = {"experiments": "methods,points", "methods": methods, "seeds": 1, "max_epochs": 1}
    return hailmap.evaluate(fixes, **options)


def test_the_rows_of_queries_give_the_figures_and_their_paired_differences(one_day):
    def figure(method, metric):
        return one_day.results.filter(method=method, metric=metric, slice="all")["value"].item()

    hits = one_day.tables["area_ranks"].select(
        pl.col("busiest", "STC_DeepFM").is_between(1, 10).mean()
    )
    busiest, paper = hits.row(0)
    assert figure("busiest", "hit@10") == pytest.approx(busiest, rel=1e-4)
    assert figure("busiest", "hit@10_vs_STC_DeepFM") == pytest.approx(busiest - paper, rel=1e-4)

    misses = one_day.tables["point_misses"]
    ours, top_k = (
        (misses[f"{method}: in_true_area_m"] <= 50).mean()
        for method in ("online_FM, no feed", "Top-k")
    )
    lead = figure("online_FM, no feed", "accuracy_in_true_area_50m_vs_Top-k_pct")
    assert lead == pytest.approx(100 * (ours / top_k - 1), rel=1e-4)


def test_the_page_names_its_data_its_cut_and_the_tuned_values(one_day, tmp_path):
    one_day.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    always = one_day.manifest["tuned"]["points"]["Top-k"][0]["always"]
    assert set(one_day.results.filter(metric="hit@10")["protocol"]) == {"later hours"}
    for words in ("city is generated", "Seeds: 0.", "Later hours of one day", f"always = {always}"):
        assert words in page
    assert "The data: rows" in page


def test_a_cut_within_one_day_leaves_nothing_later_on_the_earlier_side(small):
    city = read_city(small.fixes.filter(pl.col("time").dt.day() == 15), None, Settings(), silent)
    holdout = Holdout.of_one_day(city)
    earlier = holdout.earlier.activity
    last_s = max(earlier.trips["end_time"].max(), earlier.searches["end_time"].max())
    assert last_s < holdout.cut_s <= holdout.queries.time.min()
    assert holdout.later.trips.height / city.activity.trips.height == pytest.approx(0.4, abs=0.02)


def test_the_online_rival_lifts_only_the_pickups_before_the_query():
    lat, lon = np.array([10.0, 10.0]), np.array([19.99, 20.01])
    rival = BusiestOnline(np.full((48, 2), 0.5), lat, lon, 100, near_m=300, power=2, lift_power=1)
    recent = RecentPickups(lat[[0, 0, 1]], lon[[0, 0, 1]], np.array([9000, 9500, 10_001]))
    time, cab = np.array([[10_000]]), (np.array([[10.0]]), np.array([[20.0]]))
    zero, now = np.zeros((1, 1), int), Situation(time, time, *cab, *cab, recent)
    ((west, east),) = rival.score(Rows(zero, zero, np.array([[0, 1]]), zero, zero, now))
    assert west / east == pytest.approx((2 + 1) / (0 + 1), rel=1e-3)
