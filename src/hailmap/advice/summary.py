"""What a model was built from, as data and in words. Neither names a driver."""

from typing import Any

from hailmap.advice.parts import ModelParts
from hailmap.settings import GOALS

DATA_LINE = "{trips:,} trips and {searches:,} searches, {first_pickup:.10} to {last_pickup:.10}"
POI_LINE = (
    "{pois[read]:,} POIs, {pois[classed]:,} with a class; "
    "{pois[pickups_covered]:.0%} of pick-ups are in an area with POIs"
)
SIZE_LINE = "{areas:,} areas, {points:,} points, {drivers:,} drivers, {timezone}"
SMALL_FLEET_LINE = (
    "No points, map layers or backdrop: a place needs {settings[min_cabs]} distinct cabs, and the "
    "data has {small_fleet}. --min-cabs 1 shows them all, with regular riders' doors."
)


def summary(model: ModelParts) -> dict[str, Any]:
    """The model's ID, sizes and facts."""
    return {
        "id": model.id,
        "areas": int(model.advisable.sum()),
        "points": int((model.points.of_area >= 0).sum()),
        "drivers": len(model.drivers),
        "timezone": model.clock.timezone,
        "goals": list(GOALS) if model.waits else ["demand"],
        "stands": len(model.waits.stands.area) if model.waits else 0,
        "constants": model.waits.constants._asdict() if model.waits else None,
        **model.facts,
    }


def summary_lines(model: ModelParts) -> list[str]:
    """The account of the data's rows, and the model's sizes."""
    from hailmap.trips.tally import account  # Only here, as it loads Polars.

    return [*account(model.facts), *size_lines(model)]


def size_lines(model: ModelParts) -> list[str]:
    """How much the model was built from, and how much it holds."""
    facts = summary(model)
    lines = [DATA_LINE, *([POI_LINE] if "pois" in facts else []), SIZE_LINE]
    if "days_off" in facts:
        lines.append("Days off: {days_off}")
    if "context" in facts:
        lines.append("Context that changes demand: {context}")
    if "small_fleet" in facts:
        lines.append(SMALL_FLEET_LINE)
    return [line.format_map(facts) for line in lines]
