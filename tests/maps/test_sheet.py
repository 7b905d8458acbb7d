import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from hailmap.geo.distance import distance_m
from hailmap.maps.best_places import APART_M, PLACES_A_PAGE, merged_hours
from hailmap.maps.layers import layers
from hailmap.maps.sheet import city_name, pages, sheet_html
from hailmap.maps.sheet_map import HALF, NUMBER_GAP, small_map


def test_a_page_runs_on_into_the_slots_of_the_next_day(model):
    def slots(page, heading):
        return [slot for hours in page.parts[heading] for slot in hours.slots]

    def hourly(start, count):
        return model.clock.slot(model.clock.parse(start) + 3600 * np.arange(count)).tolist()

    workday, day_off = pages(model)
    for page, day, tomorrow in [
        (workday, "2024-07-02", "workday"),  # A Tuesday.
        (workday, "2024-07-05", "day off"),
        (day_off, "2024-07-06", "day off"),
        (day_off, "2024-07-07", "workday"),
    ]:
        night = slots(page, f"After midnight, before a {tomorrow}")
        assert slots(page, "Morning to midnight") + night == hourly(f"{day}T05:00", 24)
    assert list(day_off.parts)[1].endswith("day off")  # Saturday night is in one piece.


def test_only_neighbouring_hours_with_the_same_advice_are_merged():
    merit = np.array([[9, 5, 4, 0], [9, 3, 5, 1], [5, 9, 4, 0], [0, 0, 0, 0], [9, 5, 4, 0]])
    found = [
        (hours.span[:2], hours.span[-5:], hours.best) for hours in merged_hours(merit, np.arange(5))
    ]
    assert found == [
        ("00", "02:00", [0, 2, 1]),
        ("02", "03:00", [1, 0, 2]),
        ("03", "04:00", []),
        ("04", "05:00", [0, 1, 2]),
    ]


def test_places_are_few_and_apart_and_in_order_of_their_waits(model):
    wait = layers(model)["wait"]
    for page in pages(model):
        assert 3 <= len(page.places) <= PLACES_A_PAGE
        for one, other in combinations(page.places, 2):
            assert distance_m(one.lat, one.lon, other.lat, other.lon) >= APART_M
        for hours in page.parts["Morning to midnight"]:
            waits = [wait[hours.slots[0], page.places[place].area] for place in hours.best]
            assert waits[:1] == sorted(waits)[:1]


def test_a_place_without_a_name_gets_a_distance_and_direction(model):
    info = model.map_info
    by_area, by_point = [""] * len(info.names), [""] * len(info.point_names)
    names = {"names": by_area, "addresses": by_area}
    names |= {"point_names": by_point, "point_addresses": by_point}
    model = replace(model, map_info=replace(info, **names, street_lines=[]))
    places = pages(model)[0].places
    assert "north" in max(places, key=lambda place: place.lat).name
    assert "west" in min(places, key=lambda place: place.lon).name
    assert not re.search(r"r\d+c\d+", sheet_html(model))


def test_the_city_is_never_named_after_its_time_zone(model):
    assert re.fullmatch(r"The city at \d+\.\d° [NS], \d+\.\d° [EW]", city_name(model))
    generated = replace(model, facts=model.facts | {"generated": True})
    assert city_name(generated) == "A generated city"
    assert sheet_html(generated, "Paris").count("Generated data") == 2


def test_a_page_says_why_it_is_empty(model):
    pickups = model.counts.pickups.clip(max=1)
    pickups[24:] = 0
    html = sheet_html(replace(model, counts=replace(model.counts, pickups=pickups)))
    assert "none had 10 pick-ups" in html
    assert "no pick-ups on weekends and holidays" in html


@pytest.mark.parametrize("seed", range(5))
def test_numbers_cover_no_other_and_an_airport_does_not_shrink_the_map(model, seed):
    town_m = np.random.default_rng(seed).normal(0, 1000, (11, 2)) @ [1, 1j]
    town_m[1:4] = town_m[0] + [30, 30j, -30]
    drawn = small_map(model.map_info, (0.0, 0.0), np.append(town_m, -40_000j))
    assert [pin.off_map for pin in drawn.pins] == [False] * 11 + [True]
    assert drawn.pins[-1].place.imag < -0.9 * HALF
    for one, other in combinations(drawn.pins, 2):
        assert abs(one.number - other.number) >= NUMBER_GAP - 1
