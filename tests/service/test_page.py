"""The dispatcher's map: advice, links, time, layers and the screen."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.geo.clock import day_number
from hailmap.service.map_routes import moment
from hailmap.service.reload import busiest_position

MARKUP = "=1+1</script><img src=x onerror=alert(1)>"
TUESDAY = "2024-05-28T12:30"
HERE = f"#lat={CENTRE[0]}&lon={CENTRE[1]}"
CAB = f"{HERE}&time={TUESDAY}"
DESK, PHONE, TURNED = (1280, 720), (390, 844), (844, 390)
KEY = "k" * 20
AREA_COLOURS = """() => {
  const canvas = document.querySelector('.leaflet-areas-pane canvas');
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  const colours = new Set();
  for (let n = 0; n < data.length; n += 4) {
    if (data[n + 3] === 255) colours.add(`rgb(${data[n]}, ${data[n + 1]}, ${data[n + 2]})`);
  }
  return [...colours];
}"""


def opened(page, server, link=""):
    page.goto(f"{server.base_url}/{link}")
    expect(page.locator("#legend")).not_to_be_empty()
    return page


def expect_advice(page, model, time, position=CENTRE, **options):
    areas = model.recommend(*position, time, spread=False, **options).areas
    expect(page.locator("#areas .name")).to_have_text([area.name for area in areas])


def advice_request(page, text):
    return page.expect_request(lambda sent: "recommendations" in sent.url and text in sent.url)


def with_info(model, **values):
    return replace(model, map_info=replace(model.map_info, **values))


@pytest.fixture(scope="module")
def marked_up(loaded_model, tmp_path_factory):
    model = loaded_model
    path = tmp_path_factory.mktemp("markup") / "model"
    names = {"names": [MARKUP] * len(model.areas), "point_names": [MARKUP] * len(model.points.lat)}
    with_info(model, **names).save(path)
    return path


@pytest.fixture(scope="module")
def keyed(serving, marked_up):
    credit = f'{MARKUP} &copy; <a href="https://tiles.example/terms">Tiles</a>'
    options = "--tiles", "/tiles/{z}/{x}/{y}.png", "--tiles-credit", credit
    with serving(marked_up, *options, HAILMAP_API_KEY=KEY) as client:
        yield client


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_a_click_gives_advice_that_counts_no_cab_and_the_link_keeps_it(new_page, server):
    page = opened(new_page(), server)
    expect(page).to_have_title("Dispatcher's map · hailmap")
    expect(page.locator("#top")).not_to_contain_text("Brisbane")
    with advice_request(page, "spread=false"):
        page.locator("#map").click()
    page.get_by_text("Best earnings").click()
    expect(page.locator("#areas")).to_contain_text("min with a passenger")
    page.get_by_text("Trip value").click()
    with advice_request(page, "T03%3A00"):
        page.locator("#hour").fill("3")
    page.reload()
    expect(page.locator("#areas")).to_contain_text("min with a passenger")
    expect(page.locator("#clock")).to_have_text("03:00")
    expect(page.locator("#legend")).to_contain_text("Minutes that a trip lasts")


def test_a_pasted_link_and_going_back_show_that_view(new_page, server, model):
    page = opened(new_page(*DESK), server, CAB)
    expect_advice(page, model, TUESDAY)
    north = CENTRE[0] + 0.01, CENTRE[1]
    options = "goal=demand&radius=2000&layer=pickups&hour=3&day=weekend"
    page.goto(f"{server.base_url}/#lat={north[0]}&lon={north[1]}&time=2024-05-28T18:00&{options}")
    expect_advice(page, model, "2024-05-28T18:00", north, goal="demand", radius_m=2000)
    expect(page.locator("#legend")).to_contain_text("Pick-ups an hour")
    expect(page.locator("#clock")).to_have_text("18:00")
    page.go_back()
    expect_advice(page, model, TUESDAY)
    page.locator("#map").click(position={"x": 300, "y": 200})
    page.go_back()
    expect_advice(page, model, TUESDAY)
    page.goto(f"{server.base_url}/#hour=3&day=weekend")
    expect(page.locator("#clock")).to_have_text("03:00")
    expect(page.locator("#day")).to_have_value("weekend")


def test_an_open_page_follows_the_services_time_and_model(new_page, server, model):
    page = new_page()
    page.clock.install()
    now = moment(model, TUESDAY)
    page.route("**/v1/moment", lambda route: route.fulfill(body=json.dumps(now, default=str)))
    page.route("**/v1/fleet", lambda route: route.fulfill(status=404, json={}))
    expect_advice(opened(page, server, HERE), model, TUESDAY)
    assert "time=" not in page.url

    now = moment(model, "2024-05-28T23:10")
    page.clock.fast_forward(5000)
    expect(page.locator("#clock")).to_have_text("23:10")
    expect_advice(page, model, "2024-05-28T23:10")

    data = server.get("/v1/map").json()
    data["layers"] = {"pickups": data["layers"]["pickups"]}
    page.route("**/v1/map", lambda route: route.fulfill(json=data))
    now["model"] = "another"
    page.clock.fast_forward(5000)
    expect(page.locator("#legend")).to_contain_text("Pick-ups an hour")
    expect(page.get_by_text("Trip value")).to_be_hidden()


def test_a_date_can_be_typed_and_the_hour_and_day_move_the_advice(new_page, server, model):
    page = opened(new_page(*DESK, locale="en-US"), server, CAB)
    page.locator("#time").focus()
    page.keyboard.type("0604")
    expect(page).to_have_url(re.compile("time=2024-06-04T12%3A30"))
    with advice_request(page, "2024-06-04T21"):
        page.locator("#hour").fill("21")
    with advice_request(page, "2024-06-08T21"):
        page.locator("#day").select_option("weekend")
    expect(page.locator("#time")).to_have_value("2024-06-08T21:00")
    expect_advice(page, model, "2024-06-08T21:00")
    page.get_by_role("button", name="Now").click()
    expect(page.locator("#not-now")).to_be_hidden()
    assert "time=" not in page.url


def test_a_holiday_shows_the_layer_of_a_day_off(new_page, server, model):
    rest_days = model.clock.rest_days.copy()
    holiday = moment(model, TUESDAY)["dates"]["workday"]
    rest_days[day_number(holiday) - model.clock.first_day] = True
    answer = moment(replace(model, clock=replace(model.clock, rest_days=rest_days)), TUESDAY)
    assert (answer["day"], str(answer["dates"]["workday"])) == ("weekend", "2024-05-29")

    page = opened(new_page(), server, "#time=2024-06-01T12:30")
    saturday = page.locator("#legend").inner_text()
    page.route("**/v1/moment?*", lambda route: route.fulfill(body=json.dumps(answer, default=str)))
    opened(page, server, f"#time={TUESDAY}")
    expect(page.locator("#time")).to_have_value(TUESDAY)
    expect(page.locator("#day")).to_have_value("weekend")
    assert page.locator("#legend").inner_text() == saturday


def test_the_legend_has_the_colours_of_the_fills_and_a_small_best_class(new_page, server):
    page = opened(new_page(*DESK), server, f"#time={TUESDAY}&view={CENTRE[0]},{CENTRE[1]},12")
    swatches = page.locator("#legend i").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert len(swatches) == 5
    page.wait_for_function(
        f"keys => keys.every(key => ({AREA_COLOURS})().includes(key))", arg=swatches
    )
    limit = float(page.locator("#legend span").first.inner_text().removeprefix("<"))
    waits = np.array(server.get("/v1/map").json()["layers"]["wait"][12]).round(1)
    assert 1 <= ((waits > 0) & (waits < limit)).sum() <= 10


def test_the_keyboard_sets_a_position_and_the_advice_is_announced(new_page, server, model):
    view = f"view={CENTRE[0]},{CENTRE[1]},14"
    page = opened(new_page(*DESK), server, f"#time={TUESDAY}&{view}")
    page.locator("#map").press("Enter")
    best = model.recommend(*CENTRE, TUESDAY, spread=False).areas[0]
    expect(page.get_by_role("status").filter(has_text="Best")).to_contain_text(best.name)

    page.get_by_label("Search").fill("-23.99, 143.91")
    page.keyboard.press("Enter")
    expect_advice(page, model, TUESDAY, (-23.99, 143.91))
    page.get_by_label("Search").fill(best.name.upper())
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Search")).to_have_value(best.name)
    assert "lat=-23.99&" not in page.url
    street = model.map_info.street_lines[0].name
    page.get_by_label("Search").fill(street)
    expect(page.locator("#results li").first).to_have_text(street)
    page.get_by_label("Search").fill("no such place")
    expect(page.locator("#found")).to_contain_text("Nothing has that name")

    page.get_by_text("Whole city").click()
    expect(page.locator("#status")).to_contain_text("Click the map")
    assert page.url.endswith("#time=2024-05-28T12%3A30")


@pytest.mark.parametrize("size", [DESK, PHONE, TURNED])
def test_everything_stays_in_reach_on_each_screen(
    new_page, server, model, serious_violations, size
):
    page = opened(new_page(*size[::-1]), server, f"{CAB}&driver=stranger")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    warning = page.locator("#notes li").filter(has_text="Unknown driver")
    assert warning.bounding_box()["y"] < page.locator("#areas").bounding_box()["y"]
    for control in ("#locate", "#areas li:last-child button", "#hour", "#now", "#query", "#city"):
        page.locator(control).click(trial=True)  # This fails if anything covers it.
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert serious_violations(page) == []

    lat, lon = busiest_position(model)
    opened(page, server, f"#time={TUESDAY}&view={lat},{lon},19")
    expect(page.locator("#areas li")).to_have_count(0)
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 5, box["y"] + box["height"] - 30)
    expect(page.locator("#tip")).to_be_in_viewport(ratio=1)


def test_the_device_gives_the_position_or_says_why_not(new_page, server):
    page = new_page(geolocation={"latitude": CENTRE[0], "longitude": CENTRE[1]}, permissions=[])
    opened(page, server).get_by_text("Locate me").click()
    expect(page.get_by_role("alert")).to_contain_text("Location is blocked")
    page.context.grant_permissions(["geolocation"])
    page.get_by_text("Locate me").click()
    expect(page.locator("#areas li")).to_have_count(5)
    expect(page.get_by_role("alert")).to_have_text("")
    assert "lat=-24&" in page.url


def test_a_position_far_from_any_street_is_pointed_out(new_page, server):
    page = opened(new_page(), server, f"#lat={CENTRE[0] + 0.08}&lon={CENTRE[1]}&time={TUESDAY}")
    expect(page.locator("#notes li").first).to_contain_text("km from the nearest known street")
    opened(page, server, CAB)
    expect(page.locator("#notes")).not_to_contain_text("known street")


def test_a_failed_first_load_is_tried_again(new_page, server):
    page = new_page()
    page.clock.install()
    page.route("**/v1/map", lambda route: route.abort(), times=1)
    page.goto(f"{server.base_url}/{CAB}")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.clock.fast_forward(5000)
    expect(page.locator("#areas li")).to_have_count(5)


def test_a_stopped_or_hanging_service_clears_the_advice_and_says_so(new_page, server):
    page = new_page()
    page.clock.install()
    cards, alert = page.locator("#areas li"), page.get_by_role("alert")
    opened(page, server, CAB)
    expect(cards).to_have_count(5)
    page.route("**/v1/**", lambda route: route.abort())
    page.locator("#map").click()
    expect(alert).to_contain_text("The service cannot be reached")
    expect(cards).to_have_count(0)
    page.unroute_all()
    page.clock.fast_forward(5000)
    expect(cards).to_have_count(5)

    hanging = []
    page.route("**/v1/recommendations?*goal=demand*", lambda route: hanging.append(route))
    page.get_by_text("Most likely").click()
    expect(page.locator("#status")).to_have_text("Asking for advice…")
    page.clock.fast_forward(8000)
    expect(alert).to_contain_text("The service is not answering")

    page.get_by_text("Soonest fare").click()
    expect(cards).to_have_count(5)
    for route in hanging:
        route.abort()
    expect(alert).to_have_text("")
    expect(cards).to_have_count(5)


def test_a_wrong_key_is_told_and_markup_stays_text(new_page, keyed):
    page = new_page()
    page.goto(f"{keyed.base_url}/{CAB}")
    expect(page.get_by_role("alert")).to_contain_text("Key needed")
    enter_key(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("Wrong key")
    enter_key(page, KEY)
    expect(page.locator("#areas .name").first).to_have_text(MARKUP)
    expect(page.locator("#fleet-note")).to_contain_text("HAILMAP_FLEET_KEY")
    page.locator("#map").hover()
    expect(page.locator("#tip")).to_contain_text(MARKUP)
    page.get_by_label("Search").fill("script")
    expect(page.locator("#results")).to_contain_text(MARKUP)
    assert page.locator("img:not(.leaflet-tile)").count() == 0

    # The service's key changes while the page is open.
    page.route("**/v1/moment?*", lambda route: route.fulfill(status=401, json={}))
    page.locator("#hour").fill("3")
    expect(page.get_by_role("alert")).to_contain_text("Wrong key")
    page.unroute_all()
    enter_key(page, KEY)
    expect(page.locator("#areas li")).to_have_count(5)


def test_tiles_show_at_the_closest_zoom_and_their_credit_holds_a_link(new_page, keyed):
    page = new_page()
    page.goto(f"{keyed.base_url}/#view={CENTRE[0]},{CENTRE[1]},19")
    with page.expect_request(re.compile(r"/tiles/18/\d+/\d+\.png$")):
        enter_key(page, KEY)
    credit = page.locator(".leaflet-control-attribution")
    expect(credit).to_contain_text(f"{MARKUP} © Tiles")
    expect(credit.get_by_role("link")).to_have_attribute("href", "https://tiles.example/terms")


def test_the_report_works_offline_and_names_no_driver(
    new_page, marked_up, serious_violations, tmp_path
):
    model = hailmap.load(marked_up)
    without_values = with_info(model, trip_value=np.zeros_like(model.map_info.trip_value))
    hailmap.write_report(without_values, tmp_path / "report.html")
    assert "cab07" not in (tmp_path / "report.html").read_text()
    page = new_page()
    page.goto((tmp_path / "report.html").as_uri() + "#hour=17&day=weekend")
    expect(page.locator("#legend")).to_contain_text("Minutes to a fare")
    expect(page.locator("#clock")).to_have_text("17:00")
    expect(page.get_by_text("Trip value", exact=True)).to_be_hidden()
    expect(page.locator("#sheet")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert serious_violations(page) == []


def test_a_formula_stays_text_in_csv(run, marked_up, tmp_path):
    (tmp_path / "q.csv").write_text("lat,lon,time\n-24,143.9,2024-05-28T09:00")
    run("recommend", marked_up, "--queries", "q.csv", "--out", "a.csv", cwd=tmp_path)
    assert set(pl.read_csv(tmp_path / "a.csv")["name"]) == {"'" + MARKUP}
