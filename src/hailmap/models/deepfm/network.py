"""DeepFM's forward pass, written once over an array namespace: JAX trains, NumPy answers.

Fields are grouped into groups, such as the driver, the slot and the area. The linear part, the FM
and the first deep layer are all sums over fields, so a side reduces to one short code for each of
its entities. A row then costs a sum of codes and the layers after the first, whatever the number
of fields, and no table of rows is ever stored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import matmul
from typing import Any, NamedTuple

import numpy as np

from hailmap.arrays import Floats, Ints

Array = Any
"""An array of either namespace."""
Weights = dict[str, Array]
HEAD = "head"
STEP_ROWS = 2048
"""NumPy scores this many at a time. More would leave the cache, and wake BLAS's threads."""


class FieldGroup(NamedTuple):
    """The fields of some entities, one row each."""

    ids: Array
    """Categorical fields, as rows of the side's one embedding table."""
    numbers: Array
    """Numeric fields. Each scales an embedding of its own, so it crosses in the FM too."""


class Code(NamedTuple):
    bias: Array
    """The linear terms, and the FM's pairs within the side."""
    vector: Array
    """The sum of the side's embeddings."""
    hidden: Array
    """The side's share of the first deep layer."""


def field_group(*ids: Ints, numbers: Floats | None = None) -> FieldGroup:
    """Declare a side from its categorical fields, each counted from 0, and its numeric ones."""
    size = len(ids[0] if numbers is None else numbers)
    first = np.cumsum([0, *(field.max() + 1 for field in ids)])[:-1]
    return FieldGroup(
        (np.array(ids).reshape(len(ids), size).T + first).astype(np.int32),
        np.zeros((size, 0), np.float32) if numbers is None else numbers.astype(np.float32),
    )


def initial_weights(
    groups: dict[str, FieldGroup], embedding: int, layers: Sequence[int], rng: np.random.Generator
) -> dict[str, Weights]:
    """With no `layers`, the network is a plain FM."""

    def normal(scale: float, *shape: int) -> Floats:
        return (scale * rng.standard_normal(shape)).astype(np.float32)

    weights = {HEAD: {"bias": normal(0, 1)}}
    for n, (ins, outs) in enumerate(zip(layers, [*layers[1:], 1], strict=False)):
        weights[HEAD] |= {f"b{n}": normal(0, ins), f"w{n}": normal(ins**-0.5, ins, outs)}
    width = layers[0] if layers else 0
    for name, (ids, numbers) in groups.items():
        # Column 0 of an embedding is its linear weight.
        weights[name] = {
            "ids": normal(0.02, ids.max(initial=-1) + 1, 1 + embedding),
            "numbers": normal(0.02, numbers.shape[1], 1 + embedding),
            "first": normal(embedding**-0.5, ids.shape[1] + numbers.shape[1], embedding, width),
        }
    return weights


def encode(xp: Any, weights: Weights, fields: FieldGroup) -> Code:
    """All fields go through one matrix product, as small products cost far more than their size."""
    ids, numbers = fields
    count, scaled, first = ids.shape[-1], weights["numbers"], weights["first"]
    embedded = weights["ids"][ids]
    vectors = embedded[..., 1:]
    inputs = xp.concatenate([vectors.reshape(*ids.shape[:-1], -1), numbers], -1)
    layer = [
        first[:count].reshape(count * first.shape[1], first.shape[2]),
        (scaled[:, 1:, None] * first[count:]).sum(1),
    ]
    total = embedded.sum(-2) + numbers @ scaled
    squares = (vectors**2).sum((-2, -1)) + (numbers**2 * (scaled[:, 1:] ** 2).sum(-1)).sum(-1)
    vector = total[..., 1:]
    bias = total[..., 0] + 0.5 * ((vector**2).sum(-1) - squares)
    return Code(bias, vector, inputs @ xp.concatenate(layer))


def _joined(xp: Any, one: Code, other: Code) -> Code:
    crossed = xp.einsum("...k,...k->...", one.vector, other.vector)
    return Code(
        one.bias + other.bias + crossed, one.vector + other.vector, one.hidden + other.hidden
    )


def _by_shape(xp: Any, codes: Iterable[Code]) -> list[Code]:
    """Join the codes of each shape, which is cheaper before they broadcast. Smallest first."""
    alike: dict[tuple[int, ...], Code] = {}
    for code in codes:
        shape = code.bias.shape
        alike[shape] = _joined(xp, alike[shape], code) if shape in alike else code
    return sorted(alike.values(), key=lambda code: code.bias.size)


def forward(xp: Any, head: Weights, codes: Iterable[Code], product: Any = matmul) -> Array:
    """The logit of each row. Codes broadcast."""
    *smaller, last = _by_shape(xp, codes)
    logit, hidden = head["bias"][0], head.get("b0", 0)
    if smaller:
        rest = reduce(partial(_joined, xp), smaller)
        logit = logit + rest.bias + xp.einsum("...k,...k->...", rest.vector, last.vector)
        hidden = hidden + rest.hidden
    logit, hidden = logit + last.bias, hidden + last.hidden
    if "w0" not in head:
        return logit
    rows = hidden.shape[:-1]
    hidden = hidden.reshape(-1, hidden.shape[-1])
    for n in range(len(head) // 2):
        active, layer = xp.maximum(hidden + head[f"b{n}"] if n else hidden, 0), head[f"w{n}"]
        hidden = product(active, layer)
    return logit + hidden.reshape(rows)


def pick(code: Code, rows: Array) -> Code:
    return Code(code.bias[rows], code.vector[rows], code.hidden[rows])


@dataclass(frozen=True)
class Network:
    """A trained network, reduced to what answering needs."""

    head: Weights
    codes: dict[str, Code]

    @classmethod
    def of(cls, weights: dict[str, Weights], groups: dict[str, FieldGroup]) -> "Network":
        return cls(
            weights[HEAD], {name: encode(np, weights[name], groups[name]) for name in groups}
        )

    def logits(self, rows: dict[str, Ints]) -> Floats:
        """`rows` holds, for each side, entity numbers that broadcast together."""
        picked = (
            Code(bias.take(rows[name]), vector.take(rows[name], 0), hidden.take(rows[name], 0))
            for name, (bias, vector, hidden) in self.codes.items()
        )
        codes = _by_shape(np, picked)
        shape = np.broadcast(*(code.bias for code in codes))
        if shape.size <= STEP_ROWS:
            return forward(np, self.head, codes)
        (count, *_), step = shape.shape, max(STEP_ROWS * shape.shape[0] // shape.size, 1)
        spans = [code.bias.ndim == shape.ndim and len(code.bias) > 1 for code in codes]
        parts = (
            [
                pick(c, slice(at, at + step)) if own else c
                for c, own in zip(codes, spans, strict=True)
            ]
            for at in range(0, count, step)
        )
        return np.concatenate([forward(np, self.head, part) for part in parts])
