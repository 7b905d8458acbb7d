"""The contract that every registered scorer keeps."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from planted import rush_hours

from hailmap.advice.model_file import container
from hailmap.advice.model_file.scorers import from_tree, to_tree
from hailmap.features.task import ANYONE
from hailmap.models.registry import SCORERS
from hailmap.models.scorer import Rows
from hailmap.models.tuning import validator
from hailmap.progress import silent
from hailmap.settings import Learning

each_scorer = pytest.mark.parametrize("name", SCORERS)
# The cab is midway between the two planted places.
TABLE = Rows(*np.ix_(range(9), range(48), range(12)), np.array(6), np.full(12, 500.0))
TIMELESS = {"constant", "nearest", "DG", "DGA"}


@cache
def fitted(name):
    return SCORERS[name].fit(rush_hours(), Learning(), silent)


def table(scorer):
    return np.broadcast_to(scorer.score(TABLE), (9, 48, 12))


@each_scorer
def test_it_beats_chance_on_later_days(name):
    earlier, later = rush_hours().split()
    mean_ndcg = validator(later)
    ndcg, chance = (
        mean_ndcg(SCORERS[n].fit(earlier, Learning(), silent)) for n in (name, "constant")
    )
    assert ndcg > chance + 0.05 or name == "constant"


@each_scorer
def test_a_single_pickup_is_enough_to_fit(name):
    task = rush_hours()
    scorer = SCORERS[name].fit(
        replace(task, pickups=task.pickups.where([0])), Learning(max_epochs=1), silent
    )
    assert np.isfinite(table(scorer)).all()


@pytest.mark.parametrize("name", sorted(SCORERS.keys() - TIMELESS))
@pytest.mark.parametrize("driver", [ANYONE, 1])
def test_the_planted_pattern_is_found(name, driver):
    assert table(fitted(name))[driver, [8, 18]].argmax(1).tolist() == [3, 9]


@each_scorer
def test_scores_are_finite_and_never_negative(name):
    assert (np.isfinite(table(fitted(name))) & (table(fitted(name)) >= 0)).all()


@each_scorer
def test_the_same_seed_gives_the_same_scores(name):
    again = SCORERS[name].fit(rush_hours(), Learning(), silent)
    np.testing.assert_array_equal(table(again), table(fitted(name)))


@each_scorer
def test_scores_survive_save_and_load(name, tmp_path):
    container.write(tmp_path / "scorer", 0, to_tree(fitted(name), name))
    loaded = from_tree(container.read(tmp_path / "scorer").manifest)
    np.testing.assert_array_equal(table(loaded), table(fitted(name)))


@pytest.mark.parametrize("name", ["STC_DeepFM", "FM", "history"])
def test_a_drivers_habit_is_learned(name):
    assert table(fitted(name))[2, 8].argmax() == 6
