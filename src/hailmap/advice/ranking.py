"""Algorithm 1, for any number of cabs: the areas within the radius, then the top N."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hailmap.advice.answers import Answers, Queries
from hailmap.advice.notes import Note
from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid
from hailmap.models.scorer import Rows

if TYPE_CHECKING:
    from hailmap.advice.model import Model

CITY_MARGIN_M = 20_000
"""Further than this from every area is outside the city."""
THIN_PICKUPS = 5
BLOCK_ROWS = 20_000
"""Queries x areas scored at once: small enough to stay in the processor's cache."""
NEIGHBOURHOOD = Grid(300)


def rank(model: "Model", queries: Queries, top: int, radius_m: float) -> Answers:
    count = len(queries.lat)
    notes = np.where(queries.driver < 0, Note.UNKNOWN_DRIVER.value, 0)
    placed = _on_earth(queries.lat, queries.lon)
    notes[~placed] |= Note.BAD_POSITION.value
    notes[queries.time < 0] |= Note.BAD_TIME.value
    slot, driver = model.clock.slot(queries.time), np.maximum(queries.driver, 0)
    answers = Answers(np.full((count, top), -1), {"score": np.full((count, top), np.nan)}, notes)
    lats, lons = model.areas.centres
    asked = placed & (queries.time >= 0)
    for cabs, near in _neighbourhoods(model, queries, np.flatnonzero(asked), radius_m):
        metres = distance_m(
            queries.lat[cabs, None], queries.lon[cabs, None], lats[near], lons[near]
        )
        reach = metres <= radius_m
        score = model.demand.score(Rows(driver[cabs, None], slot[cabs, None], near[None])) * reach
        score = score / np.maximum(score.sum(1, keepdims=True), 1e-300)
        best = np.argsort(np.where(reach, -score, np.inf), kind="stable")[:, :top]
        chosen = np.arange(len(cabs))[:, None], best
        answers.area[cabs, : best.shape[1]] = np.where(reach[chosen], near[best], -1)
        answers.figures["score"][cabs, : best.shape[1]] = np.where(
            reach[chosen], score[chosen], np.nan
        )

    first, found = answers.area[:, 0], answers.area >= 0
    notes[found[:, 0] & ~found[:, -1]] |= Note.FEWER_AREAS.value
    notes[(found & (model.stops.of_area[answers.area, 0] < 0)).any(1)] |= Note.NO_POINT.value
    notes[found[:, 0] & (model.pickups[slot, first] < THIN_PICKUPS)] |= Note.THIN_DATA.value
    if not found[:, 0].all():
        swapped = ~found[:, 0] & _in_city(model, queries.lon, queries.lat)
        inside = _in_city(model, queries.lat, queries.lon)
        notes[swapped & ~inside] |= Note.SWAPPED.value
        notes[placed & ~found[:, 0] & ~inside & ~swapped] |= Note.OUTSIDE.value
        notes[asked & ~found[:, 0] & inside] |= Note.NOTHING_IN_REACH.value
    return answers


def _neighbourhoods(
    model: "Model", queries: Queries, cabs: Ints, radius_m: float
) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of cabs that are close together, each with the areas that any of them may reach."""
    cell = NEIGHBOURHOOD.locate(queries.lat[cabs], queries.lon[cabs])
    order = np.argsort(cell, kind="stable")
    for together in np.split(cabs[order], np.flatnonzero(np.diff(cell[order])) + 1):
        if len(together):
            lat, lon = queries.lat[together[0]], queries.lon[together[0]]
            near, _ = model.areas.within(lat, lon, radius_m + 2 * NEIGHBOURHOOD.cell_m)
            near = near[model.advisable[near]]
            step = BLOCK_ROWS // max(len(near), 1) + 1
            for start in range(0, len(together) if len(near) else 0, step):
                yield together[start : start + step], near


def _on_earth(lat: Floats, lon: Floats) -> Bools:
    return (np.abs(lat) <= 90) & (np.abs(lon) <= 180)


def _in_city(model: "Model", lat: Floats, lon: Floats) -> Bools:
    middle_lat, middle_lon, radius_m = model.areas.circle
    inside = _on_earth(lat, lon)
    inside[inside] = (
        distance_m(lat[inside], lon[inside], middle_lat, middle_lon) <= radius_m + CITY_MARGIN_M
    )
    return inside
