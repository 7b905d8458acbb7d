"""The paper's driver x slot x area table, scored in compiled blocks that stay in the cache."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.geo.slots import SLOTS
from hailmap.models.deepfm.devices import device_named
from hailmap.models.deepfm.network import Array, Code, Network, Weights, forward, pick

BLOCK_FLOATS = {"cpu": 1_500_000, "gpu": 500_000_000}
"""The size of a block: its rows x the width of a code."""
CALL_ROWS = 20_000_000
"""About the most that one compiled call returns."""


@jax.jit
def _score_blocks(head: Weights, codes: dict[str, Code], pairs: Array) -> Array:
    """Blocks x pairs x places, for blocks x pairs of `driver * SLOTS + slot`."""

    def block(pair: Array) -> Array:
        rows = {"driver": pair[:, None] // SLOTS, "slot": pair[:, None] % SLOTS, "place": None}
        picked = [pick(codes[name], row) for name, row in rows.items() if name in codes]
        return forward(jnp, head, picked)

    return jax.lax.map(block, pairs)


def table_logits(network: Network, drivers: Ints, places: Ints, device: str) -> Floats:
    """The logits of drivers x slots x places."""
    place = pick(network.codes["place"], places)
    head, codes = jax.device_put(
        (network.head, network.codes | {"place": place}), device_named(device)
    )
    pairs = (drivers[:, None] * SLOTS + np.arange(SLOTS)).astype(np.int32).ravel()
    floats_a_pair = place.vector.size + place.hidden.size
    block_pairs = int(np.clip(BLOCK_FLOATS[device] // floats_a_pair, 1, len(pairs)))
    calls = math.ceil(len(pairs) * len(places) / CALL_ROWS)
    call_pairs = math.ceil(len(pairs) / (calls * block_pairs)) * block_pairs
    table = np.empty((len(pairs), len(places)), np.float32)
    for first in range(0, len(pairs), call_pairs):
        # The last call is padded to the same shape, so that it needs no compilation of its own.
        blocks = np.resize(pairs[first:], call_pairs).reshape(-1, block_pairs)
        logits = np.asarray(_score_blocks(head, codes, blocks)).reshape(call_pairs, -1)
        table[first : first + call_pairs] = logits[: len(pairs) - first]
    return table.reshape(len(drivers), SLOTS, len(places))
