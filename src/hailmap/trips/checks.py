"""Refusing input whose rows are readable one by one, but wrong as a whole."""

import polars as pl

from hailmap.errors import InputError
from hailmap.ids import unpadded
from hailmap.trips.tally import Tally, account

TOO_FAST_SHARE, TOO_FAST_ROWS = 0.2, 100
BOOKED_TRIP = "booked trip"


def nothing_left(name: str, tally: Tally) -> InputError:
    """The error for an input that gave no trips."""
    if tally.rejected["no driver"] > tally.kept:
        remedy = "Give every row its driver's ID."
    elif tally.stretches[BOOKED_TRIP]:
        remedy = (
            "Only street hails are learned from. Check --street and --booked, or give --columns "
            "job_type=none,booked=none to learn from jobs of every type."
        )
    else:
        remedy = (
            "Give data that shows both ends of some trips, or set --columns or --occupied if the "
            "file was misread."
        )
    return InputError(f"{name}: no trips found ({'; '.join(account(tally.summary()))}). {remedy}")


def check_sound(name: str, tally: Tally, trips: pl.DataFrame | None) -> None:
    """Refuse an input with many impossible moves, no trips, or a driver spelled two ways."""
    if (too_fast := tally.rejected["impossible speed"]) > max(
        TOO_FAST_ROWS, TOO_FAST_SHARE * tally.rows
    ):
        raise InputError(
            f"{name}: {too_fast:,} of {tally.rows:,} rows move impossibly fast, so the rest cannot "
            "be trusted. Check for times without AM or PM, and for cabs that share an ID. If the "
            "speeds are real, give --max-speed-kmh."
        )
    if trips is None or trips.is_empty():
        raise nothing_left(name, tally)
    spellings: dict[str, str] = {}
    for driver in trips["driver"].unique().cast(pl.String).sort():
        first = spellings.setdefault(unpadded(driver), driver)
        if first != driver:
            raise InputError(
                f"{name}: the drivers {first!r} and {driver!r} differ only in leading zeros, which "
                "spreadsheets drop. Spell them alike if they are one, or else add a letter."
            )
