"""Which column holds what, by its values, where names do not tell."""

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_name import ABSENT, named_roles, undecided
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.positions import PAIR, POLYLINE
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.statuses import STATUS_WORDS, status_key
from hailmap.reading.parse.times import EARLIEST_S, LATEST_S, read_times, with_dates
from hailmap.reading.parse.values import as_degrees, as_number, as_text, most
from hailmap.reading.parse.vocabulary import plain

TAXI_LATITUDES = (-60, 72)
CITY_DEGREES = 2
STATUS_CODES = 12


def content_of(cells: pl.Series) -> str:
    """One of empty, time, date, clock, position, polyline, degrees, flag, decimal, whole, text."""
    cells = cells.drop_nulls()
    text = as_text(cells)
    if not text.count():
        return "empty"
    if most(text.str.contains(POLYLINE)):
        return "polyline"
    if most(text.str.contains(PAIR) & (text.str.count_matches(r"\.\d") >= 2)):
        return "position"
    if most(text.str.contains(r"^(1899-12-3\d |1900-01-0\d )?\d\d?:\d\d(:[\d.,]+)?\s?\w?\w?$")):
        return "clock"
    if is_time(cells):
        return "time"
    if is_time(with_dates(cells, pl.Series(["12:00"]))):
        return "date"
    flags = [value for value in text.unique() if status_key(value) in STATUS_WORDS]
    if text.is_in(flags).sum() >= 0.9 * len(text):
        return "flag"
    numbers = as_degrees(cells)
    if not most(numbers.is_not_null()):
        return "text"
    placed = numbers != 0
    near = ((numbers - median_degrees(cells)).abs() < CITY_DEGREES) & (numbers.abs() <= 180)
    if most(near.filter(placed)) and text.str.contains(r"[.,]\d{3}").sum() >= placed.sum() / 4:
        return "degrees"
    return "whole" if (numbers == numbers.round()).all() else "decimal"


def is_time(cells: pl.Series) -> bool:
    readings = (read_times(cells, order)["seconds"] for order in ("dmy", "mdy"))
    return any(
        most(seconds.is_between(EARLIEST_S, LATEST_S).fill_null(False)) for seconds in readings
    )


def median_degrees(cells: pl.Series) -> float:
    """The median of a coordinate, without the zeros that stand for no position."""
    degrees = as_degrees(cells)
    median = degrees.filter(degrees != 0).median()
    return median if isinstance(median, float) else 0.0


def could_be_latitude(cells: pl.Series) -> bool:
    south, north = TAXI_LATITUDES
    return south < median_degrees(cells) < north


class RolesByValue:
    """Gives roles to the columns that have none yet, by the values in a sample."""

    def __init__(self, table: Table, sample: pl.DataFrame, roles: Roles) -> None:
        self.table, self.sample, self.roles = table, sample, dict(roles)
        self.contents = {
            column: content_of(sample[column])
            for column in sample.columns
            if column not in roles.values() and not role_of(title(table, column))
        }

    def unassigned(self, *contents: str) -> list[str]:
        """The columns without a role that hold one of these `contents`."""
        taken = self.roles.values()
        return [c for c, content in self.contents.items() if content in contents and c not in taken]

    def assign(self, role: str, columns: list[str]) -> None:
        """Give `role` to the only one of `columns`, unless it has a column. Refuse several."""
        if columns and role not in self.roles:
            if len(columns) > 1:
                raise undecided(self.table, role, columns)
            self.roles[role] = columns[0]

    def for_fixes(self) -> Roles:
        self.assign("time", self.unassigned("time") or self.unassigned("clock"))
        self._assign_positions("")
        if "lat" not in self.roles:
            self.assign("position", self.unassigned("position"))
        if not self.table.header or not any(map(role_of, self.table.header)):
            self.assign("date", self.unassigned("date"))
            # A cab numbered 1, or the speed of a parked one, also looks like a flag.
            flags = self.unassigned("flag")
            changing = [
                column for column in flags if self.sample[column].drop_nulls().n_unique() > 1
            ]
            if "vacant" not in self.roles:
                self.assign("occupied", changing or flags)
        if "time" in self.roles and self.roles.keys() & {"lat", "position"}:
            self._assign_driver()
        return self.roles

    def for_trips(self) -> Roles:
        times = self.unassigned("time")
        if len(times) == 2 and not {"start_time", "end_time"} & self.roles.keys():
            first, second = (read_times(self.sample[column])["seconds"] for column in times)
            if most(second < first):
                times.reverse()
            self.roles["start_time"], self.roles["end_time"] = times
        # With the end before the start, nothing says which position is which.
        if self.roles.get("start_time", "").zfill(4) < self.roles.get("end_time", "").zfill(4):
            self._assign_positions("start_", "end_")
            if len(cells := self.unassigned("position")) == 2:
                self.assign("start_position", cells[:1])
                self.assign("end_position", cells[1:])
        if not self.roles.keys() & {"start_lat", "start_position"}:
            geometries = named_roles(self.table, ["position"], self.roles).values()
            lines = [c for c in geometries if content_of(self.sample[c]) == "polyline"]
            self.assign("polyline", self.unassigned("polyline") or lines)
        if not self.roles.keys() & {"start_time", "time"} and len(times) == 1:
            self.assign("start_time", times)
        if (
            not self.table.header
            and "1" in self.unassigned("text", "whole")
            and self._has_repeats("1")
        ):
            self.assign("driver", ["1"])
        return self.roles

    def _assign_positions(self, *prefixes: str) -> None:
        columns = self.unassigned("degrees")
        if len(columns) != 2 * len(prefixes):
            return
        for prefix, *pair in zip(prefixes, columns[::2], columns[1::2], strict=True):
            lat, lon = f"{prefix}lat", f"{prefix}lon"
            if lat in self.roles or lon in self.roles:
                continue
            fits = [column for column in pair if could_be_latitude(self.sample[column])]
            if len(fits) != 1:
                a, b = pair
                raise InputError(
                    f"{self.table.name}: either {label(self.table, a)} or {label(self.table, b)} "
                    f"could be the latitude. Give --columns {lat}={a},{lon}={b} or "
                    f"--columns {lat}={b},{lon}={a}."
                )
            self.roles[lat], self.roles[lon] = fits[0], pair[1 - pair.index(fits[0])]

    def _assign_driver(self) -> None:
        """Find the driver's column. Any doubt is refused: without it a fleet would be one cab."""
        ids = [
            column
            for column in self.unassigned("text", "whole", "flag")
            if not self._numbers_the_rows(column)
        ]
        if self.table.header:
            sure = [c for c in ids if plain(title(self.table, c)) == "id" and self._has_repeats(c)]
        else:
            sure = [c for c in ids if c == "1"] or self.unassigned("text")
        self.assign("driver", sure)
        self._check_evidence([column for column in ids if column not in self.roles.values()])
        if ids and "driver" not in self.roles:
            raise undecided(self.table, "driver", ids)

    def _check_evidence(self, unexplained: list[str]) -> None:
        """Refuse a table with a column that could be an overlooked status or order ID."""
        if self.roles.keys() & {"occupied", "vacant"}:
            return
        if (order := self.roles.get("order", ABSENT)) != ABSENT:
            if self.sample.height > 2 and self._numbers_the_rows(order):
                raise InputError(
                    f"{self.table.name}: {label(self.table, order)} numbers the rows, and so holds "
                    f"no order IDs. Give --columns order={ABSENT}, or the right one."
                )
            return
        passengers = named_roles(self.table, ["passengers"]).values()
        for column in (*passengers, *unexplained):
            cells = self.sample[column]
            if cells.n_unique() <= STATUS_CODES or self._has_repeats(column):
                raise InputError(
                    f"{self.table.name}: found no status, but {label(self.table, column)} could be "
                    f"one. Give --columns occupied={column} (or order={column} for order IDs), or "
                    f"--columns occupied={ABSENT} to infer pick-ups from stays."
                )

    def _has_repeats(self, column: str) -> bool:
        return self.sample[column].is_duplicated().any()

    def _numbers_the_rows(self, column: str) -> bool:
        steps = as_number(self.sample[column]).diff()
        return most(steps == 1) and not self._has_repeats(column)
