import re
from dataclasses import replace

import polars as pl
import pytest
from playwright.sync_api import expect

from hailmap.demo.city import CENTRE

MARKUP = "=1+1</script><img src=x onerror=alert(1)>"
CAB = f"#lat={CENTRE[0]}&lon={CENTRE[1]}&time=2024-05-28T12:30"


@pytest.fixture
def page(browser):
    """A phone at the centre. Any fault in the page, or request to another host, fails the test."""
    position = {"latitude": CENTRE[0], "longitude": CENTRE[1]}
    with browser.new_context(
        viewport={"width": 390, "height": 844}, geolocation=position, permissions=["geolocation"]
    ) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: (
                r.url.startswith(("http://127.0.0.1", "file:", "data:")) or faults.append(r.url)
            ),
        )
        yield page
        assert faults == []


@pytest.fixture(scope="module")
def marked_up(loaded_model, tmp_path_factory):
    model = loaded_model
    path = tmp_path_factory.mktemp("markup") / "model"
    replace(model, map_info=replace(model.map_info, names=[MARKUP] * len(model.areas))).save(path)
    return path


def test_a_click_ranks_areas_and_the_link_keeps_the_state(page, server):
    page.goto(str(server.base_url))
    expect(page.locator("#status")).to_contain_text("Click the map")
    page.locator("#map").click()
    expect(page.locator("#areas li")).to_have_count(5)
    page.get_by_text("Best earnings").click()
    expect(page.locator("#areas")).to_contain_text("takes")
    page.get_by_text("Trip value").click()
    page.locator("#hour").fill("3")
    listed = page.locator("#areas").inner_text()
    page.reload()
    expect(page.locator("#areas")).to_have_text(listed, use_inner_text=True)
    expect(page.locator("#clock")).to_have_text("03:00")
    expect(page.locator("#legend")).to_contain_text("A fare's value")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_page_shows_the_models_answer(page, server, model):
    page.goto(f"{server.base_url}/{CAB}")
    areas = model.recommend(*CENTRE, "2024-05-28T12:30").areas
    expect(page.locator("#areas .name")).to_have_text([area.name for area in areas])


def test_the_device_gives_the_position(page, server):
    page.goto(str(server.base_url))
    expect(page.locator("#status")).to_contain_text("Click the map")
    page.get_by_text("Locate me").click()
    expect(page.locator("#areas li")).to_have_count(5)
    assert "lat=-24.00000" in page.url


def test_markup_stays_text_behind_a_key(page, serving, marked_up):
    with serving(marked_up, HAILMAP_API_KEY="k" * 20) as server:
        page.goto(f"{server.base_url}/{CAB}")
        page.get_by_label("API key").fill("k" * 20)
        page.get_by_text("Open").click()
        expect(page.locator("#areas .name").first).to_have_text(MARKUP)
        page.locator(".leaflet-marker-icon").first.hover()
        expect(page.locator(".leaflet-tooltip").last).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0


def test_the_report_works_offline_and_names_no_driver(page, run, marked_up, tmp_path):
    assert run("report", marked_up, "--out", tmp_path / "report.html").returncode == 0
    assert "cab07" not in (tmp_path / "report.html").read_text()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#legend")).to_contain_text("Minutes to a fare")
    expect(page.locator("#panel")).to_contain_text("rows in =")
    expect(page.locator("#stands")).to_contain_text(MARKUP)
    assert (page.locator("#stands tr").count(), page.locator("img").count()) == (48, 0)


def test_a_formula_stays_text_in_csv(run, marked_up, tmp_path):
    (tmp_path / "q.csv").write_text("lat,lon,time\n-24,143.9,2024-05-28T09:00")
    run("recommend", marked_up, "--queries", "q.csv", "--out", "a.csv", cwd=tmp_path)
    assert set(pl.read_csv(tmp_path / "a.csv")["name"]) == {"'" + MARKUP}


def test_tiles_are_fetched_from_the_given_url_and_credited(page, serving, model_file):
    with serving(
        model_file, "--tiles", "/tiles/{z}/{x}/{y}.png", "--tiles-credit", MARKUP
    ) as server:
        with page.expect_response(re.compile(r"/tiles/\d+/\d+/\d+\.png$")):
            page.goto(str(server.base_url))
        expect(page.locator(".leaflet-control-attribution")).to_contain_text(MARKUP)
