"""An answer as users get it."""

import os
from dataclasses import asdict, dataclass, field
from typing import Any

from hailmap import notebook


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

    def __repr__(self) -> str:
        best = f", first {self.areas[0].name!r}" if self.areas else ""
        return f"<hailmap advice: {len(self.areas)} areas{best}, {len(self.notes)} notes>"

    def _repr_html_(self) -> str:
        notes = notebook.paragraphs(f"Note: {note}" for note in self.notes)
        if not self.areas:
            return notebook.titled("No advice", notes)
        header, *rows = advice_rows(self)
        return notebook.titled("Where to go", notebook.table(header, rows), notes)


def advice_rows(advice: Advice) -> list[list[str]]:
    """A table for a person to read: its header, and then a row for each area."""
    rows = [["#", "area", "stop at", "drive", "wait (8 in 10)", "pick-ups", "score", "name"]]
    for rank, area in enumerate(advice.areas, 1):
        centre = f"{area.lat:.5f}, {area.lon:.5f} (centre)"
        stop = next((f"{p.lat:.5f}, {p.lon:.5f}" for p in area.points), centre)
        drive = wait = "-"
        if area.wait_min is not None:
            drive = f"{area.drive_min:.1f} min" if area.drive_min else "stay"
            wait = f"{area.wait_min:.1f} min ({area.wait_low_min:.0f}-{area.wait_high_min:.0f})"
        figures = [drive, wait, str(area.pickups), f"{area.score:.3g}"]
        rows.append([str(rank), area.area, stop, *figures, area.name])
    if any(area.address for area in advice.areas):
        addresses = ["address", *(area.address or "" for area in advice.areas)]
        rows = [[*row, address] for row, address in zip(rows, addresses, strict=True)]
    return rows
