from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from hailmap.demo.city import CENTRE


@pytest.mark.parametrize(("days", "is_old"), [(-400, False), (89, False), (91, True)])
def test_an_answer_says_when_the_model_is_old(model, days, is_old):
    time = datetime.fromisoformat(model.facts["last_pickup"]) + timedelta(days)
    advice = replace(model, facts={}).recommend(*CENTRE, time)
    assert advice.areas
    assert any(note.startswith("Old model") for note in advice.notes) == is_old
