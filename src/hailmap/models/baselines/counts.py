"""The count tables that the compared methods share."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.errors import InputError
from hailmap.features.task import ANYONE, Task
from hailmap.geo.slots import SLOT_WEIGHTS, SLOTS
from hailmap.models.scorer import Rows

MAX_CELLS = 50_000_000
PROFILE_PRIOR = 30


def counted(rows: Ints, size: int, place: Ints, places: int) -> Floats:
    known = place >= 0
    counts = np.bincount(rows[known].astype(np.int64) * places + place[known], None, size * places)
    return counts.reshape(size, places).astype(np.float32)


def by_slot(task: Task) -> Floats:
    return counted(task.pickups.slot, SLOTS, task.pickups.place, len(task.places))


def by_driver(task: Task) -> Floats:
    """Drivers x places. `ANYONE` has the mean of all drivers."""
    if task.drivers * len(task.places) > MAX_CELLS:
        raise InputError(
            f"This method keeps a table of drivers x places, and {task.drivers:,} x "
            f"{len(task.places):,} is over its limit of {MAX_CELLS:,}. Use the default method."
        )
    counts = counted(task.pickups.driver, task.drivers, task.pickups.place, len(task.places))
    counts[ANYONE] = counts.sum(0) / task.drivers
    return counts


def profile(task: Task) -> Floats:
    """Slots x places: how each place's pick-ups fall over the slots, shrunk to the city's way."""
    counts = (SLOT_WEIGHTS["slot"] + 0.3 * SLOT_WEIGHTS["adjacent"]) @ by_slot(task)
    usual = (counts.sum(1, keepdims=True) + 1) / (counts.sum() + SLOTS)
    return ((counts + PROFILE_PRIOR * usual) / (counts.sum(0) + PROFILE_PRIOR)).astype(np.float32)


@dataclass(frozen=True)
class Preferences:
    """A method without a notion of time. It may borrow each place's `profile`, if that helps."""

    liking: Floats
    """Drivers x places."""
    timing: Floats

    def score(self, rows: Rows) -> Floats:
        return self.liking[rows.driver, rows.place] * self.timing[rows.slot, rows.place]
