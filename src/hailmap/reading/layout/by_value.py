"""Which column holds what, by its values, where names do not tell."""

import polars as pl

from hailmap.geo.timezones import timezone_at
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.layout.by_name import ABSENT, named_roles
from hailmap.reading.layout.doubts import UNKNOWN, Doubts
from hailmap.reading.layout.likeliest import by_likelihood, has_repeats, numbers_the_rows
from hailmap.reading.parse.names import end_of, role_of
from hailmap.reading.parse.positions import PAIR, POLYLINE
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.statuses import STATUS_WORDS, status_key
from hailmap.reading.parse.times import EARLIEST_S, LATEST_S, read_times, with_dates
from hailmap.reading.parse.values import as_degrees, as_text, most
from hailmap.reading.parse.vocabulary import plain

TAXI_LATITUDES = (-60, 72)
CITY_DEGREES = 2
SMALLEST_TIME = 1000
"""No smaller number is a time or a date, so such columns are spared the slow test."""
CONTENTS = {
    "time": ("time", "clock"),
    "lat": ("degrees", "decimal", "whole"),
    "lon": ("degrees", "decimal", "whole"),
}
"""What the column of a role may hold, the likeliest first."""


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
    numbers = as_degrees(cells)
    small = (numbers.abs() < SMALLEST_TIME).sum() > len(cells) / 2
    if not small and is_time(cells):
        return "time"
    if not small and is_time(with_dates(cells, pl.Series(["12:00"]))):
        return "date"
    flags = [value for value in text.unique() if status_key(value) in STATUS_WORDS]
    if text.is_in(flags).sum() >= 0.9 * len(text):
        return "flag"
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


def has_taxis(lat: float, lon: float) -> bool:
    """Whether a position is on land or near it, and not polar."""
    south, north = TAXI_LATITUDES
    return south < lat < north and abs(lon) <= 180 and not timezone_at(lat, lon).startswith("Etc/")


class RolesByValue:
    """Gives roles to the columns that have none yet, by the values in a sample."""

    def __init__(self, table: Table, sample: pl.DataFrame, roles: Roles, doubts: Doubts) -> None:
        self.table, self.sample, self.roles = table, sample, dict(roles)
        self.doubts = doubts
        self.contents = {
            column: content_of(sample[column])
            for column in sample.columns
            if column not in roles.values() and not role_of(title(table, column))
        }

    def unassigned(self, *contents: str) -> list[str]:
        """The columns without a role that hold one of these `contents`."""
        taken = self.roles.values()
        return [c for c, content in self.contents.items() if content in contents and c not in taken]

    def unassigned_ids(self) -> list[str]:
        """The columns without a role that could hold IDs or codes."""
        columns = self.unassigned("text", "whole", "flag")
        return [column for column in columns if not numbers_the_rows(self.sample[column])]

    def assign(self, role: str, columns: list[str]) -> None:
        """Give `role` to the only one of `columns`, unless it has a column. Doubt several."""
        if not columns or role in self.roles:
            return
        ranked = by_likelihood(self.table, self.sample, role, columns)
        self.roles[role] = ranked[0]
        if len(ranked) > 1:
            listed = " or ".join(label(self.table, column) for column in ranked[:5])
            cause = f"cannot tell whether {listed} holds the {role!r} values"
            self.doubts.add(cause, {role: ranked[0]})

    def offer(self, missing: list[str], otherwise: str = "") -> None:
        """Doubt a table that lacks some roles, and give each its likeliest column, if any fits."""
        offered = {role: self._take_likeliest(role) for role in missing}
        guesses = [f"{label(self.table, c)} could be {role}" for role, c in offered.items() if c]
        cause = f"found no column for {', '.join(missing)}"
        if guesses:
            cause += f", but {' and '.join(guesses)}"
        columns = {role: column or UNKNOWN for role, column in offered.items()}
        self.doubts.add(cause, columns, otherwise=otherwise)

    def _take_likeliest(self, role: str) -> str | None:
        kind = role.rpartition("_")[2]
        for content in CONTENTS.get(kind, (kind,)):
            columns = self.unassigned(content)
            if kind in ("lat", "lon"):
                columns = [column for column in columns if _stays_in_a_city(self.sample[column])]
            if kind == "lat":
                columns.sort(key=lambda column: not _scales_to_latitude(self.sample[column]))
            if columns:
                self.roles[role] = by_likelihood(self.table, self.sample, role, columns)[0]
                return self.roles[role]
        return None

    def for_fixes(self) -> None:
        """Find the time and the position."""
        self.assign("time", self.unassigned("time") or self.unassigned("clock"))
        self._assign_positions("")
        if "lat" not in self.roles:
            self.assign("position", self.unassigned("position"))
        if not self.table.header or not any(map(role_of, self.table.header)):
            self.assign("date", self.unassigned("date"))

    def for_trips(self) -> None:
        """Find the times, the positions and the driver."""
        times = self.unassigned("time")
        if len(times) == 2 and not {"start_time", "end_time"} & self.roles.keys():
            first, second = (read_times(self.sample[column])["seconds"] for column in times)
            if most(second < first):
                times.reverse()
            self.roles["start_time"], self.roles["end_time"] = times
        # With the end before the start, nothing says which position is which.
        if self.roles.get("start_time", "").zfill(4) < self.roles.get("end_time", "").zfill(4):
            self._assign_positions("start_", "end_")
            if len(cells := self._starts_first("position")) == 2:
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
            and has_repeats(self.sample["1"])
        ):
            self.assign("driver", ["1"])

    def _starts_first(self, content: str) -> list[str]:
        """The columns without a role that hold `content`, by the ends that their names speak of."""
        order = ["start", None, "end"]
        columns = self.unassigned(content)
        return sorted(columns, key=lambda column: order.index(end_of(title(self.table, column))))

    def _assign_positions(self, *prefixes: str) -> None:
        columns = self._starts_first("degrees")
        if len(columns) != 2 * len(prefixes):
            return
        for prefix, *pair in zip(prefixes, columns[::2], columns[1::2], strict=True):
            lat, lon = f"{prefix}lat", f"{prefix}lon"
            if lat in self.roles or lon in self.roles:
                continue
            fits = [column for column in pair if could_be_latitude(self.sample[column])]
            if len(fits) == 1:
                self.roles[lat], self.roles[lon] = fits[0], pair[1 - pair.index(fits[0])]
                continue
            a, b = by_likelihood(self.table, self.sample, lat, pair)
            if not has_taxis(median_degrees(self.sample[a]), median_degrees(self.sample[b])):
                a, b = b, a
            self.roles[lat], self.roles[lon] = a, b
            self.doubts.add(
                f"either {label(self.table, a)} or {label(self.table, b)} could be the latitude",
                {lat: a, lon: b},
                otherwise=f"The other way round is --columns {lat}={b},{lon}={a}.",
            )

    def assign_driver(self) -> None:
        """Find the driver of fixes. Any doubt is refused: without it a fleet would be one cab."""
        ids = self.unassigned_ids()
        if self.table.header:
            named_id = [column for column in ids if plain(title(self.table, column)) == "id"]
            sure = [column for column in named_id if has_repeats(self.sample[column])]
        else:
            sure = [column for column in ids if column == "1"] or self.unassigned("text")
        self.assign("driver", sure)

    def check_driver(self) -> None:
        """Doubt fixes that have no driver, but a column that could be one."""
        if "driver" in self.roles or not (ids := self.unassigned_ids()):
            return
        column = by_likelihood(self.table, self.sample, "driver", ids)[0]
        self.roles["driver"] = column
        self.doubts.add(
            f"found no driver, but {label(self.table, column)} could be one",
            {"driver": column},
            otherwise=f"If each file is one cab, give driver={ABSENT}.",
        )


def _stays_in_a_city(cells: pl.Series) -> bool:
    """Whether long numbers vary as little as a city's coordinates do in any unit."""
    median = median_degrees(cells)
    near = (as_degrees(cells) - median).abs() < max(CITY_DEGREES, abs(median) / 20)
    return most(near) and most(as_text(cells).str.len_chars() > 4)


def _scales_to_latitude(cells: pl.Series) -> bool:
    """Whether numbers could be latitudes, in degrees or in micro-degrees."""
    south, north = TAXI_LATITUDES
    median = median_degrees(cells)
    return south < (median if abs(median) <= 180 else median / 1e6) < north
