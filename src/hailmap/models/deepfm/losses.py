"""Losses, one value an example."""

import jax
import jax.numpy as jnp

from hailmap.models.deepfm.network import Array


def choice(logits: Array, target: Array) -> Array:
    """Sampled softmax. The first candidate is the one that was chosen."""
    return jax.nn.logsumexp(logits, axis=1) - logits[:, 0]


def poisson(logits: Array, target: Array) -> Array:
    return (jnp.exp(jnp.minimum(logits, 20)) - target * logits)[:, 0]


def squared(logits: Array, target: Array) -> Array:
    return ((logits - target) ** 2)[:, 0]


LOSSES = {"squared": squared, "choice": choice, "poisson": poisson}
