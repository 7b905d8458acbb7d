"""Finding the stands where cabs queue, or taking them from a file, and learning their waits."""

import os
from typing import Any, NamedTuple

import numpy as np
import shapely

from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.features.city import City
from hailmap.geo.datums import WGS84
from hailmap.geo.distance import distance_m
from hailmap.geo.shapes import read_shapes
from hailmap.geo.slots import SLOT_WEIGHTS, SLOTS
from hailmap.planning.tables import Stands
from hailmap.planning.wait_search import HIGH, LOW
from hailmap.reading.parse.positions import position

GROUNDS_M = 1500
"""A cab that dropped off this near to its next fare spent its search there."""
QUEUED_FACTOR, QUEUED_A_DAY, MIN_QUEUED = 3, 8, 12
"""An area is a stand if so many such cabs waited, by the median, this many usual searches."""
KERB_M = 100
"""The pick-ups this near to a declared entrance are the stand's."""
NEARBY_M = 400
"""Without a holding area, a cab that dropped off this near to the entrance has joined the queue."""
PRIOR_WAITS = 5


class DeclaredStand(NamedTuple):
    name: str
    lat: float
    lon: float
    holding_area: Any
    """A Shapely polygon, which may be empty."""


class Queue(NamedTuple):
    """One stand in the data."""

    area: int
    served: Bools
    """The searches that ended in one of its fares."""
    timed: Bools
    """Those of them that began there, so that their length is the wait."""
    grounds: Bools
    """The areas that it takes up."""


def read_stands(path: str | os.PathLike[str], datum: str = WGS84) -> list[DeclaredStand]:
    """Read entrances, which are named points, and holding areas: polygons of the same name."""
    shapes, properties = read_shapes(path, datum)
    names = next((values for key, values in properties.items() if key.lower() == "name"), None)
    if names is None or not all(name and str(name).strip() for name in names):
        raise InputError(f"{path}: a feature has no name. Give each the property `name`.")
    stands = []
    for name in dict.fromkeys(names):
        own = shapes[names == name]
        entrances = own[shapely.get_type_id(own) == shapely.GeometryType.POINT]
        polygons = own[shapely.get_dimensions(own) == 2]
        if len(entrances) != 1 or len(polygons) != len(own) - 1:
            raise InputError(
                f"{path}: {name!r} needs one point, its entrance, and besides only polygons."
            )
        entrance, label = entrances[0], " ".join(str(name).split())
        stands.append(DeclaredStand(label, entrance.y, entrance.x, shapely.union_all(polygons)))
    return stands


def entrance_areas(city: City, declared: list[DeclaredStand]) -> Ints:
    """The area of each declared stand."""
    lat, lon = (np.array([getattr(stand, axis) for stand in declared]) for axis in ("lat", "lon"))
    area, _ = city.areas.nearest(lat, lon, NEARBY_M)
    for number, stand in enumerate(declared):
        if area[number] < 0:
            raise InputError(
                f"No cab came near the stand {stand.name!r}. GeoJSON puts longitude first."
            )
        if (other := area.tolist().index(area[number])) != number:
            raise InputError(
                f"The stands {declared[other].name!r} and {stand.name!r} lie in one area. "
                "Merge them, or give a smaller --cell-m."
            )
    return area


def learn_stands(city: City, declared: list[DeclaredStand]) -> tuple[Stands, Bools]:
    """The stands whose waits the data shows, and which searches ended at one."""
    searches, clock = city.activity.searches, city.activity.clock
    start_s, end_s = searches["start_time"].to_numpy(), searches["end_time"].to_numpy()
    minutes, days = (end_s - start_s) / 60, len(city.activity.full_days)
    areas = entrance_areas(city, declared).tolist()
    queues = [_declared(city, stand, area) for stand, area in zip(declared, areas, strict=True)]
    queues = [queue for queue in queues if queue.timed.sum() >= MIN_QUEUED]
    queues += _found(city, minutes, max(QUEUED_A_DAY * days, MIN_QUEUED), queues)
    if not queues:
        return Stands.none(len(city.areas)), np.zeros(len(minutes), bool)

    joined, left = clock.slot(start_s), clock.slot(end_s)
    hours = np.bincount(np.unique(clock.day(end_s) * SLOTS + left) % SLOTS, minlength=SLOTS)
    waits = [_usual_wait(joined[queue.timed], minutes[queue.timed]) for queue in queues]
    day = clock.day(start_s)
    ranges = [_range(day[one.timed], joined[one.timed], minutes[one.timed]) for one in queues]
    adjacent = SLOT_WEIGHTS["adjacent"]
    departures = [adjacent @ np.bincount(left[queue.served], minlength=SLOTS) for queue in queues]
    stands = Stands(
        area=np.array([queue.area for queue in queues]),
        wait_min=np.column_stack(waits),
        min_a_cab=60 * (adjacent @ hours + 0.5)[:, None] / (np.column_stack(departures) + 1),
        range=np.array(ranges),
        grounds=np.any([queue.grounds for queue in queues], 0),
    )
    return stands, np.any([queue.served for queue in queues], 0)


def _declared(city: City, stand: DeclaredStand, area: int) -> Queue:
    searches = city.activity.searches

    def at_stand(lat: Floats, lon: Floats, metres: float) -> Bools:
        in_holding_area = shapely.intersects_xy(stand.holding_area, lon, lat)
        return in_holding_area | (distance_m(lat, lon, stand.lat, stand.lon) < metres)

    served = at_stand(*position(searches, "end_"), KERB_M)
    timed = served & at_stand(*position(searches, "start_"), NEARBY_M)
    return Queue(area, served, timed, at_stand(*city.areas.centres, 0))


def _found(city: City, minutes: Floats, least: int, declared: list[Queue]) -> list[Queue]:
    """Stands that nobody declared. Each has its entrance in its busiest area."""
    searches, (lats, lons) = city.activity.searches, city.areas.centres
    area = city.areas.at(*position(searches, "end_"))
    local = distance_m(*position(searches, "start_"), *position(searches, "end_")) < GROUNDS_M
    local &= area >= 0
    count = np.bincount(area[local], minlength=len(lats))
    long = local & (minutes > QUEUED_FACTOR * np.median(minutes))
    is_slow = np.bincount(area[long], minlength=len(lats)) > count / 2
    queues: list[Queue] = []
    for entrance in np.argsort(-count, kind="stable")[: np.count_nonzero(count >= least)].tolist():
        if is_slow[entrance] and not any(queue.grounds[entrance] for queue in queues):
            near = distance_m(lats[entrance], lons[entrance], lats, lons) < GROUNDS_M
            # Busy streets beside a station's rank stay streets.
            grounds = near & (is_slow | (count < least))
            served = grounds[area] & is_slow[area] & (area >= 0)
            known = next((n for n, queue in enumerate(declared) if near[queue.area]), None)
            if known is None:
                queues.append(Queue(entrance, served, served & local, grounds))
            else:  # The declared stand is this queue's entrance.
                own = declared[known]
                timed = own.timed | (served & local)
                declared[known] = Queue(own.area, own.served | served, timed, own.grounds | grounds)
    return queues


def _usual_wait(slot: Ints, minutes: Floats) -> Floats:
    """By slot: the mean wait over adjacent hours, shrunk to that of the whole day."""
    weights = SLOT_WEIGHTS["adjacent"] + SLOT_WEIGHTS["slot"]
    total, count = (weights @ np.bincount(slot, values, SLOTS) for values in (minutes, None))
    return ((total + PRIOR_WAITS * minutes.mean()) / (count + PRIOR_WAITS)).clip(0.1)


def _range(day: Ints, slot: Ints, minutes: Floats) -> Floats:
    """The low and the high wait as multiples of the usual, which comes from the other days."""
    shares = []
    for held in np.unique(day):
        known = (day != held) | (day.min() == day.max())
        usual = _usual_wait(slot[known], minutes[known])
        shares.append(minutes[day == held] / usual[slot[day == held]])
    return np.quantile(np.concatenate(shares), [LOW, HIGH]).clip(0.01)
