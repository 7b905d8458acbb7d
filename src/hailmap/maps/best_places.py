"""The few places that a printed page lists, and the best of them in each hour."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hailmap.advice.model import Model
from hailmap.advice.notes import THIN_PICKUPS
from hailmap.arrays import Floats, Ints
from hailmap.features.task import ANYONE
from hailmap.geo.distance import distance_m
from hailmap.geo.slots import hour_of

PLACES_A_PAGE = 12
CHOICE_WEIGHTS = np.array([4, 2, 1])
"""How much an hour's first, second and third choice count when a page's places are chosen."""
CHOICES = len(CHOICE_WEIGHTS)
ENOUGH_PICKUPS = 2 * THIN_PICKUPS
"""A place is advised only in slots in which it had this many pick-ups."""
APART_M = 200
"""A page's places are at least this far apart. Nearer ones are no choice for a driver."""


@dataclass(frozen=True)
class Place:
    """The best point of an area, or its centre if it has none."""

    area: int
    lat: float
    lon: float
    name: str
    """Empty if unknown, as the address may be."""
    address: str
    is_stand: bool

    @property
    def label(self) -> str:
        """What a driver knows it by: a stand's name, or else its cross streets if it has any."""
        return self.name if self.is_stand else self.address or self.name


@dataclass(frozen=True)
class Hours:
    """Neighbouring hours with the same advice."""

    slots: list[int]
    best: list[int]
    """Indexes into the page's places, best first."""

    @property
    def span(self) -> str:
        first, last = hour_of(np.array(self.slots))[[0, -1]]
        return f"{first:02}:00\N{EN DASH}{last + 1:02}:00"


def merits(model: Model, layers: dict[str, Floats]) -> Floats:
    """Slots x areas: 1 for a slot's best area, less for worse ones, and 0 with too few pick-ups.

    It is the shortest wait over the area's, or without waits its pick-ups over the most.
    """
    merit = 1 / layers["wait"] if model.waits else layers["pickups"]
    merit = np.where(model.counts.pickups >= ENOUGH_PICKUPS, np.nan_to_num(merit), 0)
    return merit / merit.max(axis=1, keepdims=True).clip(min=1e-9)


def choose_places(model: Model, merit: Floats, slots: Ints) -> list[Place]:
    """The places for a page of some slots. Each is the one that adds most to those before it."""
    merit = merit[slots]
    area = np.flatnonzero(merit.any(axis=0))
    merit = merit[:, area]
    best_slot = slots[merit.argmax(axis=0)]
    point = model.points.ranked(np.full_like(area, ANYONE), best_slot, area)[:, 0]
    lat, lon = model.points.position(point, area, model.areas)

    places: list[Place] = []
    choices = np.zeros((len(slots), CHOICES))  # The merits of each hour's best, so far.
    is_free = np.ones(len(area), bool)
    while len(places) < PLACES_A_PAGE:
        gain = _gains(choices, merit) * is_free
        if not gain.any():
            break
        new = gain.argmax()
        choices = -np.sort(-np.column_stack([choices, merit[:, new]]))[:, :CHOICES]
        is_free &= distance_m(lat[new], lon[new], lat, lon) >= APART_M
        name, address = _name_and_address(model, area[new], point[new])
        is_stand = model.waits is not None and area[new] in model.waits.stands.area
        places.append(Place(area[new], lat[new], lon[new], name, address, is_stand))
    return places


def _gains(choices: Floats, merit: Floats) -> Floats:
    """For each area, how much it would add to the weighted merits of all hours' choices."""
    gain = np.zeros(merit.shape[1])
    moving_down = merit
    for weight, held in zip(CHOICE_WEIGHTS, choices.T[:, :, None], strict=True):
        gain += weight * np.maximum(moving_down - held, 0).sum(axis=0)
        moving_down = np.minimum(moving_down, held)
    return gain


def _name_and_address(model: Model, area: int, point: int) -> tuple[str, str]:
    info = model.map_info
    if point < 0:
        return info.names[area], info.addresses[area]
    return info.point_names[point], info.point_addresses[point]


def merged_hours(merit: Floats, slots: Ints) -> list[Hours]:
    """The best places in consecutive slots, given `merit` as slots x places.

    Hours are merged if they have the same first choice and the same others, in any order.
    """

    def best(during: list[int]) -> list[int]:
        total = merit[during].sum(axis=0)
        order = np.argsort(-total, kind="stable")[:CHOICES]
        return order[total[order] > 0].tolist()

    def advice(slot: int) -> tuple[list[int], set[int]]:
        places = best([slot])
        return places[:1], set(places)

    runs = [list(run) for _, run in groupby(slots.tolist(), advice)]
    return [Hours(run, best(run)) for run in runs]
