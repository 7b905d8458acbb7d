"""Format 2 of the model file. These field names are the format, and nothing else is.

Changing one needs a new `VERSION` and a step in `migrations.py`. A field with a default may be
absent from a file. The docstrings of the classes that `save_load.py` makes from these say what
each field means.
"""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

VERSION = 2
Array = np.ndarray
ScorerTree = dict[str, Any]
"""See `scorers.py`."""


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, defer_build=True)


class GridEntry(Entry):
    kind: Literal["grid"] = "grid"
    cell_m: float


class HexagonsEntry(Entry):
    kind: Literal["h3"] = "h3"
    resolution: int


class ZonesEntry(Entry):
    kind: Literal["zones"] = "zones"
    ids: list[str]
    lat: Array
    lon: Array
    wkb: Array
    size_m: float


TilingEntry = GridEntry | HexagonsEntry | ZonesEntry


class ClockEntry(Entry):
    slots: Literal["24 workday hours, 24 hours of days off"] = (
        "24 workday hours, 24 hours of days off"
    )
    timezone: str
    first_day: int
    days_off: Array


class CountsEntry(Entry):
    pickups: Array
    vacant_min: Array
    days: Array


class PointsEntry(Entry):
    lat: Array
    lon: Array
    of_area: Array
    scorer: ScorerTree | None


class RoadsEntry(Entry):
    first: Array
    to: Array
    minutes: Array
    pace: Array
    min_a_m: float


class NearEntry(Entry):
    first: Array
    area: Array
    weight: Array


class StandsEntry(Entry):
    area: Array
    wait_min: Array
    min_a_cab: Array
    range: Array
    grounds: Array


class WaitsEntry(Entry):
    week: Literal["7 kinds of day, 24 hours each"] = "7 kinds of day, 24 hours each"
    reach_m: float
    market_factor: float | None
    prior: float | None
    half_life_days: float | None
    roads: RoadsEntry
    near: NearEntry | None
    demand: Array
    vacant: Array
    local_factor: Array
    gain_min: Array
    worth_a_min: Array
    stands: StandsEntry
    tracked: bool


class StreetLinesEntry(Entry):
    names: list[str]
    major: Array
    ends: Array
    """Where each line's positions end in `lat` and `lon`."""
    lat: Array
    lon: Array


class MapEntry(Entry):
    names: list[str]
    addresses: list[str] | None = None
    point_names: list[str] | None = None
    point_addresses: list[str] | None = None
    street_lines: StreetLinesEntry | None = None
    shown: Array
    trip_value: Array
    basis: Literal["tariff", "recorded fares", "occupied minutes"]
    streets: Array
    street_counts: Array


class Manifest(Entry):
    id: str
    tiling: TilingEntry
    area_keys: Array
    advisable: Array
    clock: ClockEntry
    drivers: list[str]
    counts: CountsEntry
    demand: ScorerTree
    points: PointsEntry
    waits: WaitsEntry | None
    map: MapEntry
    inferred: bool
    last_pickup_s: int
    facts: dict[str, Any]
    context: ScorerTree | None = None
    """Left out by a model without context, which earlier releases can then open."""
