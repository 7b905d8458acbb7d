"""What a model keeps for people to look at."""

from dataclasses import dataclass

from hailmap.arrays import Floats, Ints


@dataclass(frozen=True)
class MapInfo:
    names: list[str]
    """Of each area, or empty."""
    days: Ints
    """The days of data behind each slot."""
    trip_value: Floats
    """Slots x areas: what a fare from there takes in."""
    basis: str
    """What takings are: see `features.fares`."""
    streets: Ints
    """The keys of small squares that many cabs passed, which draw the city without tiles."""
    street_counts: Ints
