"""What a release stored must open in every later one. The files are of the generated demo city."""

import json
from pathlib import Path

import pytest

import hailmap

HERE = Path(__file__).parent
ASKED = json.loads((HERE / "v1-answers.json").read_text())


@pytest.mark.parametrize("asked", ASKED, ids=lambda asked: asked["query"]["goal"])
def test_a_version_1_model_gives_the_same_answers(asked):
    advice = hailmap.load(HERE / "v1.hailmap").recommend(**asked["query"]).to_dict()
    assert advice["notes"] == asked["notes"]
    for area, stored in zip(advice["areas"], asked["areas"], strict=True):
        assert area["points"] == stored["points"]
        figures = {name: value for name, value in stored.items() if name != "points"}
        assert {name: area[name] for name in figures} == pytest.approx(figures, abs=0.011)


def test_a_version_1_model_is_reported(tmp_path):
    hailmap.write_report(hailmap.load(HERE / "v1.hailmap"), tmp_path / "report.html")
    assert "Grand Square" in (tmp_path / "report.html").read_text()


def test_version_1_days_build_a_model():
    facts = hailmap.build(HERE / "v1-days", method="busiest", point_method="Top-k").facts
    assert (facts["rows"], facts["trips"], facts["searches"]) == (1070, 28, 27)
