from itertools import product

import numpy as np
import polars as pl
import pytest

from hailmap.demo.city import CENTRE
from hailmap.planning.assignment import assign


@pytest.mark.parametrize("seed", range(10))
def test_the_assignment_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    area = np.array([rng.permutation(4)[:3] for _ in range(6)])
    cost, load = np.sort(rng.uniform(0, 6, (6, 3))), rng.uniform(0, 2, 4)
    step = rng.uniform(0, 2, 4)[area]

    def total(columns):
        ahead, spent = load.copy(), 0
        for cab, column in enumerate(columns):
            spent += cost[cab, column] + step[cab, column] * ahead[area[cab, column]]
            ahead[area[cab, column]] += 1
        return spent

    columns, _ = assign(area, cost, step, load.copy())
    assert total(columns) == pytest.approx(min(map(total, product(range(3), repeat=6))))


def crowd(times):
    return pl.DataFrame({"time": times}).with_columns(lat=CENTRE[0], lon=CENTRE[1])


@pytest.mark.parametrize("goal", ["wait", "earnings", "demand"])
def test_cabs_at_one_corner_do_not_herd(model, goal):
    cabs = crowd(["2024-05-28T12:31"] * 300)
    alone, spread = (model.recommend_many(cabs, goal=goal, top=1, spread=s) for s in (False, True))
    assert alone["area"].n_unique() == 1
    assert spread["area"].value_counts()["count"].max() < 45
    assert spread["query"].to_list() == list(range(300))
    assert spread["wait_min"].mean() > alone["wait_min"].mean()


def test_only_cabs_that_ask_at_about_the_same_time_compete(model):
    apart = crowd([f"2024-06-{day:02}T12:31" for day in range(28, 0, -1)])
    assert model.recommend_many(apart, spread=True)["area"].equals(
        model.recommend_many(apart)["area"]
    )
    close = crowd(["2024-05-28T12:34:59"] * 10 + ["2024-05-28T12:35:01"])
    last, alone = (model.recommend_many(close, top=1, spread=s)[-1] for s in (True, False))
    assert last["wait_min"].item() > alone["wait_min"].item() + 0.5


def test_unanswerable_queries_keep_their_rows(model):
    cabs = pl.concat(
        [crowd(["2024-05-28T12:31", "soon"]), crowd(["2024-05-28T12:31"]).with_columns(lat=5.0)]
    )
    assert model.recommend_many(cabs, top=1, spread=True)["rank"].to_list() == [1, None, None]
    assert model.recommend_many(cabs.clear(), spread=True).is_empty()
