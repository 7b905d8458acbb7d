"""Questions and answers, as columns for many cabs and as objects for one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hailmap.arrays import Floats, Ints


class Queries(NamedTuple):
    lat: Floats
    lon: Floats
    time: Ints
    """Unix seconds, or -1 where it was unreadable."""
    driver: Ints
    """Driver numbers, or -1 for a name that the model does not know."""

    def where(self, rows: Ints) -> "Queries":
        return Queries(self.lat[rows], self.lon[rows], self.time[rows], self.driver[rows])


class Cab(NamedTuple):
    """A row of `Queries`."""

    lat: float
    lon: float
    time: int
    driver: int


class Answers(NamedTuple):
    area: Ints
    """Queries x ranks, filled with -1."""
    figures: dict[str, Floats]
    """Queries x ranks, in the order of `Area`. NaN where the data cannot tell."""
    notes: Ints
    slot: Ints


@dataclass(frozen=True)
class Point:
    lat: float
    lon: float


@dataclass(frozen=True)
class Area:
    area: str
    name: str | None
    """From POIs or named polygons, if the model was built with any."""
    lat: float
    lon: float
    points: list[Point]
    """The places to stop at, best first."""
    score: float
    """What the goal ranks by. Higher is better."""
    wait_min: float | None
    """The expected minutes from now to a fare, the drive included."""
    wait_low_min: float | None
    wait_high_min: float | None
    """Eight cabs in ten should have a fare between these two."""
    drive_min: float | None
    """0 means stay."""
    pickups: int
    """The evidence: pick-ups seen in this area and slot."""


@dataclass(frozen=True)
class Advice:
    areas: list[Area]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        areas = [{**vars(a), "points": [dict(vars(p)) for p in a.points]} for a in self.areas]
        return {"areas": areas, "notes": self.notes}
