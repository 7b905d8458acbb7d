"""The paper's driver x slot x area table, scored in compiled blocks that stay in the cache."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

from hailmap.arrays import Floats, Ints
from hailmap.geo.slots import SLOTS
from hailmap.models.deepfm.devices import device_named
from hailmap.models.deepfm.network import Array, Network, forward, pick

BLOCK_FLOATS = {"cpu": 1_500_000, "gpu": 500_000_000}
"""Rows x the first layer's width."""
CALL_ROWS = 20_000_000
WIDE = 64
"""Layers of this width are multiplied in bfloat16 where the hardware has it, at twice the speed."""


def _halved(inputs: Array, layer: Array) -> Array:
    if min(layer.shape) < WIDE:
        return inputs @ layer
    halves = inputs.astype(jnp.bfloat16), layer.astype(jnp.bfloat16)
    return jnp.matmul(*halves, preferred_element_type=jnp.float32)


@partial(jax.jit, static_argnums=0)
def _blocks(product: Any, head: Any, codes: Any, pairs: Array) -> Array:
    def block(pair: Array) -> Array:
        rows = {"driver": pair[:, None] // SLOTS, "slot": pair[:, None] % SLOTS, "place": None}
        picked = [pick(codes[name], row) for name, row in rows.items() if name in codes]
        return forward(jnp, head, picked, product)

    return jax.lax.map(block, pairs)


def table_logits(network: Network, drivers: Ints, places: Ints, device: str) -> Floats:
    """Drivers x slots x places."""
    codes = network.codes | {"place": pick(network.codes["place"], places)}
    head, codes = jax.device_put((network.head, codes), device_named(device))
    pairs = (drivers[:, None] * SLOTS + np.arange(SLOTS)).astype(np.int32).ravel()
    width = len(places) * sum(x.shape[1] for x in codes["place"][1:])
    block = int(np.clip(BLOCK_FLOATS[device] // width, 1, len(pairs)))
    calls = -(-len(pairs) * len(places) // CALL_ROWS)
    size = -(-len(pairs) // (calls * block)) * block
    product = _halved if device == "gpu" or __cpu_features__.get("AVX512BF16") else jnp.matmul
    table = np.empty((len(pairs), len(places)), np.float32)
    for first in range(0, len(pairs), size):
        # The last call is padded to the same shape, so that it needs no compilation of its own.
        rows = np.resize(pairs[first:], size).reshape(-1, block)
        found = np.asarray(_blocks(product, head, codes, rows)).reshape(size, -1)
        table[first : first + size] = found[: len(pairs) - first]
    return table.reshape(len(drivers), SLOTS, len(places))
