"""What was left out of the data and why, in plain words for the reports."""

from typing import Any, NamedTuple

SAMPLED_GAP = "gap in sampled trips"

ROWS = {
    "empty": "The row held no values.",
    "unreadable time": "The time was missing, or could not be read.",
    "unreadable position": "The position was missing, or could not be read.",
    "unreadable status": "The status, such as vacant or occupied, could not be read.",
    "no driver": "The row did not say which driver or cab it was from.",
    "marked as no trip": "The record was marked as cancelled, or as a drive without a passenger.",
    "impossible position": "The position was off the globe, or at latitude and longitude 0.",
    "impossible date": "The date was before 1990, or over a year in the future.",
    "far from the city": "The position was far outside the city.",
    "stray date": "The date was far from those of the other rows, as when a clock is wrong.",
    "duplicate": "The row repeated a trip, or a second for which the cab already had a position.",
    "impossible speed": "The cab would have had to move impossibly fast, as after a GPS error.",
    "impossible duration": "The trip ended before it began, or lasted too long to be real.",
    "before the prepared days": "The row came too late: its day had already been made final.",
    "prepared already": "The row had been added before.",
}
"""Why a row is rejected. The rows of faulty devices are rejected under the reasons in `DEVICES`."""

DEVICES = {
    "shared ID": "Several cabs reported under one ID, so its track jumped between them.",
    "rounded positions": "The device rounded its positions to about a kilometre.",
    "status never changes": "The cab drove for hours, and its status never changed.",
    "frozen position and status": "The device repeated one position and status for many hours.",
    "inverted status": "The device seemed to report occupied for vacant, and the reverse.",
    "overlapping trips": "One ID often had two trips at once, so several cabs must share it.",
}

STRETCHES = {
    "vacant flicker": "The cab showed vacant too briefly for a new passenger. Its trip goes on.",
    "occupied flicker": "The cab showed occupied too briefly for a trip. It counts as vacant.",
    "booked or off flicker": "The cab showed booked or off duty for a moment, which is ignored.",
    "meter on while parked": "The meter ran, but the cab went nowhere. It counts as vacant.",
    "on the way to a job": "The cab was driving to a booked job, so it could not be hailed.",
    "off duty": "The cab was off duty.",
    "break": "A vacant cab fell silent or went too long without a fare, as on a break.",
    "trip with an unseen end": "The data does not show where the trip began, or where it ended.",
    "trip cut by a silence": "The cab's signal was lost, or jumped, during the trip.",
    "trip too long": "The trip lasted too long to be real, as when a meter is left on.",
    "vacant with an unseen end": "The data does not show when the cab became vacant, or was hired.",
    "vacant until booked": "A vacant cab got a booked job, not a passenger from the street.",
    "vacant until off duty": "A vacant cab went off duty without finding a passenger.",
    "booked trip": "The trip was booked by radio, phone or app, so waiting would not have won it.",
    "trip from outside the zones": "The trip began outside all the zones that were given.",
    "trip on a stray date": "The trip was on a day with hardly any data, apart from the others.",
    "search on a stray date": "The search was on a day with hardly any data, apart from the rest.",
    "order of one fix": "The order had only one position, which shows no trip.",
    "order entering at the edge": "The trip came from outside the region that the data covers.",
    "order under way at the start": "The trip was already under way when the data begins.",
    "parking": "The cab stood for too long to have been waiting for a passenger.",
    "stay with no trip after it": "The cab stopped, and then moved too little for a trip.",
    "gap among overlapping trips": "The driver's trips overlap, so the time between is unknown.",
    SAMPLED_GAP: "Only some trips are in the data, so a gap may hide another trip.",
}
"""Why a stretch becomes no trip or search."""

SMALLEST_SHARE = 0.001


class Reason(NamedTuple):
    """One line of a breakdown."""

    words: str
    name: str
    """As the commands print it. Empty for what was kept."""
    number: int
    share: str
    """Empty for devices and files, whose total is unknown."""


class Breakdown(NamedTuple):
    """Rows, stretches, devices or files, counted by what became of them."""

    unit: str
    lead: str
    """A sentence or two to put above the reasons."""
    reasons: list[Reason]


def breakdowns(summary: dict[str, Any]) -> list[Breakdown]:
    """Explain the counts of rows, stretches, faulty devices and skipped files.

    Args:
        summary: From `Tally.summary`. Or a model's facts, which also count the kept stretches.
    """
    found = [_rows(summary), _stretches(summary)]
    if devices := summary.get("devices"):
        reasons = [Reason(DEVICES.get(why, ""), why, n, "") for why, n in devices.items()]
        found.append(Breakdown("Devices", "These devices were faulty, and need a check.", reasons))
    if files := summary.get("skipped_files"):
        reasons = [Reason(f"{why[0].upper()}{why[1:]}.", "", n, "") for why, n in files.items()]
        found.append(Breakdown("Files", "These files had no rows to read.", reasons))
    return [breakdown for breakdown in found if breakdown.reasons]


def remarks(summary: dict[str, Any]) -> list[str]:
    """What else a reader should know of how the data was read, given a `Tally.summary`."""
    lines = []
    if unknown := summary.get("no_drop_off"):
        lines.append(f"Trips kept as pick-ups, though their drop-off is unknown: {unknown:,}")
    for encoding, files in summary.get("encodings", {}).items():
        lines.append(f"Files read as {encoding}: {files:,}. If that is wrong, give --encoding.")
    if SAMPLED_GAP in summary["set_aside"]:
        lines.append(
            "The trips look like a sample: so many gaps have room for another trip that they are "
            "not taken as searches. If every trip of each driver is there, give --trust-gaps."
        )
    if "stay" in summary["evidence"]:
        lines.append("Pick-ups are inferred from stays, and many are only stops: there is no flag.")
    return lines


def _rows(summary: dict[str, Any]) -> Breakdown:
    rows, rejected = summary["rows"], summary["rejected"]
    kept = {"Kept.": rows - sum(rejected.values())}
    return Breakdown(
        "Rows", f"The files held {rows:,} rows.", _shares(kept, rejected, ROWS | DEVICES)
    )


def _stretches(summary: dict[str, Any]) -> Breakdown:
    lead = (
        "The kept rows were cut into stretches: times in which a cab stayed occupied, or vacant. "
        "Those that are not a real trip or a search for a passenger were set aside."
    )
    # With --days the trips are those of the last days, and the tally may be of more.
    if "trips" in summary and not summary["settings"].get("days"):
        kept = {
            "Kept as trips: a passenger was in the cab.": summary["trips"],
            "Kept as searches: a vacant cab found a passenger in the street.": summary["searches"],
        }
    else:
        kept = {}
        lead += f" The shares are of those {sum(summary['set_aside'].values()):,}."
    return Breakdown("Stretches", lead, _shares(kept, summary["set_aside"], STRETCHES))


def _shares(kept: dict[str, int], left_out: dict[str, int], words: dict[str, str]) -> list[Reason]:
    """A line for each count, with its share of them all. An unknown reason has only its name."""
    total = sum(kept.values()) + sum(left_out.values())
    lines = [(text, "", number) for text, number in kept.items()]
    lines += [(words.get(why, ""), why, number) for why, number in left_out.items()]
    return [Reason(text, why, number, _percent(number, total)) for text, why, number in lines]


def _percent(number: int, total: int) -> str:
    """A share, which is never rounded to none or to all."""
    if 0 < number < SMALLEST_SHARE * total:
        return f"under {SMALLEST_SHARE:.1%}"
    if 0 < total - number < SMALLEST_SHARE * total:
        return f"over {1 - SMALLEST_SHARE:.1%}"
    return f"{number / max(total, 1):.1%}"
