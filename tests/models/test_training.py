import subprocess
import sys

import jax
import numpy as np
import pytest

from hailmap.models.deepfm import adam
from hailmap.models.deepfm.devices import COMPILER_OPTIONS, compiled, device_named
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.network import Network, field_group, initial_weights
from hailmap.models.deepfm.training import TrainingOptions, epochs

GROUPS = {"place": field_group(np.arange(4), numbers=np.eye(4)[:, :2])}

WITH_ANOTHER_BACKEND = """
import sys
from jax.extend.backend import register_backend_factory
from hailmap.cli.app import main

register_backend_factory("other", lambda: print("another backend started"))
sys.argv = ["hailmap", "build", "missing.csv", "--out", "model.hailmap", "--device", "cpu"]
main()
"""


def test_weights_come_back_from_their_vector():
    weights = initial_weights(GROUPS, 3, (4, 2), np.random.default_rng(0))
    layout, vector = adam.Layout.of(weights), adam.start(weights).weights
    np.testing.assert_equal(layout.weights(vector), weights)
    np.testing.assert_equal(vector[layout.is_id()], weights["place"]["ids"].ravel())


def test_adam_takes_the_steps_worked_by_hand():
    first = adam.step(adam.start({"head": {"w": np.ones(2, "f4")}}), np.array([2, -3]), 0.1, 0.5)
    np.testing.assert_allclose(first.weights, [0.9, 1.1], rtol=1e-4)
    second = adam.step(first, np.array([2, 0]), 0.1, 0.5)
    np.testing.assert_allclose(second.weights, [0.8, 1.167], rtol=1e-4)
    np.testing.assert_allclose(second.average, [0.875, 1.1085], rtol=1e-4)


def test_training_finds_planted_values_and_draws_only_what_it_uses():
    planted, drawn = np.array([-1, 0, 0.5, 1]), []

    def draw(chosen, _):
        drawn.extend(chosen)
        place = chosen[:, None] % 4
        return Examples({"place": place}, np.zeros(place.shape), planted[place])

    options = TrainingOptions("squared", 2, (), 1, 0, "cpu", id_penalty=0)
    states = epochs(TrainingSet(GROUPS, 4096, draw), options, batch=16)
    next(states)
    network = Network.of(next(states).average, GROUPS)
    np.testing.assert_allclose(network.logits({"place": np.arange(4)}), planted, atol=0.05)
    assert len(drawn) == 2 * 4096


@pytest.mark.parametrize("device", COMPILER_OPTIONS)
def test_xla_knows_the_options_of_each_device(device):
    assert compiled(lambda x: 2 * x, device)(3) == 6


def test_the_command_line_starts_no_backend_but_the_cpu(tmp_path):
    command = [sys.executable, "-c", WITH_ANOTHER_BACKEND]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert "missing.csv" in done.stderr
    assert "another backend" not in done.stdout


def test_the_library_leaves_the_backends_to_its_host(monkeypatch):
    monkeypatch.setattr("hailmap.models.deepfm.devices.OWN_PROCESS.is_set", lambda: False)
    changed = []
    monkeypatch.setattr(jax.config, "update", lambda *setting: changed.append(setting))
    assert device_named("cpu").platform == "cpu"
    assert changed == []
