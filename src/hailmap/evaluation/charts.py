"""Charts for the reports: bars that the page draws itself, and Matplotlib's as images."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
from matplotlib.figure import Figure


class Bar(NamedTuple):
    label: str
    value: float
    low: float | None
    high: float | None
    kind: str
    """A class of the page's style sheet, or empty."""
    note: str


@dataclass(frozen=True)
class BarChart:
    """Bars with intervals. They are HTML, so their text stays readable on a phone."""

    title: str
    unit: str
    bars: Sequence[Bar]
    reference: float
    """Where a dashed line crosses all bars."""

    def at(self, value: float) -> float:
        """How far along the axis a value lies, in per cent."""
        ends = [x for bar in self.bars for x in (0, bar.value, bar.low, bar.high) if x is not None]
        return round(100 * (value - min(ends)) / (max(ends) - min(ends) or 1), 1)


def bar_panels(results: pl.DataFrame, panels: str, title: str) -> str:
    """An image with a panel for each value of `panels`, and a bar for each method."""
    parts = results.drop_nulls("value").partition_by(panels, as_dict=True)
    figure = Figure((10, 1.2 + 0.24 * results["method"].n_unique()), layout="constrained")
    axes = figure.subplots(1, max(len(parts), 1), sharey=True, squeeze=False)[0]
    for axis, ((name,), part) in zip(axes, parts.items(), strict=False):
        axis.barh(part["method"], part["value"], color="#5b8fd0")
        axis.hlines(part["method"], part["low"].to_numpy(), part["high"].to_numpy(), "#1c2430")
        axis.set_title(str(name), fontsize=10)
    axes[0].invert_yaxis()
    figure.suptitle(title, fontsize=11, fontweight="bold")
    return _as_image(figure)


def hourly_lines(results: pl.DataFrame, title: str) -> str:
    """An image as narrow as a phone, with a line over the `hour` for each method."""
    figure = Figure((4, 3), layout="constrained")
    axis = figure.subplots()
    for (method,), line in results.sort("hour").partition_by("method", as_dict=True).items():
        axis.plot(line["hour"], line["value"], "o-", markersize=3, label=method)
    axis.set(xlabel="Hour of the drop-off", ylabel=title, xticks=range(0, 24, 6), ylim=(0, None))
    axis.legend(frameon=False)
    return _as_image(figure)


def _as_image(figure: Figure) -> str:
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
