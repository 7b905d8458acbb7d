"""The pages that people read or print, in a real browser."""

import re
from dataclasses import replace
from io import BytesIO
from unicodedata import normalize

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader
from typer.testing import CliRunner

import hailmap
from hailmap.cli.app import app
from hailmap.evaluation.report import Report, Section, Table, data_sections
from hailmap.maps.sheet import pages

HEADINGS = ["Where to wait on workdays", "Where to wait on weekends and holidays"]
SPAN = "\\d\\d:00\N{EN DASH}\\d\\d:00"


def opened(new_page, path, width=1280):
    page = new_page(width)
    page.goto(path.as_uri())
    return page


def printed(page, paper):
    """The text of each printed page."""
    sheets = PdfReader(BytesIO(page.pdf(format=paper))).pages
    return [normalize("NFKC", sheet.extract_text()) for sheet in sheets]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.fixture(scope="module")
def crowded(loaded_model):
    """The fullest pages: no waits, long names and notes, and other advice in each hour."""
    model, info = loaded_model, loaded_model.map_info
    names = [f"{'上海虹桥火车站' * 9} <b>{n}" for n in range(len(info.point_names))]
    addresses = ["W" * 150] * len(names)
    shown = np.ones_like(info.shown)
    info = replace(info, point_names=names, point_addresses=addresses, shown=shown)
    pickups = np.random.default_rng(0).integers(10, 9000, model.counts.pickups.shape)
    days_off = "Saturday and Sunday, and the holidays of GB-SCT, as well as some other days"
    return replace(
        model,
        waits=None,
        inferred=True,
        map_info=info,
        counts=replace(model.counts, pickups=pickups),
        facts=model.facts | {"generated": True, "days_off": days_off},
    )


def test_the_sheet_prints_as_one_titled_page_for_each_kind_of_day(
    new_page, model, model_file, serious_violations, tmp_path
):
    path = tmp_path / "map.html"
    command = ["report", str(model_file), "--out", str(path), "--title", "Port <Town>"]
    assert CliRunner().invoke(app, command).exit_code == 0
    report = opened(new_page, path)
    assert serious_violations(report) == []
    texts = printed(report, "A4")
    assert [text.splitlines()[0] for text in texts] == HEADINGS
    for text, page in zip(texts, pages(model), strict=True):
        assert "Port <Town>" in text
        assert re.search(r"\d+ May 2024 to \d+ May 2024", text)
        assert re.findall(SPAN, text) == [row.span for rows in page.parts.values() for row in rows]
        for place in page.places:
            assert f"{place.lat:.5f}, {place.lon:.5f}" in text
            assert place.address[:10] in text


def test_the_fullest_sheet_fits_both_papers_and_a_phone(new_page, crowded, tmp_path):
    hailmap.write_report(crowded, tmp_path / "map.html", "A very long title " * 8)
    page = opened(new_page, tmp_path / "map.html", width=320)
    assert not overflows(page)
    assert "Kept as trips" in page.inner_text("#account")
    for paper in "A4", "Letter":
        texts = printed(page, paper)
        assert [len(re.findall(SPAN, text)) for text in texts] == [29, 29]
        assert all("Generated data" in text and "an hour" in text for text in texts)


def test_a_wide_table_of_results_is_reached_by_keyboard_and_printed_whole(
    new_page, model, serious_violations, tmp_path
):
    cells = [(f"1{n}.5", "10.25 to 19.75") for n in range(8)]
    table = Table(["", *"ABCDEFGH"], [("The name of a method", cells)])
    sections = [Section("Wide", tables=[table]), *data_sections(model.facts)]
    Report("Results", pl.DataFrame({"value": [1]}), sections).save(tmp_path)
    page = opened(new_page, tmp_path / "report.html", width=320)
    assert not overflows(page)
    assert serious_violations(page) == []
    text = "".join(printed(page, "A4"))
    assert "17.5" in text
    assert "The files held" in text


def test_trying_the_api_page_gives_advice_and_counts_as_no_cab(new_page, server):
    page = new_page(1280)
    page.goto(f"{server.base_url}/docs")
    for summary in "Where one vacant cab should go", "Where each of many cabs should go":
        route = page.locator(".opblock", has_text=summary)
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        with page.expect_response("**/v1/recommendations*") as sent:
            route.get_by_role("button", name="Execute").click()
        request = sent.value.request
        assert re.search(r"spread\W+false", request.post_data or request.url)
        assert '"wait_min"' in sent.value.text()
