"""What the planner knows of a city. `docs/planner.md` says how each part is learned and used."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.geo.roads import Neighbours, Roads
from hailmap.geo.slots import SLOTS

REACH_MIN = 1.5
"""A cab competes for the passengers within about this many minutes of a trip's pace."""
REACH_LIMITS_M = (200, 700)


def reach_m(min_a_m: float) -> float:
    """The width of the Gaussian by which a cab's weight falls, in a city of this pace."""
    return float(np.clip(REACH_MIN / min_a_m, *REACH_LIMITS_M))


class Constants(NamedTuple):
    """What the build chose for this city."""

    reach_m: float
    market_factor: float | None
    """See `outlook.market_factor`. This and the rest are None in a model from format 1."""
    prior: float | None
    half_life_days: float | None
    """The forecast's smoothing."""


@dataclass(frozen=True)
class Stands:
    """Places where cabs queue and are served in order."""

    area: Ints
    """Of each stand's entrance."""
    wait_min: Floats
    """Slots x stands: the usual wait from joining the queue."""
    min_a_cab: Floats
    """Slots x stands: the minutes between two departures."""
    range: Floats
    """Stands x 2: the low and the high wait, as multiples of the usual."""
    grounds: Bools
    """For each area: whether it only serves a stand, so that no cab is sent there to cruise."""

    @classmethod
    def none(cls, areas: int) -> "Stands":
        by_slot = np.zeros((SLOTS, 0))
        return cls(np.zeros(0, int), by_slot, by_slot, np.zeros((0, 2)), np.zeros(areas, bool))


@dataclass(frozen=True)
class WaitTables:
    """The forecasts and the geography from which waits are planned."""

    constants: Constants
    roads: Roads
    near: Neighbours | None
    """How strongly a cab competes for each area's passengers. None to work it out on first use."""
    demand: Floats
    """Week hours x areas: street pick-ups a minute."""
    vacant: Floats
    """Week hours x areas: the vacant cabs usually there."""
    local_factor: Floats
    """Slots x areas: the fares that cabs really found there, over those that the formula gives."""
    gain_min: Floats
    """Slots x areas: what a fare from there is worth beyond the usual, in minutes of work."""
    worth_a_min: Floats
    """By slot: the fleet's takings for each minute of work."""
    stands: Stands
    tracked: bool
    """Whether searches were seen in tracks, or only as gaps between trips."""
