from itertools import combinations

import jax
import numpy as np
import pytest

from hailmap.models.deepfm import training
from hailmap.models.deepfm.network import HEAD, Network, initial_weights, side


def random_network(layers, seed=0):
    rng = np.random.default_rng(seed)
    sides = {
        "driver": side(np.arange(50)),
        "slot": side(np.arange(6) % 3, np.arange(6) // 3),
        "place": side(np.arange(7), numbers=rng.normal(size=(7, 4))),
    }
    weights = jax.tree.map(
        lambda w: rng.normal(0, 0.4, w.shape).astype(np.float32),
        initial_weights(sides, 5, layers, rng),
    )
    return sides, weights, {name: rng.integers(len(s.ids), size=20) for name, s in sides.items()}


def textbook(weights, sides, row):
    """DeepFM as Guo et al. write it: every pair of fields, and a dense first layer."""
    fields = np.vstack(
        [
            part
            for name, (ids, numbers) in sides.items()
            for part in (
                weights[name]["ids"][ids[row[name]]],
                weights[name]["numbers"] * numbers[row[name], :, None],
            )
        ]
    )
    head, vectors = weights[HEAD], fields[:, 1:]
    logit = head["bias"][0] + fields[:, 0].sum() + sum(a @ b for a, b in combinations(vectors, 2))
    if "w0" not in head:
        return logit
    first = np.vstack([w for name in sides for w in weights[name]["first"]])
    hidden = np.maximum(vectors.ravel() @ first + head["b0"], 0)
    return logit + (np.maximum(hidden @ head["w0"] + head["b1"], 0) @ head["w1"])[0]


@pytest.mark.parametrize("layers", [(), (8, 4)], ids=["FM", "DeepFM"])
def test_the_factorised_network_equals_the_explicit_one(layers):
    sides, weights, rows = random_network(layers)
    expected = [textbook(weights, sides, {k: v[n] for k, v in rows.items()}) for n in range(20)]
    np.testing.assert_allclose(Network.of(weights, sides).logits(rows), expected, atol=1e-4)


@pytest.mark.parametrize("layers", [(), (8, 4)], ids=["FM", "DeepFM"])
def test_numpy_answers_equal_the_training_forward_pass(layers):
    sides, weights, rows = random_network(layers)
    trained = jax.jit(training.logits)(weights, sides, rows)
    np.testing.assert_allclose(Network.of(weights, sides).logits(rows), trained, atol=1e-4)


def test_a_table_is_scored_by_broadcasting():
    sides, weights, rows = random_network((8, 4))
    network = Network.of(weights, sides)
    table = network.logits(dict(zip(sides, np.ix_(range(50), range(6), range(7)), strict=True)))
    np.testing.assert_allclose(table[tuple(rows.values())], network.logits(rows), atol=1e-4)
