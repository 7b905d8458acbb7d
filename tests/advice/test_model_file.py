from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import hailmap
from hailmap.advice.model_file import save_load
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.models.registry import SCORERS


@pytest.fixture(scope="module")
def rebuilt(generated, model_file):
    streets = model_file.with_name("generated-streets.geojson")
    return hailmap.build(generated.fixes.reverse(), generated.pois, streets=str(streets))


def test_answers_survive_save_and_load(rebuilt, model_file):
    query = (*CENTRE, "2024-05-28T09:00", "cab07")
    assert hailmap.load(model_file).recommend(*query) == rebuilt.recommend(*query)


def test_the_same_seed_gives_the_same_file(rebuilt, model_file, tmp_path):
    rebuilt.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model_file.read_bytes()


def test_any_damage_is_refused(model_file, tmp_path):
    whole, rng, path = model_file.read_bytes(), np.random.default_rng(0), tmp_path / "damaged"
    header = 8 + int.from_bytes(whole[:8], "little")
    damaged = [b"", b"not a model", whole[:100], whole[:-1], whole + b"\0"]
    for at in [*rng.integers(header, size=150), *rng.integers(len(whole), size=20)]:
        damaged.append(whole[:at] + bytes([whole[at] ^ 1 << rng.integers(8)]) + whole[at + 1 :])
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(hailmap.InputError, match="damaged"):
            hailmap.load(path)


def test_a_newer_file_asks_for_an_upgrade(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(save_load, "VERSION", save_load.VERSION + 1)
        model.save(tmp_path / "newer")
    with pytest.raises(hailmap.InputError, match="Upgrade hailmap"):
        hailmap.load(tmp_path / "newer")


def test_the_id_follows_the_content(model, rebuilt):
    assert model.id == rebuilt.id
    assert save_load.identified(replace(model, advisable=~model.advisable)).id != model.id


def test_a_scorer_and_its_fields_can_be_renamed(model, tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class Before:
        weight: float

    @dataclass(frozen=True)
    class After:
        strength: float = field(metadata={"tag": "weight"})

    monkeypatch.setitem(SCORERS, "mine", Before)
    replace(model, demand=Before(2.5)).save(tmp_path / "model")
    monkeypatch.setitem(SCORERS, "mine", After)
    assert hailmap.load(tmp_path / "model").demand == After(2.5)
    monkeypatch.delitem(SCORERS, "mine")
    with pytest.raises(hailmap.InputError, match="scorer mine is not registered"):
        hailmap.load(tmp_path / "model")


def test_hexagons_survive_save_and_load(tmp_path):
    fixes = generate(cabs=10, days=2).fixes
    model = hailmap.build(fixes, h3=8, method="busiest", point_method="Top-k")
    model.save(tmp_path / "model")
    query = (*CENTRE, "2024-05-28T09:00")
    advice = hailmap.load(tmp_path / "model").recommend(*query)
    assert advice == model.recommend(*query)
    assert all(area.area.startswith("88") for area in advice.areas)
