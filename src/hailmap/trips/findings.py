"""What `inspect` found, as data and in words."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from shlex import quote
from typing import Any

from hailmap import notebook
from hailmap.atomic_write import replacing
from hailmap.config import config_text
from hailmap.reading.as_options import Group, as_tables
from hailmap.trips.checks import fleet_fault
from hailmap.trips.tally import Tally, account

NEAR_M = 300
SHOWN = 3
MISSING_DAYS = 10
BAR = 40
EVIDENCE = {
    "flag": "fixes with a status",
    "order": "fixes with order IDs",
    "stay": "fixes without a status",
    "records": "trip records",
}


@dataclass(frozen=True)
class Coverage:
    """How many POIs could be used, and how well they cover the pick-ups."""

    read: int
    placed: int
    classed: int
    pickups_near: float | None
    """The share of pick-ups with a POI within `NEAR_M`."""
    unmapped: dict[str, int]
    """The commonest categories without a class."""
    left_out: dict[str, int]
    """How many of those that were read are `closed` or `repeated`."""


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found."""

    groups: list[Group]
    settings: dict[str, Any]
    """What holds for all files: the time zone, the zones, and any other option given."""
    tally: Tally
    examples: dict[str, list[tuple[str, int]]]
    """For each reason to reject a row, the file and line of the first few."""
    trips: int
    searches: int
    days: list[date]
    """The local days with a pick-up or a track."""
    days_off: str | None
    """The weekend, and whose holidays count. None without trips."""
    interval_s: int | None
    """The median time between a cab's fixes."""
    pickups_by_hour: list[int]
    pois: Coverage | None

    @property
    def refusal(self) -> str | None:
        """What is wrong with the fleet's devices as a whole, if anything."""
        return fleet_fault(self.tally)

    @property
    def missing_days(self) -> list[date]:
        span = (self.days[-1] - self.days[0]).days if self.days else 0
        return sorted({self.days[0] + timedelta(day) for day in range(span)} - set(self.days))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the decisions as a file for `config`."""
        shared, tables = as_tables(self.groups)
        with replacing(path) as file:
            file.write(config_text(self.settings | shared, tables, Path(path).parent).encode())

    def described(self) -> list[str]:
        """Lines for a person to read."""
        return list(_findings(self))

    def __repr__(self) -> str:
        return f"<hailmap inspection: {self.trips:,} trips, {self.searches:,} searches>"

    def _repr_html_(self) -> str:
        return notebook.titled("How the files are read", notebook.lines(self.described()))


def _findings(found: Inspection) -> Iterator[str]:
    for group in found.groups:
        yield _some(group.names, SHOWN)
        known = [f"the {group.known_as} layout"] if group.known_as else []
        yield "  " + "; ".join([EVIDENCE[group.evidence], *known, *group.remarks])
        yield from _options(group.settings)
    yield "All files"
    yield from _options(found.settings)
    yield ""
    yield from account(found.tally.summary())
    for reason, rows in found.examples.items():
        yield f"  {reason}: " + ", ".join(f"{file}:{line}" for file, line in rows)
    for reason in dict.fromkeys(found.tally.skipped.values()):
        names = [name for name, why in found.tally.skipped.items() if why == reason]
        yield f"  skipped, {reason}: {_some(names, SHOWN)}"
    yield from found.tally.named_devices()
    if found.refusal:
        yield f"`build` would refuse this input: {found.refusal}"
    yield ""
    yield f"{found.trips:,} trips and {found.searches:,} searches"
    if found.days:
        missing = _some(found.missing_days, MISSING_DAYS) or "none"
        yield f"Days: {found.days[0]} to {found.days[-1]}. Missing: {missing}"
    if found.days_off:
        yield f"Days off: {found.days_off}"
    if found.interval_s is not None:
        yield f"Sampling interval: {found.interval_s} s (median)"
    if found.trips:
        yield "Pick-ups by local hour"
        for hour, count in enumerate(found.pickups_by_hour):
            bar = "#" * round(BAR * count / max(found.pickups_by_hour))
            yield f"  {hour:02} {count:>10,} {bar}".rstrip()
    if found.pois:
        yield from _coverage(found.pois)


def _coverage(pois: Coverage) -> Iterator[str]:
    yield f"\n{pois.read:,} POIs, {pois.placed:,} with a position, {pois.classed:,} with a class"
    for reason, count in sorted(pois.left_out.items()):
        yield f"{count:,} left out as {reason}"
    if pois.pickups_near is not None:
        yield f"{pois.pickups_near:.0%} of pick-ups have a POI within {NEAR_M} m"
    if pois.unmapped:
        names = ", ".join(f"{name} ({count:,})" for name, count in pois.unmapped.items())
        yield f"Commonest categories without a class (see --poi-classes): {names}"


def _options(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        option = f"  --{name.replace('_', '-')}"
        text = "tab" if value == "\t" else str(value)
        yield option if value is True else f"{option} {quote(text)}"


def _some(items: Sequence[object], shown: int) -> str:
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more
