import jax
import numpy as np
import pytest

import hailmap
from hailmap.demo.generate import generate
from hailmap.models.scorer import Rows


@pytest.mark.parametrize("hidden", [16, 128])
def test_the_table_holds_the_scores_that_answers_use(hidden):
    options = {"method": "STC_DeepFM", "point_method": "Top-k", "hidden": hidden}
    model = hailmap.build(generate(cabs=4, days=2).trips, **options)
    table = hailmap.score_table(model, ["cab03", ""])
    rows = np.ix_([3, 0], range(48), np.flatnonzero(model.advisable))
    expected = np.log(model.demand.score(Rows(*rows, None, None)))
    np.testing.assert_allclose(table.logits, expected, atol=1e-4)
    assert len(table.areas) == model.summary()["areas"]
    with pytest.raises(hailmap.InputError, match="'nobody'"):
        hailmap.score_table(model, ["nobody"])


def test_a_model_that_knows_the_cabs_position_has_no_table(model):
    with pytest.raises(hailmap.InputError, match="--method STC_DeepFM"):
        hailmap.score_table(model)


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_missing_gpu_is_named_before_any_reading():
    with pytest.raises(hailmap.InputError, match="finds no GPU"):
        hailmap.build("no such file", device="gpu")
