"""Results as an offline page of tables and charts."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import polars as pl

from hailmap import notebook
from hailmap.atomic_write import replacing
from hailmap.evaluation.charts import BarChart
from hailmap.reading.formats.write import write_table
from hailmap.trips.reasons import breakdowns, remarks

FILES = ("results.csv", "manifest.json", "report.html")


class Table(NamedTuple):
    header: list[str]
    rows: list[tuple[str, list[tuple[str, str]]]]
    """Each row's label, and its values with their intervals."""


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[str] = ()
    """Images, as data URLs."""
    charts: Sequence[BarChart] = ()
    headline: str = ""


@dataclass(frozen=True)
class Report:
    """What `evaluate` and `replay` return."""

    title: str
    results: pl.DataFrame
    sections: list[Section]
    manifest: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    """The rows behind the results, by name."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `results.csv`, `manifest.json`, `report.html`, and each table as Parquet."""
        write_table(self.results, Path(folder, FILES[0]))
        for name, table in self.tables.items():
            write_table(table, Path(folder, f"{name}.parquet"))
        with replacing(Path(folder, FILES[1])) as file:
            file.write(json.dumps(self.manifest, indent=2).encode())
        write_page(Path(folder, FILES[2]), self.title, self.sections)

    def __repr__(self) -> str:
        return f"<hailmap report {self.title!r}: {self.results.height:,} results>"

    def _repr_html_(self) -> str:
        first = self.sections[0]
        return notebook.titled(
            self.title,
            notebook.paragraphs([first.headline, *first.paragraphs]),
            notebook.page("The whole report", _page(self.title, self.sections)),
        )


def write_page(path: Path, title: str, sections: list[Section], private: bool = False) -> None:
    """Write sections as one page that works offline."""
    with replacing(path, private) as file:
        file.write(_page(title, sections).encode())


def _page(title: str, sections: list[Section]) -> str:
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True).render(title=title, sections=sections)


def data_sections(summary: dict[str, Any]) -> list[Section]:
    """What was left out of the data and why, given a `Tally.summary`."""
    sections: list[Section] = []
    for unit, lead, reasons in breakdowns(summary):
        header = ["What happened", unit, "Share"] if reasons[0].share else ["What happened", unit]
        rows = [
            (one.words or one.name, [(text, "") for text in (f"{one.number:,}", one.share) if text])
            for one in reasons
        ]
        paragraphs = [lead] if sections else [lead, *remarks(summary)]
        sections.append(Section(f"The data: {unit.lower()}", paragraphs, [Table(header, rows)]))
    return sections
