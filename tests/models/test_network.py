import tracemalloc
from itertools import combinations

import jax
import numpy as np
import pytest

from hailmap.models.deepfm import training
from hailmap.models.deepfm.network import HEAD, Network, field_group, initial_weights


def random_network(layers, seed=0):
    rng = np.random.default_rng(seed)
    groups = {
        "driver": field_group(np.arange(50)),
        "slot": field_group(np.arange(6) % 3, np.arange(6) // 3),
        "place": field_group(np.arange(7), numbers=rng.normal(size=(7, 4))),
    }
    weights = jax.tree.map(
        lambda w: rng.normal(0, 0.4, w.shape).astype(np.float32),
        initial_weights(groups, 5, layers, rng),
    )
    return groups, weights, {name: rng.integers(len(s.ids), size=20) for name, s in groups.items()}


def textbook(weights, groups, row):
    """DeepFM as Guo et al. write it: every pair of fields, and a dense first layer."""
    fields = np.vstack(
        [
            part
            for name, (ids, numbers) in groups.items()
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
    first = np.vstack([w for name in groups for w in weights[name]["first"]])
    hidden = np.maximum(vectors.ravel() @ first + head["b0"], 0)
    return logit + (np.maximum(hidden @ head["w0"] + head["b1"], 0) @ head["w1"])[0]


@pytest.mark.parametrize("layers", [(), (8, 4)], ids=["FM", "DeepFM"])
def test_the_factorised_network_equals_the_explicit_one(layers):
    groups, weights, rows = random_network(layers)
    expected = [textbook(weights, groups, {k: v[n] for k, v in rows.items()}) for n in range(20)]
    np.testing.assert_allclose(Network.of(weights, groups).logits(rows), expected, atol=1e-4)


@pytest.mark.parametrize("layers", [(), (8, 4)], ids=["FM", "DeepFM"])
def test_numpy_answers_equal_the_training_forward_pass(layers):
    groups, weights, rows = random_network(layers)
    trained = jax.jit(training.logits)(weights, groups, rows)
    np.testing.assert_allclose(Network.of(weights, groups).logits(rows), trained, atol=1e-4)


def test_a_table_is_scored_by_broadcasting():
    groups, weights, rows = random_network((8, 4))
    network = Network.of(weights, groups)
    table = network.logits(dict(zip(groups, np.ix_(range(50), range(6), range(7)), strict=True)))
    np.testing.assert_allclose(table[tuple(rows.values())], network.logits(rows), atol=1e-4)


def test_many_rows_are_scored_in_blocks_that_need_little_memory():
    groups, weights, _ = random_network((8, 4))
    network, rng = Network.of(weights, groups), np.random.default_rng(0)
    table = network.logits(dict(zip(groups, np.ix_(range(50), range(6), range(7)), strict=True)))
    rows = {
        "driver": rng.integers(50, size=(10_000, 1)),
        "slot": np.full((1, 1), 3),
        "place": rng.integers(7, size=(10_000, 20)),
    }
    tracemalloc.start()
    logits = network.logits(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(logits, table[tuple(rows.values())], atol=1e-4)
    assert peak < 4 * logits.nbytes
