"""What a model keeps for people to look at."""

from dataclasses import dataclass, replace
from typing import Literal

from hailmap.arrays import Bools, Floats, Ints

TakingsBasis = Literal["tariff", "recorded fares", "occupied minutes"]


@dataclass(frozen=True)
class StreetLine:
    """An unbroken stretch of one street, simplified for drawing."""

    name: str
    major: bool
    """Whether it is a main road, to be drawn and named first."""
    lat: Floats
    lon: Floats


@dataclass(frozen=True)
class MapInfo:
    """Names and layers for the map. No advice is planned from them."""

    names: list[str]
    """By area: the name of its busiest point, or of its centre if it has none. Empty if unknown."""
    addresses: list[str]
    """By area: the cross streets of that same place. Empty if unknown."""
    point_names: list[str]
    """By point: a stand or landmark, or else the address. Empty if unknown."""
    point_addresses: list[str]
    """By point: its cross streets, or one street if no crossing is near. Empty if unknown."""
    street_lines: list[StreetLine]
    """The named streets within the city, if the model was built with any."""
    shown: Bools
    """Slots x areas: whether enough distinct cabs picked up there and then to draw it."""
    trip_value: Floats
    """Slots x areas: what a fare from there takes in."""
    basis: TakingsBasis
    streets: Ints
    """The keys of small squares that many cabs passed, which draw the city without tiles."""
    street_counts: Ints
    """How busy each square is, for its shade."""

    def named_by(self, busiest: Ints) -> "MapInfo":
        """The same, with each area named as one of its points is. For point -1 nothing changes."""
        names, addresses = list(self.names), list(self.addresses)
        for area, point in enumerate(busiest.tolist()):
            if point >= 0:
                names[area], addresses[area] = self.point_names[point], self.point_addresses[point]
        return replace(self, names=names, addresses=addresses)
