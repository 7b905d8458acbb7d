import inspect
import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import polars as pl
import pytest

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.evaluation.drift.check import Check
from hailmap.evaluation.report import Report, Section, Table
from hailmap.trial.analyse import TrialReport

MARKUP = '<b>"R&D"</b>'
ESCAPED = "&lt;b&gt;&quot;R&amp;D&quot;&lt;/b&gt;"
REFERENCE = (Path(__file__).parents[1] / "docs" / "library.md").read_text()


@pytest.fixture(scope="module")
def fixes():
    return generate(cabs=3, days=2).fixes


def test_every_public_name_is_listed_and_on_the_reference_page():
    assert dir(hailmap) == sorted(hailmap.__all__)
    assert set(hailmap.__all__) <= set(re.findall(r"`(\w+)[`(]", REFERENCE))


def test_the_reference_page_gives_real_parameters():
    for name, listed in re.findall(r"^\| `(\w+)\((.*?)\)`", REFERENCE, re.MULTILINE):
        call = getattr(hailmap, name, None) or getattr(hailmap.Model, name)
        given = set(re.findall(r"(?:^|, )(\w+)", listed))
        assert given <= inspect.signature(call).parameters.keys(), name


def test_a_model_shows_its_sizes(model):
    assert f"{model.summary()['areas']:,} areas" in model._repr_html_()


def test_advice_shows_its_areas_and_notes_as_text(model):
    area = replace(model.recommend(*CENTRE).areas[0], name=MARKUP)
    advice = hailmap.Advice([area, area], [MARKUP], 3)
    assert advice._repr_html_().count(ESCAPED) == 3
    assert repr(advice) == f"<hailmap advice: 2 areas, first {MARKUP!r}, 1 notes>"
    assert f"Note: {ESCAPED}" in replace(advice, areas=[])._repr_html_()


@pytest.mark.parametrize("kind", [Report, Check, TrialReport])
def test_a_report_shows_its_opening_and_holds_its_page(kind, tmp_path):
    table = Table(["method", "hit"], [(MARKUP, [("0.42", "")])])
    sections = [Section("First", headline=MARKUP), Section("Second", tables=[table])]
    report = kind("Title", pl.DataFrame({"value": [0.42]}), sections)
    Report.save(report, tmp_path)
    opening, page = re.match(r'(.*)srcdoc="(.*?)"', report._repr_html_(), re.DOTALL).groups()
    assert ESCAPED in opening
    assert unescape(page) == (tmp_path / "report.html").read_text()
    assert repr(report) == "<hailmap report 'Title': 1 results>"


def test_trips_and_inspections_show_their_counts(fixes):
    trips, found = hailmap.extract_trips(fixes), hailmap.inspect(fixes)
    for shown in (trips, found):
        assert f"{found.trips:,} trips" in repr(shown)
        assert f"{found.trips:,} trips and {found.searches:,} searches" in shown._repr_html_()
    named = replace(trips, trips=trips.trips.with_columns(driver=pl.lit(MARKUP)))
    assert named._repr_html_().count(ESCAPED) == 5
    assert ESCAPED in replace(found, days_off=MARKUP)._repr_html_()


def test_a_plan_hides_its_seed(fixes):
    plan = hailmap.plan_trial(fixes, start="2030-01-07", days=14, seed=987654321)
    assert repr(plan) == "<hailmap trial plan: drivers, 14 days from 2030-01-07>"
    assert "2030-01-07 to 2030-01-20" in plan._repr_html_()
    assert "987654321" not in plan._repr_html_()
