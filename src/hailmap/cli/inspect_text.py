"""What `hailmap inspect` prints."""

from collections.abc import Iterator, Sequence
from shlex import quote
from typing import Any

from hailmap.trips.inspection import NEAR_M, Coverage, Inspection
from hailmap.trips.tally import account

SHOWN = 3
MISSING_DAYS = 10
BAR = 40
EVIDENCE = {
    "flag": "fixes with a status",
    "order": "fixes with order IDs",
    "stay": "fixes without a status",
    "records": "trip records",
}


def findings(found: Inspection) -> Iterator[str]:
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
