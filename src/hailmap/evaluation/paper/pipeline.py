"""What the experiments fit on one grid of areas. Each part is fitted once."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from threading import Condition
from typing import Any, NamedTuple, TypeVar

import numpy as np
from cachetools import cached

from hailmap.advice.model import Model
from hailmap.advice.points import Points
from hailmap.arrays import Ints
from hailmap.evaluation.holdout import Holdout, without_feed
from hailmap.evaluation.paper import point_accuracy
from hailmap.evaluation.paper.methods import PAPER, SEEDLESS
from hailmap.evaluation.paper.point_accuracy import Asked, Misses
from hailmap.features.points import point_task
from hailmap.features.task import Task
from hailmap.learning.build import assembled
from hailmap.models.checks import fitted
from hailmap.models.registry import scorer_named
from hailmap.models.scorer import Scorer
from hailmap.models.tuning import tuned_values
from hailmap.settings import Evaluating

T = TypeVar("T")


def once(function: Callable[..., T]) -> Callable[..., T]:
    """Cache a function. A thread that asks for a result under way waits for it."""
    return cached({}, condition=Condition())(function)


class Judged(NamedTuple):
    misses: Misses
    model: Model
    """That of the first seed, for timing."""
    top: int
    """The areas that it names."""


class Pipeline:
    """STC_DeepFM's areas and then their points, learned before a holdout's cut."""

    def __init__(self, holdout: Holdout, settings: Evaluating) -> None:
        self.city, self.settings = holdout.earlier, settings
        self.asked = Asked.of(holdout)
        self.tuned: dict[tuple[str, str], list[dict[str, Any]]] = {}
        """The values chosen in each fit of a method, for "areas" or for "points"."""
        self.scorers = once(self._scorers)
        self.judged = once(self._judged)
        self._point_task = once(lambda: point_task(self.city.task, self.city.cabs, settings))
        self._area_models = once(self._named_areas)

    def _scorers(self, places: str, method: str) -> list[Scorer]:
        """A method's scorer of "areas" or "points" for each seed, or one for all seeds."""
        task: Task = self.city.task if places == "areas" else self._point_task()
        seeds = self.settings.seed_range
        scorers, chosen = [], []
        for seed in seeds[:1] if method in SEEDLESS else seeds:
            with tuned_values() as values:
                scorers.append(
                    fitted(scorer_named(method), task, replace(self.settings, seed=seed))
                )
            chosen.append(values)
        if any(chosen):
            self.tuned[places, method] = chosen
        return scorers

    def _named_areas(self, with_points: bool) -> tuple[list[Model], list[Ints]]:
        """For each seed a model whose points have no scorer yet, and the areas that it names."""
        areas = len(self.city.areas)
        points = Points.none(areas)
        if with_points and self.city.has_points and len(places := self._point_task().places):
            of_area = places.members(np.arange(len(places)), areas)
            points = Points(places.lat, places.lon, of_area, None)
        scorers = self.scorers("areas", PAPER)
        first = assembled(self.city, self.settings, scorers[0], points)
        models = [replace(first, demand=scorer) for scorer in scorers]
        top = point_accuracy.AREAS if with_points else point_accuracy.PLACES
        return models, [point_accuracy.best_areas(model, self.asked, top) for model in models]

    def _judged(self, method: str | None, feed: bool) -> Judged:
        """Rank the points with a method. With None, more areas are named, and no points."""
        models, named = self._area_models(method is not None)
        if len(models[0].points.lat):
            models = [
                replace(model, points=replace(model.points, scorer=scorer))
                for model, scorer in zip(models, cycle(self.scorers("points", method)))
            ]
        asked = self.asked
        if not feed:
            asked = asked._replace(situation=without_feed(asked.situation))
        return Judged(point_accuracy.misses(models, named, asked), models[0], named[0].shape[1])
