"""An answer as users get it."""

import os
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Point:
    """A position, in the datum of the answer."""

    lat: float
    """The latitude, in degrees."""
    lon: float
    """The longitude, in degrees."""


@dataclass(frozen=True)
class Area:
    """One advised area, with its reasons."""

    area: str
    """The area's ID."""
    name: str
    """What to call its first point: a stand or landmark, else its address, else the way there."""
    address: str | None
    """The cross streets of its first point, if the model was built with streets."""
    lat: float
    """The latitude of its centre."""
    lon: float
    """The longitude of its centre."""
    points: list[Point]
    """The places to stop at, best first."""
    score: float
    """What the goal ranks by. Higher is better."""
    wait_min: float | None
    """The expected minutes from now to a fare, the drive included."""
    wait_low_min: float | None
    """One cab in ten should have a fare sooner."""
    wait_high_min: float | None
    """One cab in ten should have to wait longer."""
    drive_min: float | None
    """The minutes to drive there. 0 means stay."""
    pickups: int
    """The evidence: pick-ups seen in this area and slot."""
    route: list[Point]
    """Where to turn on the way, and last the first point, or the centre if there is none."""


@dataclass(frozen=True)
class Advice:
    """Where one cab should go: areas, best first, and a note on every fallback."""

    areas: list[Area]
    """Best first. Empty if there is no advice."""
    notes: list[str]
    """Each fallback or fault, in words."""
    ask_again_min: float
    """When a cab that is still vacant should ask again."""
    advice_id: str = field(default_factory=lambda: os.urandom(16).hex(), compare=False)
    """Names this answer, as in the service's log. It is random, and `==` ignores it."""

    def to_dict(self) -> dict[str, Any]:
        """The same as plain values, as the service sends it."""
        return asdict(self)
