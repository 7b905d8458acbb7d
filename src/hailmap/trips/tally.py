"""The account of every row: rows in = kept + rejected by reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl
import polars.selectors as cs

from hailmap.trips.reasons import remarks

EXAMPLES = 3
CARRIED = 2**32 - 1
"""The file number of rows that an earlier run has already counted."""
TIME = cs.by_name("time", "start_time", require_all=False).as_expr()
"""When a fix was taken, or a trip or search began."""


class Window(NamedTuple):
    """The time from `start_s` up to, but not at, `stop_s`."""

    start_s: int
    stop_s: int

    def holds(self, time: pl.Expr) -> pl.Expr:
        return time.is_between(self.start_s, self.stop_s, "left")

    def widened(self, seconds: int) -> "Window":
        return Window(self.start_s - seconds, self.stop_s + seconds)


ALWAYS = Window(0, 2**40)


@dataclass
class Tally:
    """Counts of the rows that were read, and of what was left out and why."""

    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """For each reason, the file and line of its first rows."""
    stretches: Counter[str] = field(default_factory=Counter)
    """Occupied and vacant stretches of kept rows that became no trip or search, by reason."""
    no_drop_off: int = 0
    """Kept trip records whose drop-off lacks its time or its position."""
    evidence: set[str] = field(default_factory=set)
    """What showed the pick-ups: flag, order, stay or records."""
    devices: dict[str, set[str]] = field(default_factory=dict)
    """The IDs of the devices that were found faulty, by reason."""
    faster: Counter[str] = field(default_factory=Counter)
    """Of neighbouring stretches, how often the `occupied` one was faster, or the `vacant` one."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The files that hold no rows to read, and why."""
    encodings: Counter[str] = field(default_factory=Counter)
    """How many files were read in each encoding other than UTF-8."""
    window: Window = ALWAYS
    """Rows outside it are context, which another tally counts."""

    @classmethod
    def of(cls, summaries: Iterable[dict[str, Any]]) -> "Tally":
        """Add up tallies from their `summary`."""
        total = cls()
        for one in summaries:
            total.rows += one["rows"]
            total.rejected.update(one["rejected"])
            total.stretches.update(one["set_aside"])
            total.no_drop_off += one.get("no_drop_off", 0)
            total.evidence.update(one["evidence"])
        return total

    def add(self, other: "Tally") -> None:
        self.rows += other.rows
        self.rejected += other.rejected
        self.stretches += other.stretches
        self.no_drop_off += other.no_drop_off
        self.evidence |= other.evidence
        self.faster += other.faster
        for reason, drivers in other.devices.items():
            self.note_devices(reason, drivers)
        for reason, rows in other.examples.items():
            self._note(reason, rows)

    def _note(self, reason: str, rows: list[tuple[int, int]]) -> None:
        self.examples[reason] = sorted([*self.examples.get(reason, []), *rows])[:EXAMPLES]

    def _own(self, rows: pl.DataFrame) -> pl.Expr:
        time = "start_time" if "start_time" in rows.columns else "time"
        return pl.lit(True) if self.window == ALWAYS else self.window.holds(pl.col(time))

    @property
    def kept(self) -> int:
        return self.rows - self.rejected.total()

    def reject(self, rows: pl.DataFrame, tests: dict[str, pl.Expr]) -> pl.DataFrame:
        """Drop the rows that fail a test, and count each under the first test that it fails."""
        failing = rows.select(pl.any_horizontal(*tests.values()).fill_null(False)).to_series()
        if not failing.any():
            return rows
        marked = rows.select("file", "line", own=self._own(rows), **tests).filter(failing)
        first = first_reason({name: pl.col(name) for name in tests})
        counted = marked.filter("own", pl.col("file") != CARRIED).with_columns(reason=first)
        for (reason,), failed in counted.partition_by("reason", as_dict=True).items():
            self.rejected[reason] += failed.height
            self._note(
                reason, failed["file", "line"].bottom_k(EXAMPLES, by=["file", "line"]).rows()
            )
        return rows.filter(~failing)

    def count_without_drop_off(self, trips: pl.DataFrame) -> None:
        """Count the trips whose drop-off is unknown."""
        unknown = pl.col("end_time").is_null() | pl.col("end_lat").is_null()
        own = self._own(trips) & (pl.col("file") != CARRIED)
        self.no_drop_off += trips.select((unknown & own).sum()).item()

    def reject_devices(self, rows: pl.DataFrame, reason: str, test: pl.Expr) -> pl.DataFrame:
        """Drop and count the rows that fail a test, and note their devices as faulty."""
        self.note_devices(reason, rows.select(pl.col("driver").filter(test).unique()).to_series())
        return self.reject(rows, {reason: test})

    def note_devices(self, reason: str, drivers: Iterable[str]) -> None:
        for driver in drivers:
            self.devices.setdefault(reason, set()).add(driver)

    def named_devices(self, shown: int | None = None) -> list[str]:
        """For each fault, a line with the IDs of its devices, or of the first `shown`."""
        lines = []
        for reason, drivers in sorted(self.devices.items()):
            names = [repr(driver) for driver in sorted(drivers)[:shown]]
            others = len(drivers) - len(names)
            more = f" and {others:,} more, which `hailmap inspect` lists" if others else ""
            lines.append(f"Faulty devices, {reason}: {', '.join(names)}{more}")
        return lines

    def set_aside(self, stretches: pl.DataFrame, tests: dict[str, pl.Expr]) -> pl.DataFrame:
        """Drop the stretches that fail a test, and count them."""
        reasons, own = stretches.select(reason=first_reason(tests), own=self._own(stretches))
        self.stretches.update(dict(reasons.filter(own).drop_nulls().value_counts().rows()))
        return stretches.filter(reasons.is_null())

    def summary(self) -> dict[str, Any]:
        """The counts alone. Driver IDs stay out, and so do file names, which often hold them."""
        return {
            "evidence": sorted(self.evidence),
            "rows": self.rows,
            "rejected": _by_count(self.rejected),
            "set_aside": _by_count(self.stretches),
            "no_drop_off": self.no_drop_off,
            "devices": _by_count(Counter({why: len(ids) for why, ids in self.devices.items()})),
            "skipped_files": _by_count(Counter(self.skipped.values())),
            "encodings": _by_count(self.encodings),
        }


def _by_count(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def account(summary: dict[str, Any]) -> list[str]:
    """A summary in words."""

    def terms(counts: dict[str, int]) -> list[str]:
        return [f"{count:,} {reason}" for reason, count in counts.items()]

    kept = summary["rows"] - sum(summary["rejected"].values())
    lines = [
        f"{summary['rows']:,} rows in = " + " + ".join(terms({"kept": kept} | summary["rejected"]))
    ]
    labels = {
        "set_aside": "Stretches set aside",
        "devices": "Faulty devices",
        "skipped_files": "Files skipped",
    }
    for key, label in labels.items():
        if summary.get(key):
            lines.append(f"{label}: {', '.join(terms(summary[key]))}")
    return [*lines, *remarks(summary)]


def first_reason(tests: dict[str, pl.Expr]) -> pl.Expr:
    """The name of the first test that each row fails, or null."""
    kind = pl.Enum(list(tests))
    return pl.coalesce(pl.when(test).then(pl.lit(name, kind)) for name, test in tests.items())
