"""What the commands print: results on standard output, progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from hailmap.progress import Progress, silent

if TYPE_CHECKING:
    from hailmap.advice.answers import Advice
    from hailmap.advice.model import Model


@contextmanager
def progress_bars() -> Iterator[Progress]:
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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())


def show_advice(advice: "Advice") -> None:
    rows = [["#", "area", "centre", "score", "stop at"]]
    for rank, area in enumerate(advice.areas, 1):
        stop = next((f"{p.lat:.5f}, {p.lon:.5f}" for p in area.points), "-")
        centre = f"{area.lat:.5f}, {area.lon:.5f}"
        rows.append([str(rank), area.area, centre, f"{area.score:.3f}", stop])
    if advice.areas:
        show_table(rows)
    for note in advice.notes:
        typer.echo(f"Note: {note}")


def show_model(model: "Model") -> None:
    from hailmap.ingest.tally import account

    facts = model.facts
    typer.echo("\n".join(account(facts)))
    typer.echo(
        f"{facts['trips']:,} trips and {facts['searches']:,} searches, "
        f"{facts['first_pickup'][:10]} to {facts['last_pickup'][:10]}, {model.clock.timezone}"
    )
    if pois := facts.get("pois"):
        typer.echo(
            f"{pois['read']:,} POIs, {pois['classed']:,} with a class; "
            f"{pois['pickups_covered']:.0%} of pick-ups are in an area with POIs"
        )
    typer.echo(
        f"{model.advisable.sum():,} areas, {len(model.stops.lat):,} points, "
        f"{len(model.drivers):,} drivers"
    )
