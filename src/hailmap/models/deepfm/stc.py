"""STC_DeepFM (section 3.3), its ablations (table 1), and the FM that lacks its deep part."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import ANYONE, Pickups, Task
from hailmap.geo.slots import SLOTS
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.negatives import NegativeSampler
from hailmap.models.deepfm.network import FieldGroup, Network, field_group
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning

ANONYMOUS_SHARE = 0.15
"""This share of examples hides its driver, which teaches the answer for unknown drivers."""


def slot_fields() -> FieldGroup:
    slot = np.arange(SLOTS)
    return field_group(slot % 24, slot // 24, slot)


def asking_rows(pickups: Pickups, chosen: Ints, rng: np.random.Generator) -> dict[str, Ints]:
    driver = np.where(rng.random(len(chosen)) < ANONYMOUS_SHARE, ANYONE, pickups.driver[chosen])
    return {"driver": driver[:, None], "slot": pickups.slot[chosen, None]}


@dataclass(frozen=True)
class DeepFM:
    """The paper's fields: driver (D), area (G), slot (T) and the area's attributes (A)."""

    network: Network

    contexts: ClassVar[str] = "DGTA"
    deep: ClassVar[bool] = True
    rivals: ClassVar[int] = 7

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from hailmap.models.deepfm.training import TrainingOptions, train

        earlier, later = task.split()
        whole = cls.lesson(task, task)
        lessons = cls.lesson(earlier, earlier), cls.lesson(later, earlier), whole
        weights = train(*lessons, TrainingOptions.of(settings, "choice", cls.deep), progress)
        return cls(Network.of(weights, whole.groups))

    @classmethod
    def groups(cls, known: Task) -> dict[str, FieldGroup]:
        attributes = known.attributes() if "A" in cls.contexts else None
        return {
            "driver": field_group(np.arange(known.drivers)),
            **({"slot": slot_fields()} if "T" in cls.contexts else {}),
            "place": field_group(np.arange(len(known.places)), numbers=attributes),
        }

    @classmethod
    def lesson(cls, task: Task, known: Task) -> TrainingSet:
        """Set each pick-up of `task` among sampled rivals. Features come from `known` alone."""
        pickups, group = task.pickups, task.places.group
        sampler = NegativeSampler.of(group, known.counts() + 0.5)

        def draw(chosen: Ints, rng: np.random.Generator) -> Examples:
            picked = pickups.place[chosen]
            place = np.column_stack([picked, sampler.draw(group[picked], cls.rivals, rng)])
            rows = asking_rows(pickups, chosen, rng) | {"place": place}
            # Taking off the log chance of being drawn makes the logit that of the full softmax.
            return Examples(rows, -sampler.log_chance[place], np.zeros((len(place), 0)))

        return TrainingSet(cls.groups(known), len(pickups), draw)

    def score(self, rows: Rows) -> Floats:
        return np.exp(self.network.logits(rows._asdict()))


@dataclass(frozen=True)
class DG(DeepFM):
    contexts: ClassVar[str] = "DG"


@dataclass(frozen=True)
class DGT(DeepFM):
    contexts: ClassVar[str] = "DGT"


@dataclass(frozen=True)
class DGA(DeepFM):
    contexts: ClassVar[str] = "DGA"


@dataclass(frozen=True)
class FM(DeepFM):
    deep: ClassVar[bool] = False
