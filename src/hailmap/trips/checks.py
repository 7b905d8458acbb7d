"""Refusing input whose rows are readable one by one, but wrong as a whole."""

import logging
import math

import polars as pl

from hailmap.errors import InputError
from hailmap.geo.distance import DEGREE_M
from hailmap.ids import unpadded
from hailmap.trips.devices import INVERTED, ROUNDED, SHARED_ID, STUCK, looks_inverted
from hailmap.trips.rounding import coarse_decimals
from hailmap.trips.tally import Tally, account

TOO_FAST_SHARE, TOO_FAST_ROWS = 0.2, 100
PLACEHOLDER_IDS = 3
"""Up to this many shared IDs are placeholders, and say nothing about the other cabs."""
SHOWN_DEVICES = 10
BOOKED_TRIP = "booked trip"

logger = logging.getLogger("hailmap")


def nothing_left(name: str, tally: Tally) -> InputError:
    """The error for an input that gave no trips."""
    if tally.rejected["no driver"] > tally.kept:
        remedy = "Give every row its driver's ID."
    elif tally.rejected[STUCK] + tally.rejected[INVERTED] > tally.kept:
        remedy = (
            "Check the status column with --columns and --occupied. If the cabs do not set it, "
            "give --columns occupied=none to infer pick-ups from stays."
        )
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


def fleet_fault(tally: Tally) -> str | None:
    """What is wrong with so many devices that the rest cannot be trusted, and the remedy."""
    if tally.rejected[ROUNDED] > tally.kept:
        return (
            "positions are rounded to 2 decimals, or about a kilometre, which hides short trips "
            "and where cabs drove. Export them with five decimals or more."
        )
    too_fast = tally.rejected["impossible speed"]
    if len(tally.devices.get(SHARED_ID, ())) > PLACEHOLDER_IDS or not tally.kept:
        too_fast += tally.rejected[SHARED_ID]
    if too_fast > max(TOO_FAST_ROWS, TOO_FAST_SHARE * tally.rows):
        return (
            f"{too_fast:,} of {tally.rows:,} rows are of cabs that move impossibly fast, so the "
            "rest cannot be trusted. Check for times without AM or PM, and "
            "for cabs that share an ID. If the speeds are real, give --max-speed-kmh."
        )
    occupied, vacant = tally.faster["occupied"], tally.faster["vacant"]
    if pl.select(looks_inverted(pl.lit(occupied), pl.lit(vacant))).item():
        return (
            f"the status looks inverted. In {vacant:,} of {occupied + vacant:,} pairs of "
            "stretches, the cab made more headway while read as vacant than while read as "
            "occupied, so the pick-ups would be drop-offs. Swap the two with --occupied and "
            "--vacant (--occupied 0 --vacant 1, if 0 means hired), or give --trust-status if the "
            "status is right as it is read."
        )
    return None


def check_devices(name: str, tally: Tally) -> None:
    """Refuse an input with a `fleet_fault`, or else name its faulty devices in the log.

    Their IDs go to the log because the summary goes into model files and reports.
    """
    if fault := fleet_fault(tally):
        raise InputError(f"{name}: {fault}")
    for line in tally.named_devices(SHOWN_DEVICES):
        logger.warning(line)


def _check_positions(name: str, trips: pl.DataFrame, area_m: float) -> None:
    """Refuse pick-ups that are rounded too coarsely for areas `area_m` wide."""
    decimals = coarse_decimals(trips)
    if decimals and (step_m := DEGREE_M / 10**decimals) > area_m:
        raise InputError(
            f"{name}: positions are rounded to {decimals} decimals, or {step_m:,.0f} m, so "
            "pick-ups would fall in the wrong areas. Export them with five decimals or more, or "
            f"use areas wider than that, such as --cell-m {2 * step_m:.0f}."
        )


def check_sound(
    name: str, tally: Tally, trips: pl.DataFrame | None, area_m: float = math.inf
) -> None:
    """Refuse an input with a faulty fleet, no trips, rough positions or an ID spelled two ways."""
    check_devices(name, tally)
    if trips is None or trips.is_empty():
        raise nothing_left(name, tally)
    _check_positions(name, trips, area_m)
    spellings: dict[str, str] = {}
    for driver in trips["driver"].unique().cast(pl.String).sort():
        first = spellings.setdefault(unpadded(driver), driver)
        if first != driver:
            raise InputError(
                f"{name}: the drivers {first!r} and {driver!r} differ only in leading zeros, which "
                "spreadsheets drop. Spell them alike if they are one, or else add a letter."
            )
