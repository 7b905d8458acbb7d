from collections import Counter
from dataclasses import replace

import polars as pl
import pytest

import hailmap
from hailmap.demo.city import CENTRE

NOON = "2024-05-28T12:31"


def crowd(times, **columns):
    return pl.DataFrame({"time": times, **columns}).with_columns(lat=CENTRE[0], lon=CENTRE[1])


def first_wait(model, time=NOON, driver=None, **options):
    return model.recommend(*CENTRE, time, driver, **options).areas[0].wait_min


@pytest.mark.parametrize("goal", ["wait", "earnings"])
@pytest.mark.parametrize("drivers", [[None] * 40, [f"new{n}" for n in range(40)]])
def test_forty_cabs_at_one_corner_are_spread_by_default(model, goal, drivers):
    singly = [model.recommend(*CENTRE, NOON, driver, goal=goal).areas[0].area for driver in drivers]
    together = replace(model).recommend_many(crowd([NOON] * 40, driver=drivers), goal=goal, top=1)
    for areas in singly, together["area"]:
        assert max(Counter(areas).values()) <= 8


def test_without_spreading_each_is_alone_and_leaves_no_trace(model):
    answers = model.recommend_many(crowd([NOON] * 40), top=1, spread=False)
    assert answers["area"].n_unique() == answers["wait_min"].n_unique() == 1
    assert first_wait(model) == answers["wait_min"][0]
    model.recommend_many(crowd([NOON] * 40))
    assert first_wait(model, spread=False) == answers["wait_min"][0] < first_wait(model)


def test_demand_is_spread_only_when_asked(model):
    cabs = crowd([NOON] * 40)
    assert model.recommend_many(cabs, goal="demand", top=1)["area"].n_unique() == 1
    assert model.recommend_many(cabs, goal="demand", top=1, spread=True)["area"].n_unique() > 8


def test_without_waits_the_default_is_still_spread(model):
    answers = replace(model, waits=None).recommend_many(crowd([NOON] * 40), top=1)
    assert answers["area"].n_unique() > 8


def test_a_cab_that_asks_twice_counts_once(model):
    alone = first_wait(model, spread=False)
    assert [first_wait(model, driver=name) for name in ("007", "7", 7)] == [alone] * 3
    repeated = model.recommend_many(crowd([NOON] * 30, driver=["7"] * 30), top=1)
    assert repeated["wait_min"].to_list() == [alone] * 30


def test_a_cab_with_a_job_no_longer_counts(model):
    def score(**options):
        return model.recommend(*CENTRE, NOON, "me", **options).areas[0].score

    names = [f"cab{n}" for n in range(20)]
    model.recommend_many(crowd([NOON] * 20, driver=names))
    assert score() < score(spread=False)
    model.fleet.observe(names, *CENTRE, model.clock.parse(NOON), hailmap.Status.BOOKED)
    assert score() >= score(spread=False)


def test_only_cabs_that_ask_at_about_the_same_time_compete(model):
    apart = crowd([f"2024-06-{day:02}T12:31" for day in range(28, 0, -1)])
    assert model.recommend_many(apart).equals(model.recommend_many(apart, spread=False))
    close = crowd(["2024-05-28T12:34:59"] * 10 + ["2024-05-28T12:35:01"])
    last, alone = (model.recommend_many(close, top=1, spread=s)[-1] for s in (True, False))
    assert last["wait_min"].item() > alone["wait_min"].item()


@pytest.mark.parametrize("odd", ["2001-01-01T00:00", "2090-01-01T00:00", "soon"])
def test_one_odd_time_changes_nothing_for_the_rest(model, odd):
    plain = model.recommend_many(crowd([NOON] * 30), top=1)
    mixed = replace(model).recommend_many(crowd([odd] + [NOON] * 30), top=1)
    assert mixed[1:].drop("query", "advice_id").equals(plain.drop("query", "advice_id"))


def test_unanswerable_queries_keep_their_rows(model):
    cabs = pl.concat([crowd([NOON, "soon"]), crowd([NOON]).with_columns(lat=5.0)])
    assert model.recommend_many(cabs, top=1)["rank"].to_list() == [1, None, None]
    assert model.recommend_many(cabs.clear()).is_empty()
