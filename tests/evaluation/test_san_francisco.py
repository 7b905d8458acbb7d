"""Quality on real data, from days before those that the manual's figures are judged on."""

from dataclasses import replace
from datetime import date

import pytest

import hailmap
from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.paper.next_pickup import METRICS, true_ranks
from hailmap.evaluation.policies.arena import Arena
from hailmap.features.activity import Detail
from hailmap.geo.clock import day_number
from hailmap.learning.build import fit, read_city
from hailmap.models.registry import SCORERS
from hailmap.progress import silent
from hailmap.settings import Settings


@pytest.fixture(scope="module")
def holdout(cabspotting):
    city = read_city(cabspotting, None, Settings(), silent, Detail.PATHS)
    assert city.activity.tally.rows == 8_032_689
    week = city.activity.days(stop=day_number(date(2008, 5, 24)))
    return Holdout.of(replace(city, activity=week), "2008-05-22")


@pytest.fixture(scope="module")
def model(holdout):
    return fit(holdout.earlier, Settings())


def test_knowing_the_cabs_position_beats_the_paper_and_the_rivals(model, holdout):
    def hit_rate(scorer):
        return METRICS["hit@10"](true_ranks(scorer, holdout)).mean()

    paper, decay = (
        hit_rate(SCORERS[name].fit(holdout.earlier.task, Settings(), silent))
        for name in ("STC_DeepFM", "busiest_decay")
    )
    assert paper > 0.2
    assert hit_rate(model.demand) > max(1.6 * paper, decay)


def test_the_advice_pays_when_a_third_of_the_fleet_follows_and_keeps_its_promise(model, holdout):
    arena = Arena.of(holdout)
    market = arena.market(30, seed=0)
    habit, advised = (market.run(arena.driving(policy)) for policy in (None, model.policy()))
    assert habit["search_min"].mean() < 1.25 * arena.later.search_min[market.replaced].mean()
    assert advised["search_min"].mean() < 0.9 * habit["search_min"].mean()
    assert advised["promised_min"].mean() == pytest.approx(advised["search_min"].mean(), rel=0.1)


def test_the_model_still_fits_the_following_week(model, cabspotting):
    found = hailmap.check(model, cabspotting, days=7)
    assert (found.manifest["first_day"], found.rebuild) == ("2008-05-27", False)


def test_the_airport_is_a_stand(model):
    first = model.recommend(37.6152, -122.3899, "2008-05-22T14:00", radius_m=3000).areas[0]
    assert first.name == "Taxi stand"
    assert 40 < first.wait_min < 70


@pytest.mark.parametrize("place", [(37.8235, -122.3706), (37.8044, -122.2712)])
def test_from_treasure_island_and_oakland_a_cab_is_sent_into_town(model, place):
    for area in model.recommend(*place, "2008-05-23T23:00", spread=False).areas:
        assert area.points[0].lon < -122.386
