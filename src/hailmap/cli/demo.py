"""The command that tries hailmap on a generated city."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from hailmap.cli.display import echo, progress_bars, show_advice, show_model


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("hailmap-demo"),
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same city.")] = 0,
    live: Annotated[
        bool, typer.Option("--live", help="Then serve it, with its cabs moving, until Ctrl-C.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The port for --live.")] = 8000,
) -> None:
    """Generate a city's raw traces, build a model from them, and ask it."""
    from hailmap.demo.run import run_demo

    with progress_bars() as progress:
        done = run_demo(out, seed, progress)
    echo("This city is generated. It shows how hailmap works, not how well.\n")
    show_model(done.model)
    echo(f"\n$ {done.command}")
    show_advice(done.advice)
    if live:
        from hailmap.demo.live import local_url, run_live

        echo(f"\nOpen {local_url(port)} to watch the cabs. Ctrl-C ends it.")
        run_live(done, port)
        return
    echo(f"\nOpen {done.report} in a browser, or click on the live map:")
    echo(f"$ {shlex.join([*this_program(), 'serve', str(done.path)])}")


def this_program() -> list[str]:
    """The words that start hailmap again from the user's shell."""
    if shutil.which("hailmap"):
        return ["hailmap"]
    if Path(sys.argv[0]).name == "__main__.py":
        return [sys.executable, "-m", "hailmap"]
    return [os.path.relpath(sys.argv[0])]
