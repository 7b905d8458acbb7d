"""The interface of every method that ranks areas or points."""

from typing import NamedTuple, Protocol, Self

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Task
from hailmap.progress import Progress
from hailmap.settings import Learning


class Rows(NamedTuple):
    """Arrays that broadcast together."""

    driver: Ints
    slot: Ints
    place: Ints
    origin: Ints
    """The place where the cab is."""
    metres: Floats
    """From the cab to the place."""


class Scorer(Protocol):
    """A frozen dataclass of arrays and numbers, which lets a model file hold it."""

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self: ...

    def score(self, rows: Rows) -> Floats:
        """How likely a pick-up is in each row, up to a common factor. Never negative.

        The result need only broadcast against the rows.
        """
