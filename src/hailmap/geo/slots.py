"""Slots, the times of the week that demand is learned for.

A slot is the local hour, from 0 to 23 on workdays and from 24 to 47 on days off, which are
weekends and holidays. Only this file knows that. `Clock` gives the slot of a moment.
"""

from typing import Any

import numpy as np

from hailmap.arrays import Bools, Floats, Ints

HOURS = 24
SLOTS = 2 * HOURS


def slot_of(hour: Any, day_off: Any) -> Any:
    """The slot of a local hour on a workday or a day off. Takes numbers or arrays."""
    return hour + HOURS * day_off


def hour_of(slot: Ints) -> Ints:
    return slot % HOURS


def is_day_off(slot: Ints) -> Bools:
    return slot >= HOURS


def hour_angle(slot: Ints) -> Floats:
    """The hour in radians round a circle, on which 23:00 is next to midnight."""
    return 2 * np.pi * hour_of(slot) / HOURS


def previous_slot(slot: Ints) -> Ints:
    """The slot of the hour before, on the same type of day."""
    return slot_of(hour_of(slot - 1), is_day_off(slot))


def slot_sums(slot: Ints, place: Ints, places: int, values: Floats | None = None) -> Floats:
    """Slots x places: the sum of the rows' `values`, or without them the count of rows."""
    sums = np.bincount(slot.astype(np.int64) * places + place, values, SLOTS * places)
    return sums.reshape(SLOTS, places).astype(float, copy=False)


def _gaussian_weights(width_h: float, other_day_type: float) -> Floats:
    """Slots x slots: exp(-(hours apart / width)² / 2), times a factor across types of day."""
    slot = np.arange(SLOTS)
    ahead_h = hour_of(slot[:, None] - slot)
    apart_h = np.minimum(ahead_h, HOURS - ahead_h)
    same_type = is_day_off(slot[:, None]) == is_day_off(slot)
    return np.exp(-0.5 * (apart_h / width_h) ** 2) * np.where(same_type, 1, other_day_type)


SLOT_WEIGHTS = {
    "slot": np.eye(SLOTS),
    "adjacent": _gaussian_weights(width_h=1, other_day_type=0),
    "similar": _gaussian_weights(width_h=2, other_day_type=0.5),
    "always": np.ones((1, SLOTS)),
}
"""`SLOT_WEIGHTS[name] @ table` pools a table of slots x anything over time.

`slot` pools nothing, `adjacent` the nearest hours of the same type of day, `similar` a wider
span of hours of both types, and `always` all slots, into one row.
"""

DAY_KINDS = 7
FIRST_WORKDAY, EVE, DAY_OFF, LAST_DAY_OFF = 0, 4, 5, 6
"""Kinds of day, which in an ordinary week are Monday to Sunday. `Clock.day_kind` has the rule."""
WEEK_HOURS = DAY_KINDS * HOURS


def week_hour_of(hour: Any, day_kind: Any) -> Any:
    """The hour of the week, from 0 to 167. Demand is forecast for each."""
    return hour + HOURS * day_kind


KIND_OF_WEEK_HOUR, _HOUR = np.divmod(np.arange(WEEK_HOURS), HOURS)
SLOT_OF_WEEK_HOUR = slot_of(_HOUR, KIND_OF_WEEK_HOUR >= DAY_OFF)
SLOT_SUMS = np.eye(SLOTS)[:, SLOT_OF_WEEK_HOUR]
"""`SLOT_SUMS @ table` sums hours of the week into slots."""
_ORDINARY = np.arange(DAY_KINDS) < EVE
WEEK_WEIGHTS = np.kron(
    np.maximum(np.eye(DAY_KINDS), 0.5 * np.outer(_ORDINARY, _ORDINARY)),
    SLOT_WEIGHTS["adjacent"][:HOURS, :HOURS],
)
"""Pools adjacent hours of the same kind of day, and at half the weight of ordinary workdays."""
