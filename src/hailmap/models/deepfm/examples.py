"""What the training loop consumes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.models.deepfm.network import Array, FieldGroup


class Examples(NamedTuple):
    """Arrays of examples x candidates. A second axis of 1 broadcasts."""

    rows: dict[str, Array]
    """For each side, the entity that a row is about."""
    offset: Array
    """Added to the network's logit."""
    target: Array


@dataclass(frozen=True)
class TrainingSet:
    groups: dict[str, FieldGroup]
    size: int
    draw: Callable[[Array, np.random.Generator], Examples]
    """Makes the examples with the given numbers, from 0 to `size`."""
