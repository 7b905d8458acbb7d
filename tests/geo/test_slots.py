import numpy as np
import pytest

from hailmap.geo import slots


def test_a_slot_gives_back_its_hour_and_type_of_day():
    slot = slots.slot_of(np.array([0, 23, 0, 23]), np.array([False, False, True, True]))
    assert slot.tolist() == [0, 23, 24, 47]
    assert slots.hour_of(slot).tolist() == [0, 23, 0, 23]
    assert slots.is_day_off(slot).tolist() == [False, False, True, True]
    assert slots.previous_slot(slot).tolist() == [23, 22, 47, 46]


def test_adjacent_hours_wrap_at_midnight_within_a_type_of_day():
    weights = slots.SLOT_WEIGHTS["adjacent"][0]
    assert weights[[0, 1, 23, 24]] == pytest.approx([1, np.exp(-0.5), np.exp(-0.5), 0])


def test_rows_are_summed_by_slot_and_place():
    slot, place = np.array([47, 47, 2], np.int8), np.array([9, 9, 0])
    sums = slots.slot_sums(slot, place, 10, np.array([1.0, 2.0, 4.0]))
    assert (sums[47, 9], sums[2, 0], sums.sum()) == (3, 4, 7)
    assert slots.slot_sums(slot, place, 10)[47, 9] == 2
