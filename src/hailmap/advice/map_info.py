"""What a model keeps for people to look at."""

from dataclasses import dataclass
from typing import Literal

from hailmap.arrays import Bools, Floats, Ints

TakingsBasis = Literal["tariff", "recorded fares", "occupied minutes"]


@dataclass(frozen=True)
class MapInfo:
    """Names and layers for the map. No advice is planned from them."""

    names: list[str]
    """Of each area, or empty."""
    shown: Bools
    """Slots x areas: whether enough distinct cabs picked up there and then to draw it."""
    trip_value: Floats
    """Slots x areas: what a fare from there takes in."""
    basis: TakingsBasis
    streets: Ints
    """The keys of small squares that many cabs passed, which draw the city without tiles."""
    street_counts: Ints
    """How busy each square is, for its shade."""
