"""The interface of every method that ranks areas or points."""

from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.context import Values
from hailmap.features.situation import Situation
from hailmap.features.task import Task
from hailmap.progress import Progress
from hailmap.settings import Learning


class Rows(NamedTuple):
    """The (driver, slot, place) rows to score, as arrays that broadcast together."""

    driver: Ints
    slot: Ints
    place: Ints
    origin: Ints
    """The place where the cab is."""
    metres: Floats
    """From the cab to the place."""
    situation: Situation | None = None
    """The asking cab's time, position and last trip. None where no cab asks, as for a map."""

    @property
    def time(self) -> Ints:
        """When each cab asks, in Unix seconds, or -1 where none does."""
        return np.full(np.shape(self.slot), -1) if self.situation is None else self.situation.time

    @property
    def context(self) -> Values:
        """By column of `--context`: its value in each row. Empty where no cab asks."""
        table = self.situation.context if self.situation else None
        return table.at(self.time, self.place) if table else {}


class Scorer(Protocol):
    """Learns, and scores rows. A frozen dataclass of arrays and numbers, so a file can hold it."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        """Learn from the task's pick-ups. The same `settings.seed` gives the same scorer."""

    def score(self, rows: Rows) -> Floats:
        """How likely a pick-up is in each row, up to a common factor. Never negative.

        The result need only broadcast against the rows.
        """


@runtime_checkable
class Regressor(Protocol):
    """A scorer's class may also learn a given target, which the paper's protocol then uses."""

    def regress(
        self,
        known: Task,
        rows: Rows,
        target: Floats,
        training: Bools,
        validation: Bools,
        settings: Learning,
    ) -> Floats:
        """Predict `target` in all of the flat `rows`.

        It learns from the `training` rows, stops by the `validation` rows, and takes its
        features from `known`.
        """
