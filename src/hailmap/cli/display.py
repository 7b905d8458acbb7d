"""What the commands print: results on standard output, progress on standard error."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from hailmap.advice.answers import Advice, advice_rows
from hailmap.progress import Progress, silent

if TYPE_CHECKING:
    from hailmap.advice.model import Model
    from hailmap.evaluation.report import Report

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""What a terminal obeys rather than shows: control codes, and changes of the text's direction."""
PASSWORD = re.compile(r"(:/+[^\s/:]*:)\S*(?=@)|(password=)\S+")
"""In a URL or connection string that was given where a file belongs."""


def echo(text: str, err: bool = False) -> None:
    """Print lines of text. All printing goes through here, so that no input drives the terminal."""
    typer.echo("\n".join(map(_visible, text.split("\n"))), err=err)


def _visible(text: str) -> str:
    r"""Spell out each control character, as in \x1b."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show_error(message: str) -> None:
    """Print why the input was refused."""
    echo("hailmap: " + PASSWORD.sub(r"\1\2***", message), err=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Show a bar for each stage of the work, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.markup
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, Any] = {}

        def report(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(rich.markup.escape(_visible(stage)))
            bars.update(tasks[stage], completed=done, total=total)

        yield report


def show_table(rows: list[list[str]]) -> None:
    """Print rows in aligned columns."""
    rows = [list(map(_visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        echo("  ".join(map(str.ljust, row, widths)).rstrip())


def show_advice(advice: Advice) -> None:
    """Print one cab's areas, best first, and the notes."""
    if advice.areas:
        show_table(advice_rows(advice))
    for note in advice.notes:
        echo(f"Note: {note}")


def show_report(report: "Report", folder: Path) -> None:
    """Print a report's opening section, and where the rest is."""
    first = report.sections[0]
    echo("\n".join([first.headline, *first.paragraphs]).strip())
    echo(f"Wrote {folder / 'report.html'} and {folder / 'results.csv'}")


def show_model(model: "Model") -> None:
    """Print what a model was built from."""
    echo("\n".join(model.described()))
