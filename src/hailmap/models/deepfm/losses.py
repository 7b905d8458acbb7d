"""Losses. Each takes logits z and targets y of examples x candidates, and gives one an example."""

import jax
import jax.numpy as jnp

from hailmap.models.deepfm.network import Array

MAX_LOGIT = 20
"""Keeps exp(z) from overflowing early in training."""


def choice(logits: Array, target: Array) -> Array:
    """Sampled softmax, log Σ exp(z) - z[0]. The first candidate is the one that was chosen."""
    return jax.nn.logsumexp(logits, axis=1) - logits[:, 0]


def poisson(logits: Array, target: Array) -> Array:
    """The negative log-likelihood of a count with mean exp(z), up to a constant: exp(z) - y z."""
    return (jnp.exp(jnp.minimum(logits, MAX_LOGIT)) - target * logits)[:, 0]


def squared(logits: Array, target: Array) -> Array:
    """(z - y)²."""
    return ((logits - target) ** 2)[:, 0]


LOSSES = {"squared": squared, "choice": choice, "poisson": poisson}
