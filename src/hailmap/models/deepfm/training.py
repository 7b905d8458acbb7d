"""The training loop: compiled epochs of Adam, and early stopping on later days."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from hailmap.models.deepfm import adam
from hailmap.models.deepfm.devices import compiled, device_named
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
"""A larger training set is sampled afresh for each epoch, which bounds time and memory."""
DRAW_EXAMPLES = 16_384
"""Drawn at once: few enough to stay in the processor's cache."""
MIN_STEPS, MIN_BATCH = 64, 16
"""A small training set gets smaller batches, so that an epoch still has this many steps."""
PATIENCE = 2
"""Training stops after this many epochs without a gain."""
LAST_EPOCHS = 2
"""At most this many then take in the validation days. Adam forgets quickly, so it just goes on."""


@dataclass(frozen=True)
class TrainingOptions:
    loss: str
    """A key of `LOSSES`."""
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


class State(NamedTuple):
    """How far training has come."""

    layout: adam.Layout
    vectors: adam.Vectors

    @property
    def average(self) -> dict[str, Weights]:
        """The result: a moving average over the last half epoch, which removes the steps' noise."""
        return self.layout.weights(np.array(self.vectors.average))


class Trained(NamedTuple):
    weights: dict[str, Weights]
    of_earlier: dict[str, Weights]
    """The best before the later days were taken in. Without such days, the same as `weights`."""


def train(
    earlier: TrainingSet,
    later: TrainingSet,
    whole: TrainingSet,
    options: TrainingOptions,
    progress: Progress = silent,
) -> Trained:
    """Learn from `earlier` while that helps on `later`, and then go on a little with `whole`."""
    batch = _batch_size(whole, options)
    # Both phases pad their epochs to one shape, so that they share a compilation.
    padded_steps = _steps(whole, batch)

    best_state, best_epoch, epoch = None, 0, 0
    if earlier.size and later.size:
        states = epochs(earlier, options, batch, padded_steps)
        best_state, best_epoch, epoch = _best(
            _validated(states, later, options, batch), options, progress
        )

    last_epoch = epoch + min(max(best_epoch, 1), LAST_EPOCHS)
    states = epochs(whole, options, batch, padded_steps, start=best_state)
    while epoch < last_epoch:
        state = next(states)
        epoch += 1
        progress("Training", epoch, last_epoch)
    return Trained(state.average, (best_state or state).average)


def epochs(
    examples: TrainingSet,
    options: TrainingOptions,
    batch: int,
    padded_steps: int = 0,
    start: State | None = None,
) -> Iterator[State]:
    """Yield the state after each epoch, without end. Without `start`, begin at random weights."""
    rng = np.random.default_rng(options.seed)
    if start is None:
        weights = initial_weights(examples.groups, options.embedding, options.layers, rng)
        start = State(adam.Layout.of(weights), adam.start(weights))
    vectors, groups = jax.device_put((start.vectors, examples.groups), device_named(options.device))
    steps = _steps(examples, batch)
    decay = start.layout.is_id() * np.float32(options.id_penalty / examples.size)
    epoch = partial(compiled(_epoch, options.device, static=2), options.loss, start.layout)
    while True:
        batches = _batches(examples, batch, max(padded_steps, steps), rng)
        vectors = epoch(vectors, groups, batches, steps, options.learning_rate, decay)
        del batches  # Or they would be kept while the next are drawn.
        yield State(start.layout, vectors)


def _best(
    states: Iterator[tuple[State, Array]], options: TrainingOptions, progress: Progress
) -> tuple[State | None, int, int]:
    """Go on while the loss falls. Gives the best state, its epoch, and the last epoch."""
    best_state, best_epoch, best_loss = None, 0, math.inf
    epoch = 0
    started: deque[tuple[State, Array]] = deque()
    while (to_come := min(options.max_epochs, best_epoch + PATIENCE) - epoch) > 0:
        # JAX does not wait for an epoch, so those that are sure to come are drawn meanwhile.
        started.extend(islice(states, to_come - len(started)))
        state, loss = started.popleft()
        epoch += 1
        if float(loss) < best_loss - options.min_gain:
            best_state, best_epoch, best_loss = state, epoch, float(loss)
        progress("Training", epoch, best_epoch + PATIENCE + LAST_EPOCHS)
    return best_state, best_epoch, epoch


def _validated(
    states: Iterator[State], later: TrainingSet, options: TrainingOptions, batch: int
) -> Iterator[tuple[State, Array]]:
    """Each state with its mean loss on the same batches of `later`."""
    batches = _batches(later, batch, _steps(later, batch), np.random.default_rng(options.seed))
    groups, batches = jax.device_put((later.groups, batches), device_named(options.device))
    mean_loss = compiled(_mean_loss, options.device, static=2)
    for state in states:
        yield state, mean_loss(options.loss, state.layout, state.vectors.average, groups, batches)


def logits(
    weights: dict[str, Weights], groups: dict[str, FieldGroup], rows: dict[str, Array]
) -> Array:
    """The forward pass of training. A group with fewer entities than rows is encoded whole."""
    codes = []
    for name, fields in groups.items():
        row = rows[name]
        if len(fields.ids) < row.size:
            codes.append(pick(encode(jnp, weights[name], fields), row))
        else:
            picked = FieldGroup(fields.ids[row], fields.numbers[row])
            codes.append(encode(jnp, weights[name], picked))
    return forward(jnp, weights[HEAD], codes)


def _batch_loss(loss: str, layout: adam.Layout, flat: Array, groups: Any, batch: Examples) -> Array:
    predicted = logits(layout.weights(flat, jnp), groups, batch.rows) + batch.offset
    return LOSSES[loss](predicted, batch.target).mean()


def _mean_loss(loss: str, layout: adam.Layout, flat: Array, groups: Any, batches: Any) -> Array:
    return jax.lax.map(partial(_batch_loss, loss, layout, flat, groups), batches).mean()


def _epoch(
    loss: str,
    layout: adam.Layout,
    vectors: adam.Vectors,
    groups: dict[str, FieldGroup],
    batches: Examples,
    steps: int,
    rate: float,
    decay: Array,
) -> adam.Vectors:
    """Take `steps` steps, one a batch, down the mean loss + Σ decay x weight² / 2."""

    def step(n: Array, vectors: adam.Vectors) -> adam.Vectors:
        batch = jax.tree.map(lambda x: x[n], batches)
        gradient = jax.grad(_batch_loss, 2)(loss, layout, vectors.weights, groups, batch)
        return adam.step(vectors, gradient + decay * vectors.weights, rate, 2 / (steps + 2))

    return jax.lax.fori_loop(0, steps, step, vectors)


def _batch_size(examples: TrainingSet, options: TrainingOptions) -> int:
    """The largest power of two that leaves `MIN_STEPS` steps, within the limits."""
    most = max(examples.size // MIN_STEPS, MIN_BATCH)
    return min(2 ** (most.bit_length() - 1), options.max_batch)


def _steps(examples: TrainingSet, batch: int) -> int:
    return math.ceil(min(examples.size, EPOCH_EXAMPLES) / batch)


def _batches(examples: TrainingSet, batch: int, steps: int, rng: np.random.Generator) -> Examples:
    """Shuffled examples as steps x batch x candidates, in 32 bits. They repeat to fill that."""
    chosen = rng.choice(examples.size, min(examples.size, steps * batch), replace=False)
    chosen = np.resize(chosen, steps * batch)

    def to_32_bits(x: Array) -> Array:
        return x.astype(np.float32 if x.dtype.kind == "f" else np.int32, copy=False)

    def stacked(*parts: Array) -> Array:
        return np.concatenate(parts).reshape(steps, batch, *parts[0].shape[1:])

    drawn = [
        jax.tree.map(to_32_bits, examples.draw(chosen[first : first + DRAW_EXAMPLES], rng))
        for first in range(0, len(chosen), DRAW_EXAMPLES)
    ]
    return jax.tree.map(stacked, *drawn)
