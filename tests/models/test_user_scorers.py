import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import hailmap
from hailmap.cli.app import app
from hailmap.models.registry import SCORERS
from hailmap.models.user_scorers import import_scorers
from hailmap.service import server
from hailmap.service.reload import busiest_position

MODULE = """
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Path("imported").touch()


@dataclass(frozen=True)
class Flat:
    level: float

    @classmethod
    def fit(cls, task, settings, progress):
        return cls(7.0)

    def score(self, rows):
        return np.full(np.shape(rows.place), self.level)


class Other(Flat):
    pass
"""


@pytest.fixture
def forget(tmp_path, monkeypatch):
    """Install `own_scorer` with the entry point `flat`. Each call is like a new process."""
    (tmp_path / "own_scorer.py").write_text(MODULE)
    installed = tmp_path / "own_scorer-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: own-scorer\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[hailmap.scorers]\nflat = own_scorer:Flat\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    before = set(SCORERS)

    def forget():
        for name in SCORERS.keys() - before:
            del SCORERS[name]
        sys.modules.pop("own_scorer", None)
        (tmp_path / "imported").unlink(missing_ok=True)

    yield forget
    forget()


def save_with(model, demand, points=None):
    import_scorers([demand, points or demand])
    ranked = replace(model.points, scorer=SCORERS[points or demand](1.0))
    replace(model, demand=SCORERS[demand](7.0), points=ranked).save("own.hailmap")


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", ["own_scorer:Flat", "flat"])
def test_a_model_imports_nothing_until_its_scorer_is_named(model, forget, name):
    save_with(model, name)
    forget()
    lat, lon = busiest_position(model)
    ask = ("recommend", "own.hailmap", "--lat", lat, "--lon", lon, "--goal", "demand", "--json")
    with pytest.raises(hailmap.InputError, match=f"give --scorer {name}, or scorer='{name}'"):
        invoke(*ask)
    assert not Path("imported").exists()
    assert json.loads(invoke(*ask, "--scorer", name).stdout)["areas"]
    assert hailmap.load("own.hailmap").demand.level == 7


def test_the_refusal_lists_every_scorer_and_one_can_be_placed_by_hand(model, forget):
    import_scorers("mine=own_scorer:Other")
    save_with(model, "flat", "mine")
    forget()
    with pytest.raises(hailmap.InputError, match="--scorer flat,mine=module:Name,"):
        hailmap.load("own.hailmap", scorer="flat")
    loaded = hailmap.load("own.hailmap", scorer="flat,mine=own_scorer:Other")
    assert type(loaded.points.scorer).__name__ == "Other"


@pytest.mark.parametrize("name", ["own_scorer:Flat", "flat"])
@pytest.mark.parametrize(
    ("call", "key"), [("build", "method"), ("build", "point_method"), ("evaluate", "methods")]
)
def test_a_config_file_imports_nothing(forget, call, key, name):
    Path("hailmap.toml").write_text(f'{key} = "{name}"')
    with pytest.raises(hailmap.InputError, match="config file never imports"):
        getattr(hailmap, call)("absent.csv", config="hailmap.toml")
    assert not Path("imported").exists()

    with pytest.raises(hailmap.InputError, match=r"absent\.csv"):
        getattr(hailmap, call)("absent.csv", **{key: name})
    assert SCORERS[name].__name__ == "Flat"


def test_a_new_worker_imports_the_scorer(model, forget, monkeypatch):
    save_with(model, "flat")
    monkeypatch.setitem(os.environ, server.WORKER_VARIABLE, '["own.hailmap", "flat", {}]')
    forget()
    server.worker_app()  # It exits if it cannot load the model.
    assert Path("imported").exists()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("own_scorer:Path", "is no scorer"),
        ("own_scorer:Absent", "cannot be made"),
        ("own_scorer.py:", "give module:Name"),
        ("flatt", "Unknown method 'flatt'.*, flat. Name your own"),
        ("demand=own_scorer:Flat", "another name"),
    ],
)
def test_a_bad_name_is_refused(forget, name, said):
    with pytest.raises(hailmap.InputError, match=said):
        import_scorers(name)
