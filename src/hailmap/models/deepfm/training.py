"""The training loop: compiled epochs, and early stopping on later days."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hailmap.models.deepfm.devices import device_named
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.losses import LOSSES
from hailmap.models.deepfm.network import (
    HEAD,
    Array,
    FieldGroup,
    Weights,
    encode,
    forward,
    initial_weights,
    pick,
)
from hailmap.progress import Progress, silent
from hailmap.settings import Learning

EPOCH_EXAMPLES = 500_000
"""A larger lesson is sampled afresh for each epoch, which bounds time and memory."""
DRAW_EXAMPLES = 16_384
"""Drawn at once: few enough to stay in the processor's cache."""
MIN_STEPS = 64
PATIENCE = 2
LAST_EPOCHS = 2
"""These take in the validation days. Adam forgets quickly, so no fresh start is needed."""
QUICK: Any = {"xla_backend_optimization_level": 1}
"""Compiles a fifth sooner, and runs no slower."""


@dataclass(frozen=True)
class TrainingOptions:
    loss: str
    embedding: int
    layers: tuple[int, ...]
    max_epochs: int
    seed: int
    device: str
    max_batch: int = 1024
    min_gain: float = 3e-4
    """An epoch must lower the validation loss by this much to count as better."""
    learning_rate: float = 0.015
    id_penalty: float = 20.0
    """A Gaussian prior on ID embeddings: the precision, against the loss summed over examples."""

    @classmethod
    def of(cls, settings: Learning, loss: str, deep: bool = True) -> "TrainingOptions":
        layers = (settings.hidden, settings.hidden // 2) if deep else ()
        return cls(
            loss, settings.embedding, layers, settings.max_epochs, settings.seed, settings.device
        )


def logits(
    weights: dict[str, Weights], groups: dict[str, FieldGroup], rows: dict[str, Array]
) -> Array:
    """The training forward pass. A side is encoded whole where that is less work."""
    codes = [
        pick(encode(jnp, weights[name], fields), rows[name])
        if len(fields.ids) < rows[name].size
        else encode(jnp, weights[name], FieldGroup(*(x[rows[name]] for x in fields)))
        for name, fields in groups.items()
    ]
    return forward(jnp, weights[HEAD], codes)


def _loss(loss: str, weights: Any, groups: dict[str, FieldGroup], batch: Examples) -> Array:
    predicted = logits(weights, groups, batch.rows) + batch.offset
    return LOSSES[loss](predicted, batch.target).mean()


@partial(jax.jit, static_argnums=0, compiler_options=QUICK)
def _epoch(
    loss: str, state: Any, groups: Any, batches: Examples, steps: int, rate: float, penalty: float
) -> Any:
    """`steps` is traced, so that one compilation serves the earlier days and then all days."""

    def objective(weights: Any, batch: Examples) -> Array:
        prior = sum((weights[name]["ids"] ** 2).sum() for name in groups)
        return _loss(loss, weights, groups, batch) + 0.5 * penalty * prior

    def step(n: Array, state: Any) -> Any:
        weights, moments, average = state
        gradient = jax.grad(objective)(weights, jax.tree.map(lambda x: x[n], batches))
        updates, moments = optax.scale_by_adam().update(gradient, moments)
        weights = jax.tree.map(lambda w, u: w - rate * u, weights, updates)
        return State(weights, moments, optax.incremental_update(weights, average, 2 / (steps + 2)))

    return jax.lax.fori_loop(0, steps, step, state)


@partial(jax.jit, static_argnums=0, compiler_options=QUICK)
def _mean_loss(loss: str, weights: Any, groups: Any, batches: Examples) -> Array:
    return jax.lax.map(partial(_loss, loss, weights, groups), batches).mean()


def _batched(lesson: TrainingSet, batch: int, room: int, rng: np.random.Generator) -> Examples:
    """Shuffled examples as `room` batches; they repeat to fill it."""
    chosen = rng.choice(lesson.size, min(lesson.size, room * batch), replace=False)
    chosen = np.resize(chosen, room * batch)

    def narrowed(x: Array) -> Array:
        return x.astype(np.float32 if x.dtype.kind == "f" else np.int32, copy=False)

    parts = (
        jax.tree.map(narrowed, lesson.draw(chosen[first : first + DRAW_EXAMPLES], rng))
        for first in range(0, len(chosen), DRAW_EXAMPLES)
    )
    return jax.tree.map(lambda *x: np.concatenate(x).reshape(room, batch, *x[0].shape[1:]), *parts)


def _steps(lesson: TrainingSet, batch: int) -> int:
    return math.ceil(min(lesson.size, EPOCH_EXAMPLES) / batch)


class State(NamedTuple):
    weights: dict[str, Weights]
    moments: Any
    average: dict[str, Weights]
    """The result: an average over the last half epoch removes the steps' noise."""


def epochs(
    lesson: TrainingSet,
    options: TrainingOptions,
    batch: int,
    room: int = 0,
    start: State | None = None,
) -> Iterator[State]:
    """Yield the state after each epoch, without end."""
    rng, steps = np.random.default_rng(options.seed), _steps(lesson, batch)
    if start is None:
        weights = initial_weights(lesson.groups, options.embedding, options.layers, rng)
        zeros = jax.tree.map(np.zeros_like, weights)
        start = State(weights, optax.ScaleByAdamState(np.int32(0), zeros, zeros), weights)
    state, groups = jax.device_put((start, lesson.groups), device_named(options.device))
    rate, penalty = options.learning_rate, options.id_penalty / lesson.size
    batches = _batched(lesson, batch, max(room, steps), rng)
    while True:
        state = _epoch(options.loss, state, groups, batches, steps, rate, penalty)
        # JAX does not wait for the epoch, so the next one is drawn meanwhile.
        batches = _batched(lesson, batch, max(room, steps), rng)
        yield state


def train(
    earlier: TrainingSet,
    later: TrainingSet,
    whole: TrainingSet,
    options: TrainingOptions,
    progress: Progress = silent,
) -> dict[str, Weights]:
    """Learn from `earlier` while that helps on `later`, and then go on a little with `whole`."""
    batch = min(options.max_batch, 2 ** max(4, (whole.size // MIN_STEPS).bit_length() - 1))
    room, best, least, kept, epoch = _steps(whole, batch), 0, math.inf, None, 0
    if earlier.size and later.size:
        checks = _batched(later, batch, _steps(later, batch), np.random.default_rng(options.seed))
        trained = islice(epochs(earlier, options, batch, room), options.max_epochs)
        for epoch, state in enumerate(trained, 1):
            loss = float(_mean_loss(options.loss, state.average, later.groups, checks))
            if loss < least - options.min_gain:
                best, least, kept = epoch, loss, state
            progress("Training", epoch, best + PATIENCE + LAST_EPOCHS)
            if epoch >= best + PATIENCE:
                break
    more = min(max(best, 1), LAST_EPOCHS)
    for done, kept in enumerate(islice(epochs(whole, options, batch, room, kept), more), 1):  # noqa: B007, B020
        progress("Training", epoch + done, epoch + more)
    assert kept
    return jax.tree.map(np.array, kept.average)
