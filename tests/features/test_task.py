import pickle
from dataclasses import asdict

import numpy as np
from planted import CLOCK, pickups_at, row_of_places, rush_hours

from hailmap.features.task import Task


def test_validation_takes_the_last_whole_days():
    earlier, later = rush_hours().split()
    assert set(earlier.pickups.day) == set(range(8))
    assert set(later.pickups.day) == {8, 9}


def test_there_are_18_attributes_in_the_papers_order():
    places = row_of_places(3)
    places.pois[0, [0, 1]], places.pois[1, 0] = 10, 1
    attributes = Task(pickups_at(np.array([0, 2, 2, 2])), places, 2, CLOCK).attributes()
    assert attributes.shape == (3, 18)
    order = np.argsort(attributes, axis=0).T.tolist()
    assert order[0] == [1, 0, 2]  # pick-ups
    assert order[3] == [2, 1, 0]  # POIs
    assert order[4] == [2, 0, 1]  # the share of food
    assert order[17] == [0, 1, 2]  # longitude


def test_a_view_reads_as_a_copy():
    pickups = rush_hours().pickups
    chosen = pickups.day % 2 == 0
    view = pickle.loads(pickle.dumps(pickups.view(chosen)))
    np.testing.assert_equal(asdict(view), asdict(pickups.where(chosen)))
    np.testing.assert_equal(view.where(np.arange(3)).time, pickups.time[chosen][:3])
