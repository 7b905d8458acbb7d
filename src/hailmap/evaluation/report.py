"""Results as an offline page of tables and charts."""

import base64
import io
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from hailmap.atomic_write import replacing
from hailmap.reading.formats.write import write_table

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


@dataclass(frozen=True)
class Report:
    title: str
    results: pl.DataFrame
    sections: list[Section]
    manifest: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `results.csv`, `manifest.json` and `report.html`."""
        template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
        page = jinja2.Template(template, autoescape=True).render(vars(self))
        write_table(self.results, Path(folder, FILES[0]))
        for name, text in zip(FILES[1:], (json.dumps(self.manifest, indent=2), page), strict=True):
            with replacing(Path(folder, name)) as file:
                file.write(text.encode())


def tabulated(results: pl.DataFrame, across: str, corner: str = "", digits: int = 3) -> Table:
    """A row for each method, and a column for each value of `across`."""
    columns = results[across].unique(maintain_order=True).to_list()

    def shown(value: float) -> str:
        return np.format_float_positional(
            value, digits, unique=False, fractional=False, trim="k"
        ).rstrip(".")

    cells = {
        (row["method"], row[across]): (
            shown(row["value"]),
            "" if row["low"] is None else f"{shown(row['low'])} to {shown(row['high'])}",
        )
        for row in results.drop_nulls("value").iter_rows(named=True)
    }
    methods = results["method"].unique(maintain_order=True)
    rows = [(m, [cells.get((m, column), ("", "")) for column in columns]) for m in methods]
    return Table([corner, *map(str, columns)], rows)


def bars(results: pl.DataFrame, panels: str) -> str:
    """A panel for each value of `panels`, with a bar for each method."""
    parts = results.drop_nulls("value").partition_by(panels, as_dict=True)
    figure, axes = _panels(len(parts), 1 + 0.28 * results["method"].n_unique())
    for axis, ((name,), part) in zip(axes, parts.items(), strict=False):
        axis.barh(part["method"], part["value"], color="#5b8fd0")
        axis.hlines(part["method"], part["low"].to_numpy(), part["high"].to_numpy(), "#1c2430")
        axis.set_title(str(name), fontsize=10)
        axis.invert_yaxis()
    return _embedded(figure)


def lines(results: pl.DataFrame, along: str, label: str) -> str:
    """A panel for each metric, with a line for each method."""
    parts = results.drop_nulls("value").partition_by("metric", as_dict=True)
    figure, axes = _panels(len(parts), 3.6)
    for axis, ((metric,), part) in zip(axes, parts.items(), strict=False):
        places = sorted(part[along].unique())
        for (method,), line in part.partition_by("method", as_dict=True).items():
            x = np.searchsorted(places, line[along])
            axis.plot(x, line["value"], "o-", markersize=3, linewidth=1.2, label=method)
        axis.set(xlabel=label, xticks=range(len(places)), xticklabels=[f"{p:g}" for p in places])
        axis.set_title(metric, fontsize=10)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return _embedded(figure)


def _panels(count: int, height: float) -> tuple[Figure, Any]:
    figure = Figure((10, height), layout="constrained")
    axes = figure.subplots(1, max(count, 1), squeeze=False)[0]
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
