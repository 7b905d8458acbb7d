import numpy as np
from planted import pickups_at, row_of_places

from hailmap.features.points import point_task
from hailmap.features.task import Task
from hailmap.geo.distance import DEGREE_M
from hailmap.settings import Learning


def points_of(place, east_m, slot=8):
    pickups = pickups_at(place, 0.0, np.array(east_m, float), slot)
    task = point_task(Task(pickups, row_of_places(3), 2), Learning())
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
