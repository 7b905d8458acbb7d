import numpy as np
from planted import CLOCK, pickups_at, row_of_places

from hailmap.features.cabs import Cabs
from hailmap.features.points import point_task
from hailmap.features.task import Task
from hailmap.geo.distance import DEGREE_M
from hailmap.settings import Learning


def points_of(place, east_m, slot=8, cab=None, day=None, **options):
    """By default each pick-up is another cab's. With `day`, the IDs do not last."""
    pickups = pickups_at(place, 0.0, np.array(east_m, float), slot)
    cab = np.arange(len(pickups)) if cab is None else np.array(cab)
    cabs = Cabs(cab, np.array(day or pickups.day), np.full(len(cab), day is None))
    task = point_task(Task(pickups, row_of_places(3), 2, CLOCK), cabs, Learning(**options))
    assert set(task.places.lon) <= set(pickups.lon)
    return np.round((task.places.lon - 30) * DEGREE_M).tolist(), task.counts().tolist()


def test_a_point_is_a_real_pickup_backed_by_five():
    door, few = [0, 4, 5, 6, 11], [200, 201, 202, 203]
    assert points_of(0, door + few) == ([5], [5])


def test_a_door_used_in_several_time_bands_is_one_point():
    assert points_of(0, [0, 1, 2, 2, 3, 4], slot=np.array([1, 1, 9, 9, 20, 20])) == ([2], [6])


def test_points_stay_inside_their_area():
    assert points_of(np.repeat([0, 1], 3), [147, 148, 149, 151, 152, 153]) == ([], [])


def test_a_busy_street_is_not_chained_into_one_point():
    east_m, _ = points_of(0, np.arange(0, 300, 2))
    assert len(east_m) >= 3
    assert np.diff(sorted(east_m)).min() > 25


DOOR = [0] * 14


def test_one_cabs_door_is_a_point_only_if_one_cab_is_enough():
    assert points_of(0, DOOR, cab=[0] * 14) == ([], [])
    assert points_of(0, DOOR, cab=[0] * 14, min_cabs=1) == ([0], [14])


def test_two_passing_cabs_do_not_make_a_door_a_point():
    assert points_of(0, [*DOOR, -30, 30], cab=[0] * 14 + [1, 2]) == ([], [])


def test_a_point_around_a_door_lies_at_another_cabs_pickup():
    around = [-30, -25, 20, 36]
    assert points_of(0, DOOR + around, cab=[0] * 14 + [1, 2, 3, 4])[0] == [20]
    assert points_of(0, DOOR + around, cab=[0, 5] * 7 + [1, 2, 3, 4])[0] == [20]


def test_a_door_under_a_new_id_each_day_is_still_one_cabs():
    assert points_of(0, DOOR, day=[*range(14)]) == ([], [])
    assert points_of(0, [-30, -25, 20, 36, *DOOR], day=[3] * 4 + [*range(14)])[0] == [20]
