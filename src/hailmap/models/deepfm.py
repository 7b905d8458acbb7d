"""STC_DeepFM (section 3.3), and the FM that is the same network without its deep part."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import ANYONE, Task
from hailmap.geo.clock import SLOTS
from hailmap.models.examples import Examples, Lesson
from hailmap.models.network import Network, Side, side
from hailmap.models.rivals import Urns
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning

ANONYMOUS_SHARE = 0.15
"""This share of examples hides its driver, which teaches the answer for unknown drivers."""


def slot_side() -> Side:
    slot = np.arange(SLOTS)
    return side(slot % 24, slot // 24, slot)


@dataclass(frozen=True)
class DeepFM:
    network: Network

    deep: ClassVar[bool] = True
    rivals: ClassVar[int] = 7

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from hailmap.models.training import Recipe, train

        earlier, later = task.split()
        recipe = Recipe.of(settings, "choice", cls.deep)
        whole = cls.lesson(task, task)
        lessons = cls.lesson(earlier, earlier), cls.lesson(later, earlier), whole
        return cls(Network.of(train(*lessons, recipe, progress), whole.sides))

    @classmethod
    def lesson(cls, task: Task, known: Task) -> Lesson:
        """Set each pick-up of `task` among sampled rivals. Features come from `known` alone."""
        pickups, group = task.pickups, task.places.group
        urns = Urns.of(group, known.counts())
        sides = {
            "driver": side(np.arange(task.drivers)),
            "slot": slot_side(),
            "place": side(np.arange(len(group)), numbers=known.attributes()),
        }

        def draw(chosen: Ints, rng: np.random.Generator) -> Examples:
            picked = pickups.place[chosen]
            place = np.column_stack([picked, urns.draw(group[picked], cls.rivals, rng)])
            hidden = rng.random(len(chosen)) < ANONYMOUS_SHARE
            driver = np.where(hidden, ANYONE, pickups.driver[chosen])
            rows = {"driver": driver[:, None], "slot": pickups.slot[chosen, None], "place": place}
            ones = np.ones(len(chosen))
            # Taking off the log chance of being drawn makes the logit that of the full softmax.
            return Examples(rows, -urns.log_chance[place], ones[:, None], ones)

        return Lesson(sides, len(pickups), draw)

    def score(self, rows: Rows) -> Floats:
        return np.exp(self.network.logits(rows._asdict()), dtype=np.float64)


@dataclass(frozen=True)
class FM(DeepFM):
    deep: ClassVar[bool] = False
    rivals: ClassVar[int] = 3
