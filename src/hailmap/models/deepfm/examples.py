"""Training examples, in the form that the training loop takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.models.deepfm.network import Array, FieldGroup


class Examples(NamedTuple):
    """Arrays of examples x candidates. A second axis of 1 broadcasts."""

    rows: dict[str, Array]
    """For each field group, the number of the entity (driver, slot, place) in each candidate."""
    offset: Array
    """Added to the network's logit."""
    target: Array


@dataclass(frozen=True)
class TrainingSet:
    """Examples that are made on demand, so that each epoch can sample fresh negatives."""

    groups: dict[str, FieldGroup]
    size: int
    draw: Callable[[Array, np.random.Generator], Examples]
    """Makes the examples with the given numbers, from 0 to `size`."""
