"""What 0.2.0 stored must open in every later release. Never regenerate these files.

All are of the generated demo city:

- `default`: the default scorers, with POIs, streets, names, a stand, a no-pick-up zone and rain.
- `h3`: hexagons, a tariff, and `busiest_online` for both areas and points.
- `zones`: nine polygons, and the paper's network.
- `no-searches`: trips with fares and without drivers, so no waits and no points.

A planner may improve, so its minutes are not pinned.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pydantic import BaseModel

import hailmap
from hailmap.advice.model_file import container
from hailmap.advice.model_file.manifest import Entry, Manifest
from hailmap.advice.model_file.migrations import migrated
from hailmap.advice.model_file.scorers import SCORER_PARTS, _fields_by_tag
from hailmap.features.prepared_days import read_prepared
from hailmap.models.registry import BUILT_IN, SCORERS
from hailmap.settings import Settings

HERE = Path(__file__).parent
MODELS = HERE / "v2-models"
ANSWERS = json.loads((MODELS / "answers.json").read_text())


def nodes(tree):
    """Every entry and dict in a manifest."""
    if isinstance(tree, BaseModel | dict):
        yield tree
        for value in dict(tree).values():
            yield from nodes(value)


def stored_nodes(pattern):
    manifests = (migrated(container.read(path)) for path in HERE.glob(pattern))
    return [node for manifest in manifests for node in nodes(Manifest.model_validate(manifest))]


def is_filled(value):
    if isinstance(value, np.ndarray):
        return value.size > 0
    return any(value) if isinstance(value, list) else value is not None


def assert_holds(tree, stored):
    """A later release may add entries, but must keep each stored one."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(tree[key], value)
    else:
        np.testing.assert_equal(tree, stored)


def test_every_field_of_the_manifest_is_in_a_stored_model():
    entries = [node for node in stored_nodes("v2-models/*.hailmap") if isinstance(node, Entry)]
    filled = {(type(one), name) for one in entries for name, value in one if is_filled(value)}
    declared = {(kind, name) for kind in Entry.__subclasses__() for name in kind.model_fields}
    assert declared - filled == set()


def test_every_field_of_every_scorer_and_part_is_in_a_stored_model():
    """A scorer whose fields have not changed since format 1 is kept in that format alone."""
    kinds = {tag: SCORERS[tag] for tag in BUILT_IN} | SCORER_PARTS
    trees = [n for n in stored_nodes("**/*.hailmap") if isinstance(n, dict) and "tag" in n]
    stored = {(kinds[tree["tag"]], frozenset(tree["items"])) for tree in trees}
    assert {(kind, frozenset(_fields_by_tag(kind))) for kind in kinds.values()} - stored == set()


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_opens_whole(name, tmp_path):
    path, again = MODELS / f"{name}.hailmap", tmp_path / "again.hailmap"
    model = hailmap.load(path)
    assert (model.id, model.facts["hailmap"]) == (ANSWERS[name]["id"], "0.2.0")
    model.save(again)
    assert_holds(migrated(container.read(again)), migrated(container.read(path)))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_ranks_demand_and_points_as_it_did(name):
    for asked in ANSWERS[name]["asked"]:
        model = hailmap.load(MODELS / f"{name}.hailmap")
        if "context" in asked:
            model = model.with_context(pl.DataFrame(asked["context"]))
            factor = model.demand_factor(model.clock.parse(asked["query"]["time"]))
            assert factor.mean() == pytest.approx(asked["factor"], abs=1e-4)
        if "fixes" in asked:
            model.observe(asked["fixes"])
        areas = model.recommend(**asked["query"], goal="demand", top=4).areas
        for area, (key, score, pickups, points) in zip(areas, asked["areas"], strict=True):
            assert (area.area, area.pickups) == (key, pickups)
            assert area.score == pytest.approx(score, abs=2e-6)
            assert [[point.lat, point.lon] for point in area.points] == points
        if "names" in asked:
            assert [area.name for area in areas] == asked["names"]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_advises_and_is_reported(name, tmp_path):
    model = hailmap.load(MODELS / f"{name}.hailmap")
    first = model.recommend(**ANSWERS[name]["asked"][0]["query"]).areas[0]
    assert first.wait_min is None if name == "no-searches" else 1 < first.wait_min < 30
    hailmap.write_report(model, tmp_path / "report.html")
    assert first.area in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("name", "options"), [("flag", {}), ("orders", {"h3": 9})])
def test_prepared_days_are_continued_and_build_a_model(name, options, tmp_path):
    """Two additions end within a trip. The next rows finish it, and bring one cab's late hour.

    The release found `all-trips` in one reading of all rows.
    """
    stored = HERE / "v2-days" / name
    folder = shutil.copytree(stored / "days", tmp_path / "days")
    hailmap.prepare(stored / "next.parquet", folder, **options)
    expected = pl.read_parquet(stored / "all-trips.parquet")
    trips = read_prepared(folder, Settings(**options)).trips
    assert_frame_equal(trips.select(expected.columns), expected, check_dtypes=False)
    model = hailmap.build(folder, method="busiest", point_method="Top-k", min_cabs=1, **options)
    assert model.facts["trips"] == expected.height
