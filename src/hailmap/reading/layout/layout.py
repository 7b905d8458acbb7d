"""The decisions on how one file is read."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from hailmap.geo.datums import WGS84
from hailmap.geo.zones import Zones
from hailmap.reading.layout.time_columns import (
    TimeColumn,
)
from hailmap.reading.parse.job_types import JobCodes
from hailmap.reading.parse.positions import read_positions
from hailmap.reading.parse.schemas import Roles, fix_evidence
from hailmap.reading.parse.statuses import StatusCodes
from hailmap.reading.parse.trip_states import TripStates


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Every decision about a file. `columns` pairs each role with a position, from "1"."""

    kind: Literal["fixes", "trips"]
    columns: tuple[tuple[str, str], ...]
    times: tuple[TimeColumn, ...]
    header: tuple[str, ...] | None
    known_as: str | None
    driver_prefix: str
    numeric: tuple[str, ...]
    encoding: str | None = None
    separator: str | None = None
    decimal: str = "."
    date_order: str | None = None
    time_format: str | None = None
    status_codes: StatusCodes | None = None
    job_codes: JobCodes | None = None
    distance_unit_m: float | None = None
    duration_unit_s: float | None = None
    step_s: float | None = None
    axis_order: str | None = None
    degree_scale: float | None = None
    datum: str = WGS84
    trip_states: TripStates | None = None
    file_per_trip: bool = False
    track_per_order: bool = False
    """Whether the fixes are of many cabs that nothing names, so that only orders part them."""

    @property
    def roles(self) -> Roles:
        return dict(self.columns)

    @property
    def status_column(self) -> str:
        return self.roles.get("occupied") or self.roles["vacant"]

    @property
    def has_end_time(self) -> bool:
        return bool(self.roles.keys() & {"end_time", "duration", "polyline"})

    @property
    def evidence(self) -> Literal["flag", "order", "stay", "records"]:
        """What shows a pick-up."""
        if self.file_per_trip:
            return "order"
        return "records" if self.kind == "trips" else fix_evidence(self.roles)

    def positions(self, rows: pl.DataFrame, zones: Zones | None) -> dict[str, pl.Series]:
        return read_positions(
            rows, self.roles, self.axis_order, self.datum, zones, self.degree_scale
        )
