"""What the training loop consumes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.models.network import Array, Side


class Examples(NamedTuple):
    """Arrays of examples x candidates. A second axis of 1 broadcasts."""

    rows: dict[str, Array]
    """For each side, the entity that a row is about."""
    offset: Array
    """Added to the network's logit."""
    target: Array


@dataclass(frozen=True)
class Lesson:
    sides: dict[str, Side]
    size: int
    draw: Callable[[Array, np.random.Generator], Examples]
    """Makes the examples with the given numbers, from 0 to `size`."""
