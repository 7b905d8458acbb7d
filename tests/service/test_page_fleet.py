"""The live fleet on the dispatcher's map."""

import re

import pytest
from playwright.sync_api import expect

from hailmap.demo.city import CENTRE, HOTSPOTS

KEY = "f" * 20
AUTHORIZED = {"Authorization": f"Bearer {KEY}"}
NOON = "2024-05-21T12:00"
NIGHTLIFE = next((spot.lat, spot.lon) for spot in HOTSPOTS if spot.name == "Nightlife")


def report(server, time):
    """Forty vacant cabs in one place, and two with a fare."""
    fixes = [
        {"driver": f"cab{n:02}", "lat": lat, "lon": lon, "time": time, "occupied": n >= 40}
        for n, (lat, lon) in enumerate([NIGHTLIFE] * 40 + [CENTRE] * 2)
    ]
    server.post("/v1/fixes", json={"fixes": fixes}, headers=AUTHORIZED).raise_for_status()


@pytest.fixture(scope="module")
def fed(serving, model_file):
    with serving(model_file, HAILMAP_FLEET_KEY=KEY) as server:
        report(server, NOON)
        yield server


def unlock(page, key):
    page.get_by_label("Fleet key").fill(key)
    page.keyboard.press("Enter")


@pytest.fixture
def page(new_page, fed):
    page = new_page(1280, 720)
    page.clock.install()
    page.goto(str(fed.base_url))
    return page


def test_the_fleets_key_shows_cabs_shortages_and_the_feeds_time(page, fed, serious_violations):
    def picture():
        return page.evaluate("document.querySelector('.leaflet-cabs-pane canvas').toDataURL()")

    expect(page.locator("#feed")).to_have_text("Cabs are locked")
    expect(page.locator("#legend")).not_to_be_empty()
    unlock(page, "wrong")
    expect(page.locator("#fleet-note")).to_contain_text("did not accept that key")
    without_cabs = picture()
    unlock(page, KEY)
    counts = ["40 vacant", "2 occupied", "0 booked", "0 off"]
    expect(page.locator("#counts li")).to_have_text(counts)
    expect(page.locator("#feed")).to_have_text(re.compile(r"Live, \d+ s ago"))
    expect(page.locator("#time")).to_have_value(NOON)
    assert picture() != without_cabs
    assert "time=" not in page.url
    worst = fed.get("/v1/fleet", headers=AUTHORIZED).json()["short"][0]
    expect(page.locator("#short li").first).to_contain_text(f"{worst['cabs_short']} cabs short")
    assert serious_violations(page) == []

    report(fed, "2024-05-21T12:02")
    page.clock.fast_forward(2000)
    expect(page.locator("#time")).to_have_value("2024-05-21T12:02")


def test_a_driver_is_found_with_advice_and_looking_sends_no_cab(page, fed):
    query = {
        "lat": NIGHTLIFE[0],
        "lon": NIGHTLIFE[1],
        "time": "2024-05-21T12:02",
        "driver": "cab07",
    }
    sent_to = fed.get("/v1/recommendations", params=query).json()["areas"][0]["name"]
    unlock(page, KEY)
    expect(page.locator("#sent")).to_contain_text("1 cab sent")
    page.get_by_label("Search").fill("cab07")
    page.keyboard.press("Enter")
    expect(page.locator("#cab")).to_contain_text(f"cab07 is vacantSent to {sent_to}")

    page.get_by_label("Driver", exact=True).fill("cab08")
    with page.expect_response("**/v1/recommendations?*driver=cab08*"):
        page.keyboard.press("Enter")
    expect(page.locator("#areas li")).to_have_count(5)
    cabs = fed.get("/v1/fleet", headers=AUTHORIZED).json()["cabs"]
    assert [cab["driver"] for cab in cabs if cab["target"]] == ["cab07"]
    page.get_by_text("Whole city").click()
    expect(page.locator("#cab")).to_be_hidden()
    expect(page.locator("#areas li")).to_have_count(0)


def test_queues_show_until_the_feed_stops(page, fed):
    fleet = fed.get("/v1/fleet", headers=AUTHORIZED).json()
    stand = {"name": "Station", "lat": CENTRE[0], "lon": CENTRE[1], "cabs": 12, "wait_min": 18.2}
    fleet |= {"stands": [stand], "feed_age_s": 1}
    page.route("**/v1/fleet", lambda route: route.fulfill(json=fleet))
    unlock(page, KEY)
    expect(page.locator("#queues")).to_contain_text("Station12 cabs, about 18 min to a fare")
    fleet["feed_age_s"] = 300
    page.clock.fast_forward(2000)
    expect(page.locator("#feed")).to_have_text("Feed stopped 5 min ago")
    expect(page.locator("#queues")).to_be_hidden()
    expect(page.locator("#time")).not_to_have_value(re.compile("2024-05-21"))
