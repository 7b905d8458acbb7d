"""The account of every row: rows in = kept + rejected by reason."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

EXAMPLES = 3


@dataclass
class Tally:
    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """For each reason, the file and line of its first rows."""
    stretches: Counter[str] = field(default_factory=Counter)
    """Occupied and vacant stretches of kept rows that became no trip or search, by reason."""
    evidence: set[str] = field(default_factory=set)
    """What showed the pick-ups: flag, order, stay or records."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The files that hold no rows to read, and why."""

    @property
    def kept(self) -> int:
        return self.rows - self.rejected.total()

    def reject(self, rows: pl.DataFrame, tests: dict[str, pl.Expr]) -> pl.DataFrame:
        """Drop the rows that fail a test, and count each under the first test that it fails."""
        failing = rows.select(pl.any_horizontal(*tests.values()).fill_null(False)).to_series()
        if not failing.any():
            return rows
        for (reason,), failed in (
            rows.select("file", "line", reason=first_reason(tests))
            .filter(failing)
            .partition_by("reason", as_dict=True, include_key=False)
            .items()
        ):
            self.rejected[reason] += failed.height
            first = failed.bottom_k(EXAMPLES, by=["file", "line"]).rows()
            self.examples[reason] = sorted([*self.examples.get(reason, []), *first])[:EXAMPLES]
        return rows.filter(~failing)

    def set_aside(self, stretches: pl.DataFrame, tests: dict[str, pl.Expr]) -> pl.DataFrame:
        """Drop the stretches that fail a test, and count them."""
        reasons = stretches.select(first_reason(tests)).to_series()
        self.stretches.update(dict(reasons.drop_nulls().value_counts().rows()))
        return stretches.filter(reasons.is_null())

    def summary(self) -> dict[str, Any]:
        """The counts alone. File names stay out, as they are often driver IDs."""
        return {
            "evidence": sorted(self.evidence),
            "rows": self.rows,
            "rejected": _by_count(self.rejected),
            "set_aside": _by_count(self.stretches),
            "skipped_files": _by_count(Counter(self.skipped.values())),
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
    for key, label in (("set_aside", "Stretches set aside"), ("skipped_files", "Files skipped")):
        if summary[key]:
            lines.append(f"{label}: {', '.join(terms(summary[key]))}")
    if "stay" in summary["evidence"]:
        lines.append("Pick-ups are inferred from stays, and many are only stops: there is no flag.")
    return lines


def first_reason(tests: dict[str, pl.Expr]) -> pl.Expr:
    kind = pl.Enum(list(tests))
    return pl.coalesce(pl.when(test).then(pl.lit(name, kind)) for name, test in tests.items())
