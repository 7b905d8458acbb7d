"""The index of a folder of prepared days: its format, its files, and the migration from format 1.

The names of these models' fields are the format. They are copied to and from the code's own
classes one by one, so that a rename there leaves stored folders readable. Further keys, tables and
columns need no new version, if a reader can do without them.
"""

import json
import secrets
from pathlib import Path
from typing import Any, Literal, Self

import polars as pl
from pydantic import BaseModel, ConfigDict

from hailmap.atomic_write import replacing
from hailmap.errors import InputError
from hailmap.reading.formats.sources import PREPARED_INDEX
from hailmap.reading.formats.write import write_table
from hailmap.settings import Cleaning, Preparing, Settings
from hailmap.trips.extent import Extent

VERSION = 2


class Stored(BaseModel):
    model_config = ConfigDict(extra="allow", ser_json_inf_nan="strings")


class StoredTiling(Stored):
    kind: Literal["grid", "h3"]
    size: int | float
    """The side of a cell in metres, or H3's resolution."""

    @classmethod
    def of(cls, settings: Preparing | Settings) -> Self:
        if settings.h3 is None:
            return cls(kind="grid", size=settings.cell_m)
        return cls(kind="h3", size=settings.h3)

    @property
    def option(self) -> str:
        """As it is given on the command line."""
        return f"--h3 {self.size}" if self.kind == "h3" else f"--cell-m {self.size:g} and no --h3"


class StoredExtent(Stored):
    """The `Extent` of the first addition, which cleans all later ones too."""

    lat: float
    lon: float
    first_s: int
    time_step_s: int
    only_orders: bool
    box: tuple[float, float, float, float]

    @classmethod
    def of(cls, extent: Extent) -> Self:
        return cls(
            lat=extent.lat,
            lon=extent.lon,
            first_s=extent.first_s,
            time_step_s=extent.time_step_s,
            only_orders=extent.only_orders,
            box=extent.box,
        )

    def as_extent(self) -> Extent:
        """It has no stray days, as each addition rejects its own rows of those."""
        return Extent(
            lat=self.lat,
            lon=self.lon,
            stray_days=[],
            first_s=self.first_s,
            time_step_s=self.time_step_s,
            only_orders=self.only_orders,
            box=self.box,
        )


class DayFile(Stored):
    """One table's rows of one local day. An addition may replace those that are not final."""

    table: str
    day: int
    file: str
    final: bool
    period_s: int | None = None
    """When its period begins. Earlier releases had one open period, from `settled_s` on."""


class Addition(Stored):
    """One call of `prepare`: about when its data ended, and the summary of its `Tally`."""

    last_s: int
    evidence: list[str]
    rows: int
    rejected: dict[str, int]
    set_aside: dict[str, int]
    skipped_files: dict[str, int]


class Index(Stored):
    version: int = VERSION
    timezone: str
    tiling: StoredTiling
    cleaning: dict[str, int | float]
    extent: StoredExtent
    settled_s: int = 0
    """What begins before this is final."""
    days: list[DayFile] = []
    carried: list[str] = []
    """The files of the open periods' rows, which later additions read again."""
    carried_until_s: dict[str, int] = {}
    """The time of each such file's last row. Earlier releases did not note it."""
    set_aside: dict[int, dict[str, int]] = {}
    """The stretches that were set aside in each period, by its end. Earlier releases counted them
    in the additions."""
    order_hash: Literal["blake2b", "polars"] = "blake2b"
    """How the carried rows' order IDs are hashed. Only format 1 used Polars."""
    additions: list[Addition] = []

    @property
    def last_s(self) -> int:
        """About when the bulk of the data ends."""
        return max(addition.last_s for addition in self.additions)

    def start_s(self, day: DayFile) -> int:
        """When the period of a file that is not final begins."""
        return self.settled_s if day.period_s is None else day.period_s

    def periods(self) -> list[int]:
        """When each open period begins, in order."""
        return sorted({self.settled_s, *(self.start_s(day) for day in self.days if not day.final)})

    def period_of(self, time_s: int) -> int:
        """When the open period that holds a time begins, or the first if the time is final."""
        return max((start for start in self.periods() if start <= time_s), default=self.settled_s)

    def write(self, folder: Path) -> None:
        with replacing(folder / PREPARED_INDEX) as file:
            file.write(self.model_dump_json(indent=1).encode())


def read_file(folder: Path, name: str, columns: pl.Expr | str = "*") -> pl.DataFrame:
    """Read a file that the index lists."""
    try:
        return pl.scan_parquet(folder / name, glob=False).select(columns).collect()
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{folder / name}: missing or damaged. Restore it, or prepare a new folder."
        ) from error


def write_file(folder: Path, group: str, name: str, rows: pl.DataFrame) -> str:
    """Write a file under a new name, and return that name for the index."""
    path = f"{group}/{name}-{secrets.token_hex(4)}.hailmap.parquet"
    write_table(rows, folder / path)
    return path


def stored_cleaning(settings: Cleaning) -> dict[str, int | float]:
    """The cleaning settings, under their names in the format."""
    return {
        "gap_s": settings.gap_s,
        "max_speed_kmh": settings.max_speed_kmh,
        "city_radius_m": settings.city_radius_m,
        "flicker_s": settings.flicker_s,
        "min_trip_m": settings.min_trip_m,
        "max_trip_s": settings.max_trip_s,
        "max_search_s": settings.max_search_s,
        "min_stay_s": settings.min_stay_s,
        "max_stay_s": settings.max_stay_s,
    }


def read_index(folder: Path, settings: Preparing | Settings) -> Index:
    """Read a folder's index of any format, and refuse settings that differ from its own."""
    try:
        stored = json.loads((folder / PREPARED_INDEX).read_bytes())
        version = stored["version"]
        index = None if version > VERSION else Index.model_validate(_migrated(stored))
    except (ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(
            f"{folder / PREPARED_INDEX}: damaged ({cause}). Prepare a new folder."
        ) from error
    if index is None:
        raise InputError(f"{folder}: has format version {version}. Upgrade hailmap.")
    differing = [
        f"--{name.replace('_', '-')} {index.cleaning[name]}"
        for name, value in stored_cleaning(settings).items()
        if index.cleaning.get(name, value) != value
    ]
    if index.tiling.option != StoredTiling.of(settings).option:
        differing.append(index.tiling.option)
    if differing:
        raise InputError(f"{folder}: was prepared with {', '.join(differing)}. Give the same.")
    return index


def _migrated(stored: dict[str, Any]) -> dict[str, Any]:
    """An index of any earlier format, in the present one."""
    if stored["version"] == 1:
        cleaning = dict(stored.pop("settings"))
        tiling = {"kind": "grid", "size": cleaning.pop("cell_m")}
        del stored["extent"]["stray_days"]
        stored |= {"version": 2, "cleaning": cleaning, "tiling": tiling, "order_hash": "polars"}
    return stored
