"""Quality on real data, built to 26 May 2008 and judged from 27 May."""

from functools import partial

import numpy as np
import pytest

from hailmap.evaluation.holdout import Holdout
from hailmap.evaluation.paper.next_pickup import METRICS, true_ranks
from hailmap.evaluation.policies.baselines import ask, targets
from hailmap.evaluation.policies.judges import Judges
from hailmap.learning.build import fit, read_city
from hailmap.models.registry import SCORERS
from hailmap.progress import silent
from hailmap.settings import Settings


@pytest.fixture(scope="module")
def holdout(cabspotting):
    city = read_city(cabspotting, None, Settings(), silent)
    assert city.activity.tally.rows == 8_032_689
    return Holdout.of(city, "2008-05-27")


@pytest.fixture(scope="module")
def model(holdout):
    return fit(holdout.earlier, Settings())


def test_knowing_the_cabs_position_beats_the_paper_and_the_rivals(model, holdout):
    def hit_rate(scorer):
        return METRICS["hit@10"](true_ranks(scorer, holdout)).mean()

    paper, busiest, decay = (
        hit_rate(SCORERS[name].fit(holdout.earlier.task, Settings(), silent))
        for name in ("STC_DeepFM", "busiest", "busiest_decay")
    )
    assert paper >= busiest > 0.2
    assert hit_rate(model.demand) > max(1.7 * paper, decay)


def test_the_wait_is_a_quarter_shorter_and_as_promised(model, holdout):
    judges = Judges(holdout)
    lat, lon, promised = targets(model, partial(ask, model, "wait"), holdout.queries)
    expected = judges.expected_min(lat, lon).mean()
    assert expected < 0.75 * judges.real_min.mean()
    assert np.nanmean(promised) == pytest.approx(expected, rel=0.1)
