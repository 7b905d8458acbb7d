"""The count tables that the compared methods share."""

from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.errors import InputError
from hailmap.features.task import ANYONE, Task
from hailmap.geo.slots import SLOT_WEIGHTS, SLOTS, slot_sums
from hailmap.models.scorer import Rows

MAX_CELLS = 50_000_000
PROFILE_PRIOR = 30
"""A place's profile starts from this many pick-ups that follow the whole city's."""


def by_slot(task: Task) -> Floats:
    """Slots x places: the pick-ups."""
    return slot_sums(task.pickups.slot, task.pickups.place, len(task.places)).astype(np.float32)


def by_driver(task: Task) -> Floats:
    """Drivers x places: the pick-ups. `ANYONE` has the mean of all drivers."""
    if task.drivers * len(task.places) > MAX_CELLS:
        raise InputError(
            f"This method keeps a table of drivers x places, and {task.drivers:,} x "
            f"{len(task.places):,} is over its limit of {MAX_CELLS:,}. Use the default method."
        )
    counts = np.zeros((task.drivers, len(task.places)), np.float32)
    np.add.at(counts, (task.pickups.driver, task.pickups.place), np.float32(1))
    counts[ANYONE] = counts.sum(0) / task.drivers
    return counts


def share_of_group(task: Task, group: Ints) -> Floats:
    """Each place's share of the pick-ups of its `group`. None is 0."""
    counts = task.counts() + 0.1
    return counts / np.bincount(group, counts)[group]


def profile(task: Task) -> Floats:
    """Slots x places: the share of a place's pick-ups in each slot, shrunk to the city's."""
    counts = (SLOT_WEIGHTS["slot"] + 0.3 * SLOT_WEIGHTS["adjacent"]) @ by_slot(task)
    usual = (counts.sum(1, keepdims=True) + 1) / (counts.sum() + SLOTS)
    return ((counts + PROFILE_PRIOR * usual) / (counts.sum(0) + PROFILE_PRIOR)).astype(np.float32)


@dataclass(frozen=True)
class Preferences:
    """A method without a notion of time. It may borrow each place's `profile`, if that helps."""

    liking: Floats
    """Drivers x places."""
    timing: Floats
    """Slots x places: the `profile`, or ones."""

    def score(self, rows: Rows) -> Floats:
        return self.liking[rows.driver, rows.place] * self.timing[rows.slot, rows.place]
