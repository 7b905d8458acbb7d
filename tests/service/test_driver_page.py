from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from hailmap.advice.map_info import StreetLine
from hailmap.demo.city import CENTRE
from hailmap.maps.nearby_streets import NearbyStreets

ADVICE = "**/v1/recommendations?*"
KEY = "k" * 20
MARKUP = "</script><img src=x onerror=alert(1)>"
NOON = "2024-05-28T12:30"
LINK = f"#lat={CENTRE[0]}&lon={CENTRE[1]}&time={NOON}"
COUNT_QUERIES = """
    window.queries = [];
    const send = window.fetch;
    window.fetch = (url, options) => {
        if (url.includes("recommendations")) queries.push(url);
        return send(url, options);
    };
"""


def north_of_centre(metres):
    return {"latitude": CENTRE[0] + metres / 111_195, "longitude": CENTRE[1]}


def queries(page):
    return page.evaluate("queries")


def set_hidden(page, hidden):
    page.evaluate(
        """hidden => {
            Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def hold_next_query(page):
    """Leave one query unanswered. The list that is returned then holds its route."""
    held = []
    page.route(ADVICE, lambda route: held.append(route), times=1)
    return held


def renew(page):
    """Let the longest `ask_again_min` go by."""
    page.clock.fast_forward("05:01")


def expect_advice(page):
    expect(page.get_by_role("link", name="Navigate")).to_be_visible()


def expect_only(page, title):
    expect(page.get_by_role("heading")).to_have_text(title)
    expect(page.locator("#navigate")).to_be_hidden()
    expect(page.locator("#map")).to_be_hidden()


@pytest.fixture(scope="module")
def server(serving, model_file):
    """Not the common server, since these pages count as cabs."""
    with serving(model_file) as client:
        yield client


@pytest.fixture
def phone(new_page, server):
    """Open the page on a phone at the centre, whose clock the test moves."""

    def phone(link="", driver="cab07", at=server, permissions=("geolocation",), **options):
        page = new_page(geolocation=north_of_centre(0), permissions=permissions, **options)
        page.clock.install()
        page.add_init_script(COUNT_QUERIES)
        if driver:
            page.add_init_script(f"localStorage.setItem('hailmap.driver', '{driver}')")
        page.goto(f"{at.base_url}/driver{link}")
        return page

    return phone


def test_a_driver_signs_in_by_keyboard_is_remembered_and_counts_as_a_cab(
    phone, server, serious_violations
):
    page = phone(driver=None)
    expect_only(page, "Who is driving?")
    assert (queries(page), serious_violations(page)) == ([], [])
    page.keyboard.type("cab11\n")
    expect_advice(page)
    page.reload()
    expect_advice(page)
    assert queries(page) == ["v1/recommendations?lat=-24&lon=143.9&driver=cab11&top=1"]
    cabs = {cab["driver"]: cab for cab in server.get("/v1/fleet").json()["cabs"]}
    assert cabs["cab11"]["target"]
    page.get_by_role("button", name="Driver cab11").click()
    page.get_by_label("Driver or cab ID").fill("cab12")
    page.keyboard.press("Enter")
    expect_advice(page)
    assert "driver=cab12" in queries(page)[-1]


def test_a_link_announces_the_models_first_place_and_counts_as_no_cab(phone, model):
    page = phone(LINK, driver=None, permissions=[])
    (area,) = model.recommend(*CENTRE, NOON, top=1, spread=False).areas
    expect(page.locator("[aria-live] h1")).to_have_text(area.name)
    expect(page.locator("#caption")).to_contain_text("Position from the link")
    assert "spread=false" in queries(page)[0]
    page.evaluate("location.hash = 'lat=10&lon=10'")
    expect_only(page, "No place to suggest")
    expect(page.locator("#message")).to_contain_text("outside the city")
    page.go_back()
    expect(page.locator("h1")).to_have_text(area.name)
    fetched = page.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert not any("v1/map" in url for url in fetched)


@pytest.mark.parametrize(
    ("agent", "link"),
    [
        ("Linux; Android 14", "geo:{place}?q={place}"),
        ("iPhone; CPU iPhone OS 17_0", "https://maps.apple.com/?daddr={place}&dirflg=d"),
    ],
)
def test_the_button_gives_the_phones_navigation_only_the_point(phone, model, agent, link):
    page = phone(LINK, user_agent=f"Mozilla/5.0 ({agent})")
    point = model.recommend(*CENTRE, NOON, "cab07", top=1, spread=False).areas[0].points[0]
    place = f"{point.lat:.6f},{point.lon:.6f}"
    expect(page.locator("#navigate")).to_have_attribute("href", link.format(place=place))


def test_the_figures_need_no_manual(phone):
    page = phone(driver=None)
    said = {
        "waitWords({wait_min: 6.3, drive_min: 7})": "Expect a fare on the way, in about 6 min",
        "waitWords({wait_min: 9, drive_min: 7})": "Expect a fare in about 9 min, drive included",
        "waitWords({wait_min: 0.2, drive_min: 0})": "Expect a fare in about 1 min",
        "waitWords({wait_min: null, drive_min: null})": None,
        "driveWords({drive_min: 0})": "Stay here",
        "rangeWords({wait_high_min: 14.2})": "9 cabs in 10 have one within 14 min",
        "scoreWords({score: 29.7}, 'earnings', 'occupied minutes')": (
            "About 30 min with a passenger in the next hour"
        ),
        "scoreWords({score: 29.7}, 'earnings', 'tariff')": "About 30 in fares in the next hour",
    }
    assert {call: page.evaluate(call) for call in said} == said


def test_advice_is_renewed_when_due_and_when_the_cab_has_moved_on(phone):
    page = phone()
    expect_advice(page)
    page.clock.fast_forward("01:00")
    page.context.set_geolocation(north_of_centre(100))
    page.wait_for_function("() => store.get().position.lat > -24")
    assert len(queries(page)) == 1
    with page.expect_request(ADVICE) as moved:
        page.context.set_geolocation(north_of_centre(1000))
    assert "lat=-23.991" in moved.value.url
    page.wait_for_function("() => store.get().advice.from.lat > -23.995")
    renew(page)
    assert len(queries(page)) == 3


def test_nothing_is_asked_while_hidden_or_with_a_fare(phone):
    page = phone()
    expect_advice(page)
    set_hidden(page, True)
    renew(page)
    assert len(queries(page)) == 1
    with page.expect_response(ADVICE):
        set_hidden(page, False)
    page.get_by_role("button", name="I have a fare").click()
    expect_only(page, "You have a fare")
    page.reload()
    renew(page)
    assert queries(page) == []
    page.get_by_role("button", name="I am vacant again").click()
    expect_advice(page)


def test_a_hanging_server_clears_the_advice_and_is_tried_again(phone):
    page = phone()
    expect_advice(page)
    held = hold_next_query(page)
    with page.expect_request(ADVICE):
        renew(page)
    page.clock.fast_forward(8000)
    expect_only(page, "No answer")
    held[0].abort()
    page.clock.fast_forward(2000)
    expect_advice(page)


def test_retries_back_off_and_a_late_failure_covers_no_advice(phone):
    page = phone(driver=None)
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))
    page.route(ADVICE, lambda route: route.abort())
    page.keyboard.type("cab07\n")
    expect_only(page, "No connection")
    with page.expect_event("requestfailed"):
        page.clock.run_for(2000)
    page.clock.run_for(3000)
    assert len(queries(page)) == 2

    page.unroute(ADVICE)
    held = hold_next_query(page)
    with page.expect_request(ADVICE):
        page.get_by_role("button", name="Try again").click()
    page.evaluate(f"location.hash = '{LINK}'")
    expect_advice(page)
    held[0].abort()
    page.clock.run_for(9000)
    expect_advice(page)


def test_a_second_key_is_taken_markup_stays_text_and_a_stop_clears_the_advice(
    phone, serving, loaded_model, tmp_path, serious_violations
):
    info = loaded_model.map_info
    marked_up = replace(
        info,
        point_names=[MARKUP] * len(info.point_names),
        point_addresses=["High St & Mill Rd"] * len(info.point_names),
    )
    replace(loaded_model, map_info=marked_up).save(tmp_path / "model")
    with serving(tmp_path / "model", HAILMAP_API_KEY=KEY) as server:
        page = phone(LINK, at=server)
        expect_only(page, "Key needed")
        page.keyboard.type("钥匙\n")
        expect_only(page, "Wrong key")
        assert serious_violations(page) == []
        page.keyboard.type(f"{KEY}\n")
        expect_advice(page)
        page.reload()
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("#address")).to_have_text("High St & Mill Rd")
    renew(page)
    expect_only(page, "No connection")


def test_advice_outlasts_a_lost_position_only_until_it_is_due(phone):
    page = phone()
    expect_advice(page)
    page.context.set_geolocation(None)
    expect_advice(page)
    renew(page)
    expect_only(page, "No position")
    page.context.set_geolocation(north_of_centre(0))
    expect_advice(page)


def test_a_denied_position_has_its_own_message(phone):
    expect_only(phone(permissions=[]), "Location is blocked")


def test_plain_http_is_named_as_the_cause(browser, server):
    with browser.new_context() as context:
        context.route("**", lambda route: route.fulfill(body=html, content_type="text/html"))
        html = server.get("/driver").text
        page = context.new_page()
        page.goto("http://fleet.test/driver")
        page.keyboard.type("cab07\n")
        expect_only(page, "Location needs https")


def test_an_answer_with_only_a_note_is_no_fault(phone):
    page = phone(driver=None)
    answer = {"areas": [], "notes": ["Drive as you usually do."], "ask_again_min": 5}
    page.route(ADVICE, lambda route: route.fulfill(json=answer))
    page.keyboard.type("cab07\n")
    expect(page.locator("#message")).to_have_text("Drive as you usually do.")
    expect(page.locator(".fault")).to_have_count(0)
    expect(page.get_by_text("Try again")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_is_in_sight_however_the_phone_is_held(phone, scheme, serious_violations):
    page = phone(LINK.replace(NOON, "2030-05-28T04:30"), color_scheme=scheme)
    expect(page.locator("#notes")).to_contain_text("Old model")
    expect(page.locator("#map .street")).to_be_visible()
    for width, height in [(390, 844), (750, 340), (360, 640)]:
        page.set_viewport_size({"width": width, "height": height})
        for part in ("h1", "#notes", "#map .pin", "#map .cab", "#navigate", "#fare"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        assert page.evaluate(size) == [width, height]
    assert serious_violations(page) == []


def test_a_very_long_name_gives_way_to_its_address_and_the_notes(phone, model):
    answer = model.recommend(*CENTRE, "2030-05-28T12:30", top=1, spread=False).to_dict()
    answer["areas"][0] |= {"name": "Central Station " * 12, "address": "High St & Mill Rd"}
    page = phone(driver=None, width=750, height=340)
    page.route(ADVICE, lambda route: route.fulfill(json=answer))
    page.keyboard.type("cab07\n")
    expect(page.locator("h1")).to_have_text("High St & Mill Rd")
    expect(page.locator("#notes")).to_be_in_viewport(ratio=0.99)


def test_a_phone_gets_only_the_streets_around_it(model):
    unnamed = NearbyStreets(replace(model.map_info, street_lines=[]))
    squares = np.array(unnamed.around(*CENTRE, 1000)["squares"])
    assert 0 < len(squares) < len(model.map_info.streets)
    assert np.abs(squares - CENTRE).max() < 0.01

    through = StreetLine("High St", True, np.array([-25.0, -23.0]), np.array([143.9, 143.9]))
    beside = replace(through, name="Far Rd", lon=through.lon + 0.02)
    streets = NearbyStreets(replace(model.map_info, street_lines=[beside, through]))
    assert streets.around(*CENTRE, 1000) == {
        "lines": [{"name": "High St", "major": True, "positions": [[-25, 143.9], [-23, 143.9]]}],
        "squares": [],
    }
