"""The record that the fleet state keeps for each cab."""

import numpy as np

from hailmap.status import Status

NO_ADVICE = dict.fromkeys(
    [
        "advised_s",
        "target_lat",
        "target_lon",
        "away_m",  # How far from its target the cab was then.
        "wait_min",
        "ask_again_min",
        "promised_s",  # When the present search was first advised, and the wait promised then.
        "promised_min",
    ],
    np.nan,
)
_UNSEEN = dict.fromkeys(
    [
        "lat",
        "lon",
        "seen_s",  # The time of that position, from a fix or a query.
        "fix_s",  # The time of the last fix. NaN if the cab has only asked.
        "vacant_s",  # When and where fixes first showed it vacant, after a trip.
        "vacant_lat",
        "vacant_lon",
        "hired_lat",  # Where its last trip began.
        "hired_lon",
    ],
    np.nan,
)
_NUMBERS = {
    "status": Status.OFF,
    "row": -1,  # Tells cabs apart: see `FleetState.rows_of`.
    "update": -1,  # Counts up, so that it shows which cab was heard of last.
}
CAB = np.dtype(
    [*((name, float) for name in _UNSEEN | NO_ADVICE), *((name, np.int64) for name in _NUMBERS)]
)
UNUSED = np.array(tuple((_UNSEEN | NO_ADVICE | _NUMBERS).values()), CAB)
