"""Adam, with all weights in one vector: an update for each array would be compiled on its own."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hailmap.arrays import Bools
from hailmap.models.deepfm.network import Array, Weights

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8
"""The usual constants of Kingma and Ba."""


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
    """The weights, the moving averages of them, their gradient and its square, and the steps."""

    weights: Array
    average: Array
    mean: Array
    square: Array
    steps: Array


def start(weights: dict[str, Weights]) -> Vectors:
    """The state before the first step."""
    vector = np.concatenate([array.ravel() for array in jax.tree.leaves(weights)])
    zeros = np.zeros_like(vector)
    return Vectors(vector, vector, zeros, zeros, np.float32(0))


def step(before: Vectors, gradient: Array, rate: float, share: float) -> Vectors:
    """Take one step, and move the average by a `share` of the way to the new weights."""
    steps = before.steps + 1
    mean = MEAN_DECAY * before.mean + (1 - MEAN_DECAY) * gradient
    square = SQUARE_DECAY * before.square + (1 - SQUARE_DECAY) * gradient**2
    spread = jnp.sqrt(square / (1 - SQUARE_DECAY**steps)) + EPSILON
    weights = before.weights - rate / (1 - MEAN_DECAY**steps) * mean / spread
    average = before.average + share * (weights - before.average)
    return Vectors(weights, average, mean, square, steps)
