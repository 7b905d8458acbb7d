"""Adam, with all weights in one vector: an update for each array would be compiled on its own."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from hailmap.arrays import Bools
from hailmap.models.deepfm.network import Array, Weights

ADAM = optax.scale_by_adam()


class Layout(NamedTuple):
    """Where each array of a network's weights lies in the vector."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, weights: dict[str, Weights]) -> "Layout":
        arrays, tree = jax.tree.flatten(weights)
        return cls(tree, tuple(array.shape for array in arrays))

    def weights(self, vector: Array, xp: Any = np) -> dict[str, Weights]:
        """Cut a vector into the arrays."""
        parts = xp.split(vector, np.cumsum(list(map(math.prod, self.shapes)))[:-1])
        return self.tree.unflatten(map(xp.reshape, parts, self.shapes))

    def is_id(self) -> Bools:
        """Mark the weights of the categorical fields."""
        marks = np.zeros(sum(map(math.prod, self.shapes)), bool)
        for group in self.weights(marks).values():
            if "ids" in group:
                group["ids"][:] = True
        return marks


class Vectors(NamedTuple):
    """The weights, their moving average, and Optax's state."""

    weights: Array
    average: Array
    optimiser: Any


def start(weights: dict[str, Weights]) -> Vectors:
    """The state before the first step. Adam's is all zeros, which need no compilation."""
    vector = np.concatenate([array.ravel() for array in jax.tree.leaves(weights)])
    shapes = jax.eval_shape(ADAM.init, vector)
    return Vectors(vector, vector, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))


def step(before: Vectors, gradient: Array, rate: float, share: float) -> Vectors:
    """Take one step, and move the average by a `share` of the way to the new weights."""
    direction, optimiser = ADAM.update(gradient, before.optimiser)
    weights = before.weights - rate * direction
    return Vectors(weights, optax.incremental_update(weights, before.average, share), optimiser)
