"""The mistakes that a method of one's own can make are named, and never ranked by."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from planted import rush_hours

import hailmap
from hailmap.advice.model_file.scorers import to_tree
from hailmap.models.checks import fitted, needs_a_cab
from hailmap.models.registry import SCORERS
from hailmap.settings import Learning


def scorer(rule):
    @dataclass(frozen=True)
    class Mine:
        counts: Any

        @classmethod
        def fit(cls, task, settings, progress):
            return cls(task.counts())

        def score(self, rows):
            return rule(self.counts, rows)

    return Mine


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda counts, rows: np.log(counts / counts.sum())[rows.place], "negative"),
        (lambda counts, rows: counts[rows.place] / rows.metres, "infinite"),
        (lambda counts, rows: counts, r"shape \(12,\)"),
    ],
)
def test_bad_scores_are_refused(rule, message):
    with pytest.raises(hailmap.InputError, match=f"Mine.score gave .*{message}"):
        fitted(scorer(rule), rush_hours(), Learning())


@pytest.mark.parametrize(("name", "needs"), [("nearest", True), ("busiest", False)])
def test_the_need_for_a_cab_is_seen(name, needs):
    assert needs_a_cab(fitted(SCORERS[name], rush_hours(), Learning()), rush_hours()) == needs


@pytest.mark.parametrize("field", [{1: 2.0}, (1, 2), np.array(["a"], object), object()])
def test_a_field_that_would_not_come_back_the_same_is_named(field, monkeypatch):
    monkeypatch.setitem(SCORERS, "mine", mine := scorer(None))
    with pytest.raises(hailmap.InputError, match=r"model\.counts cannot be stored"):
        to_tree(mine(field), "model")
