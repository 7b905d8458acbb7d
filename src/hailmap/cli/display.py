"""What the commands print: results on standard output, progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from hailmap.progress import Progress, silent

if TYPE_CHECKING:
    from hailmap.advice.answers import Advice
    from hailmap.advice.model import Model
    from hailmap.evaluation.report import Report


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each stage of the work, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, Any] = {}

        def report(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield report


def show_table(rows: list[list[str]]) -> None:
    """Print rows in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def show_advice(advice: "Advice") -> None:
    """Print one cab's areas, best first, and the notes."""
    rows = [["#", "area", "stop at", "drive", "wait (8 in 10)", "pick-ups", "score", "name"]]
    for rank, area in enumerate(advice.areas, 1):
        centre = f"{area.lat:.5f}, {area.lon:.5f} (centre)"
        stop = next((f"{p.lat:.5f}, {p.lon:.5f}" for p in area.points), centre)
        name = "".join(filter(str.isprintable, area.name or ""))
        drive = wait = "-"
        if area.wait_min is not None:
            drive = f"{area.drive_min:.1f} min" if area.drive_min else "stay"
            wait = f"{area.wait_min:.1f} min ({area.wait_low_min:.0f}-{area.wait_high_min:.0f})"
        rows.append(
            [str(rank), area.area, stop, drive, wait, str(area.pickups), f"{area.score:.3g}", name]
        )
    if advice.areas:
        show_table(rows)
    for note in advice.notes:
        typer.echo(f"Note: {note}")


def show_report(report: "Report", folder: Path) -> None:
    """Print a report's opening section, and where the rest is."""
    first = report.sections[0]
    typer.echo("\n".join([first.headline, *first.paragraphs]).strip())
    typer.echo(f"Wrote {folder / 'report.html'} and {folder / 'results.csv'}")


def show_model(model: "Model") -> None:
    """Print what a model was built from."""
    typer.echo("\n".join(model.described()))
