"""STC_DeepFM (section 3.3), its ablations (table 1), and the FM that lacks its deep part."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.task import ANYONE, Pickups, Task
from hailmap.geo.slots import SLOTS, hour_of, is_day_off
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.negatives import NegativeSampler
from hailmap.models.deepfm.network import FieldGroup, Network, field_group
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning

ANONYMOUS_SHARE = 0.15
"""This share of examples hides its driver, which teaches the answer for unknown drivers."""


def slot_fields() -> FieldGroup:
    """Each slot's hour, type of day and own ID."""
    slot = np.arange(SLOTS)
    return field_group(hour_of(slot), is_day_off(slot).astype(int), slot)


def driver_and_slot(pickups: Pickups, chosen: Ints, rng: np.random.Generator) -> dict[str, Ints]:
    """Those two columns of `Examples.rows` for the chosen pick-ups, with some drivers hidden."""
    hidden = rng.random(len(chosen)) < ANONYMOUS_SHARE
    driver = np.where(hidden, ANYONE, pickups.driver[chosen])
    return {"driver": driver[:, None], "slot": pickups.slot[chosen, None]}


@dataclass(frozen=True)
class DeepFM:
    """The paper's fields: driver (D), area (G), slot (T) and the area's attributes (A).

    It is trained as a softmax over the places of a group, so exp(logit) is proportional to the
    chance that a driver's pick-up in a slot is at a place.
    """

    network: Network

    contexts: ClassVar[str] = "DGTA"
    deep: ClassVar[bool] = True

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        return cls(cls.networks(task, settings, progress)[0])

    @classmethod
    def networks(
        cls, task: Task, settings: Learning, progress: Progress
    ) -> tuple[Network, Network]:
        """Train the network. Also gives it as it was before it saw the validation days."""
        # Imported here, so that answering never loads JAX.
        from hailmap.models.deepfm.training import TrainingOptions, train

        earlier, later = task.split()
        whole = cls._training_set(task, known=task)
        first = cls._training_set(earlier, known=earlier)
        trained = train(
            first,
            cls._training_set(later, known=earlier),
            whole,
            TrainingOptions.of(settings, "choice", cls.deep),
            progress,
        )
        return Network.of(trained.weights, whole.groups), Network.of(
            trained.of_earlier, first.groups
        )

    def score(self, rows: Rows) -> Floats:
        return np.exp(self.network.logits(rows._asdict()))

    @classmethod
    def regress(
        cls,
        known: Task,
        rows: Rows,
        target: Floats,
        training: Bools,
        validation: Bools,
        settings: Learning,
    ) -> Floats:
        """See `Regressor`. The network learns the standardised target by squared error."""
        from hailmap.models.deepfm.training import TrainingOptions, train

        groups, entities = cls.field_groups(known), rows._asdict()
        mean, spread = target[training].mean(), target[training].std() or 1

        def training_set(used: Ints) -> TrainingSet:
            def draw(chosen: Ints, _: np.random.Generator) -> Examples:
                row = used[chosen, None]
                picked = {name: entities[name][row] for name in groups}
                return Examples(picked, np.zeros(row.shape), (target[row] - mean) / spread)

            return TrainingSet(groups, len(used), draw)

        learned = training_set(np.flatnonzero(training))
        checked = training_set(np.flatnonzero(validation))
        weights = train(
            learned, checked, learned, TrainingOptions.of(settings, "squared", cls.deep)
        ).weights
        return Network.of(weights, groups).logits(entities) * spread + mean

    @classmethod
    def field_groups(cls, known: Task) -> dict[str, FieldGroup]:
        """The fields of the class's `contexts`, with attributes from the pick-ups of `known`."""
        attributes = known.attributes() if "A" in cls.contexts else None
        groups = {"driver": field_group(np.arange(known.drivers))}
        if "T" in cls.contexts:
            groups["slot"] = slot_fields()
        groups["place"] = field_group(np.arange(len(known.places)), numbers=attributes)
        return groups

    @classmethod
    def _training_set(cls, task: Task, known: Task) -> TrainingSet:
        """Set each pick-up of `task` among sampled negatives. Features come from `known` alone."""
        pickups, group = task.pickups, task.places.group
        sampler = NegativeSampler.of(group, known.counts() + 0.5)

        def draw(chosen: Ints, rng: np.random.Generator) -> Examples:
            positive = pickups.place[chosen]
            place = sampler.candidates(positive, group[positive], rng)
            rows = driver_and_slot(pickups, chosen, rng) | {"place": place}
            # Taking off the log chance of being drawn makes the logit that of the full softmax.
            return Examples(rows, -sampler.log_chance[place], target=np.zeros((len(place), 0)))

        return TrainingSet(cls.field_groups(known), len(pickups), draw)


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
