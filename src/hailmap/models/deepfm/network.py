"""DeepFM's forward pass, written once over an array namespace `xp`: JAX trains, NumPy answers.

With a linear weight w and an embedding v for each field of a row,

    logit = bias + Σ w[i] + Σ v[i]·v[j] over pairs i < j + MLP(the embeddings, concatenated)

Fields are grouped by the entity that they describe, such as the driver, the slot or the area. The
linear part, the FM and the MLP's first layer are all sums over fields, so a group reduces to one
short `Code` for each of its entities. A row then costs a sum of codes and the later layers,
whatever the number of fields, and no table of rows is ever stored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints

Array = Any
"""An array of either namespace."""
Weights = dict[str, Array]
HEAD = "head"
"""The key of the weights of no group: `bias`, and the MLP's `b0`, `w0`, `b1`, `w1` and so on."""
BLOCK_ROWS = 2048
"""NumPy scores this many at a time. More would leave the cache, and wake BLAS's threads."""


class FieldGroup(NamedTuple):
    """The fields of one kind of entity, as entities x fields."""

    ids: Array
    """Categorical fields, as rows of the group's one embedding table."""
    numbers: Array
    """Numeric fields. Each scales an embedding of its own, so it crosses in the FM too."""


class Code(NamedTuple):
    """All that the network needs of some fields, for each entity."""

    bias: Array
    """Their linear terms, and the FM's pairs among them."""
    vector: Array
    """The sum of their embeddings."""
    hidden: Array
    """Their part of the MLP's first layer."""


def field_group(*ids: Ints, numbers: Floats | None = None) -> FieldGroup:
    """Declare a group from its categorical fields, each counted from 0, and its numeric ones."""
    entities = len(ids[0] if numbers is None else numbers)
    first_row = np.cumsum([0, *(field.max() + 1 for field in ids)])[:-1]
    rows = np.array(ids).reshape(len(ids), entities).T + first_row
    if numbers is None:
        numbers = np.zeros((entities, 0))
    return FieldGroup(rows.astype(np.int32), numbers.astype(np.float32, copy=False))


def initial_weights(
    groups: dict[str, FieldGroup], embedding: int, layers: Sequence[int], rng: np.random.Generator
) -> dict[str, Weights]:
    """Random weights for the head and each group. With no `layers`, the network is a plain FM.

    A group has `ids` and `numbers`, of rows x (1 + embedding) with the linear weight in column 0,
    and `first`, its part of the MLP's first layer, of fields x embedding x the layer's width.
    """

    def normal(scale: float, *shape: int) -> Floats:
        return (scale * rng.standard_normal(shape)).astype(np.float32)

    weights = {HEAD: {"bias": normal(0, 1)}}
    for n, (ins, outs) in enumerate(zip(layers, [*layers[1:], 1], strict=False)):
        weights[HEAD] |= {f"b{n}": normal(0, ins), f"w{n}": normal(ins**-0.5, ins, outs)}
    width = layers[0] if layers else 0
    for name, (ids, numbers) in groups.items():
        weights[name] = {
            "ids": normal(0.02, ids.max(initial=-1) + 1, 1 + embedding),
            "numbers": normal(0.02, numbers.shape[1], 1 + embedding),
            "first": normal(embedding**-0.5, ids.shape[1] + numbers.shape[1], embedding, width),
        }
    return weights


def encode(xp: Any, weights: Weights, fields: FieldGroup) -> Code:
    """Reduce each entity's fields to its code. The FM's pairs are ((Σ v)² - Σ v²) / 2."""
    ids, numbers = fields
    embedded = weights["ids"][ids]
    id_vectors = embedded[..., 1:]
    number_vectors = weights["numbers"][:, 1:]

    total = embedded.sum(-2) + numbers @ weights["numbers"]
    linear, vector = total[..., 0], total[..., 1:]
    squares = (id_vectors**2).sum((-2, -1)) + (numbers**2 * (number_vectors**2).sum(-1)).sum(-1)
    pairs = 0.5 * ((vector**2).sum(-1) - squares)

    # All fields go through one matrix product, as small products cost far more than their size.
    count = ids.shape[-1]
    _, embedding, width = weights["first"].shape
    id_layer = weights["first"][:count].reshape(count * embedding, width)
    number_layer = (number_vectors[..., None] * weights["first"][count:]).sum(1)
    inputs = xp.concatenate([id_vectors.reshape(*ids.shape[:-1], -1), numbers], -1)
    return Code(linear + pairs, vector, inputs @ xp.concatenate([id_layer, number_layer]))


def pick(code: Code, rows: Array) -> Code:
    return Code(code.bias[rows], code.vector[rows], code.hidden[rows])


def _join(xp: Any, one: Code, other: Code) -> Code:
    """The code of both sets of fields. The pairs across them are the product of their vectors."""
    pairs = xp.einsum("...k,...k->...", one.vector, other.vector)
    return Code(one.bias + other.bias + pairs, one.vector + other.vector, one.hidden + other.hidden)


def _join_by_shape(xp: Any, codes: Iterable[Code]) -> list[Code]:
    """Join the codes of each shape, which is cheaper before they broadcast. Smallest first."""
    joined: dict[tuple[int, ...], Code] = {}
    for code in codes:
        shape = code.bias.shape
        joined[shape] = _join(xp, joined[shape], code) if shape in joined else code
    return sorted(joined.values(), key=lambda code: code.bias.size)


def forward(xp: Any, head: Weights, codes: Iterable[Code]) -> Array:
    """The logit of each row, from one code a group. The codes broadcast together."""
    *smaller, largest = _join_by_shape(xp, codes)
    logit, hidden = head["bias"][0], head.get("b0", 0)
    if smaller:
        # The last join is spelled out, to skip the sum of vectors at full size.
        rest = reduce(partial(_join, xp), smaller)
        logit = logit + rest.bias + xp.einsum("...k,...k->...", rest.vector, largest.vector)
        hidden = hidden + rest.hidden
    logit = logit + largest.bias
    if "w0" not in head:
        return logit
    hidden = hidden + largest.hidden
    shape = hidden.shape[:-1]
    hidden = xp.maximum(hidden.reshape(-1, hidden.shape[-1]), 0) @ head["w0"]
    for n in range(1, len(head) // 2):
        hidden = xp.maximum(hidden + head[f"b{n}"], 0) @ head[f"w{n}"]
    return logit + hidden.reshape(shape)


@dataclass(frozen=True)
class Network:
    """A trained network, reduced to what answering needs."""

    head: Weights
    codes: dict[str, Code]

    @classmethod
    def of(cls, weights: dict[str, Weights], groups: dict[str, FieldGroup]) -> "Network":
        codes = {name: encode(np, weights[name], fields) for name, fields in groups.items()}
        return cls(weights[HEAD], codes)

    def logits(self, rows: dict[str, Ints]) -> Floats:
        """The logit of each row. `rows` holds each group's entity numbers, which broadcast."""
        whole = np.broadcast(*(rows[name] for name in self.codes))
        if whole.size <= BLOCK_ROWS:
            return forward(np, self.head, [self._code(name, rows[name]) for name in self.codes])

        # Codes are picked a block at a time, as those of all rows take far more than their logits.
        varying = [
            name for name in self.codes if np.ndim(rows[name]) == whole.ndim and len(rows[name]) > 1
        ]
        constant = [self._code(name, rows[name]) for name in self.codes if name not in varying]
        constant = _join_by_shape(np, constant)
        step = max(BLOCK_ROWS * whole.shape[0] // whole.size, 1)
        blocks = []
        for first in range(0, whole.shape[0], step):
            picked = [self._code(name, rows[name][first : first + step]) for name in varying]
            blocks.append(forward(np, self.head, picked + constant))
        return np.concatenate(blocks)

    def _code(self, group: str, entities: Ints) -> Code:
        bias, vector, hidden = self.codes[group]
        return Code(bias.take(entities), vector.take(entities, 0), hidden.take(entities, 0))
