"""What a release stored must open in every later one. The files are of the generated demo city."""

import json
from pathlib import Path

import pytest

import hailmap

HERE = Path(__file__).parent
ASKED = json.loads((HERE / "v1-answers.json").read_text())
RANKINGS = json.loads((HERE / "v1-models" / "answers.json").read_text())


@pytest.fixture(params=["as stored", "saved again"])
def opened(request, tmp_path):
    def opened(path):
        if request.param == "saved again":
            hailmap.load(path).save(path := tmp_path / "again.hailmap")
        return hailmap.load(path)

    return opened


@pytest.mark.parametrize("name", RANKINGS)
def test_every_kind_of_format_1_model_ranks_demand_as_it_did(opened, name):
    model = opened(HERE / "v1-models" / f"{name}.hailmap")
    for asked in RANKINGS[name]:
        areas = model.recommend(**asked["query"], goal="demand", top=4).areas
        scores = [score for _, score, *_ in asked["areas"]]
        assert [area.score for area in areas] == pytest.approx(scores, abs=2e-6)
        for area, (name, score, pickups, points) in zip(areas, asked["areas"], strict=True):
            # The order of tied areas follows the processor's sort. The last may tie with the next.
            if scores.count(score) == 1 and score > scores[-1]:
                assert (area.area, area.pickups) == (name, pickups)
                assert [[point.lat, point.lon] for point in area.points] == points


@pytest.mark.parametrize("name", RANKINGS)
def test_every_kind_of_format_1_model_advises_and_is_reported(name, tmp_path):
    model = hailmap.load(HERE / "v1-models" / f"{name}.hailmap")
    first = model.recommend(**RANKINGS[name][0]["query"]).areas[0]
    assert first.wait_min is None if name == "no-searches" else 1 < first.wait_min < 30
    hailmap.write_report(model, tmp_path / "report.html")
    assert first.name in (tmp_path / "report.html").read_text()


def test_the_default_format_1_model_ranks_demand_as_it_did(opened):
    (asked,) = (one for one in ASKED if one["query"]["goal"] == "demand")
    advice = opened(HERE / "v1.hailmap").recommend(**asked["query"]).to_dict()
    assert advice["notes"] == asked["notes"]
    for area, stored in zip(advice["areas"], asked["areas"], strict=True):
        for name in ("area", "name", "lat", "lon", "points", "pickups"):
            assert area[name] == stored[name]
        assert area["score"] == pytest.approx(stored["score"], abs=2e-6)


def test_a_migrated_model_keeps_its_id_and_gains_counts(opened):
    model = opened(HERE / "v1.hailmap")
    assert model.id == hailmap.load(HERE / "v1.hailmap").id
    assert model.counts.pickups.sum() == model.facts["trips"]
    assert 3 < model.counts.vacant_min.sum() / model.facts["searches"] < 30


def test_version_1_days_build_a_model():
    facts = hailmap.build(HERE / "v1-days", method="busiest", point_method="Top-k").facts
    assert (facts["rows"], facts["trips"], facts["searches"]) == (1070, 28, 27)
