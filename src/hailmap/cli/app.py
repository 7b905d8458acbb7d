"""The command line. Each command imports what it needs, so that `recommend` starts quickly."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from hailmap.cli import asking, building, demo, judging, log, serving, trial
from hailmap.cli.display import echo, show_error
from hailmap.errors import InputError
from hailmap.models.deepfm.devices import OWN_PROCESS

BAD_INPUT, INTERRUPTED = 2, 130
COMMANDS = (
    demo.demo,
    building.inspect,
    building.trips,
    building.prepare,
    building.build,
    asking.recommend,
    asking.report,
    serving.serve,
    serving.feed,
    judging.replay,
    judging.check,
    judging.evaluate,
)
"""In the order of `--help`."""

app = typer.Typer(
    help="Tells a vacant taxi where to go.",
    epilog="Start with `hailmap demo`, or with `hailmap inspect` on your own files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(trial.app, name="trial")
app.add_typer(log.app, name="log")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(version("hailmap"))
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command. Bad input prints its message and exits with 2."""
    # Leave as on Ctrl-C, which removes temporary files and half-written output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make many objects and no garbage: looking for it takes a tenth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    OWN_PROCESS.set()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console's encoding may lack a character.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = _run()
    if status == INTERRUPTED:
        os._exit(INTERRUPTED)  # All is cleaned up, so do not wait for a compiling thread.
    raise SystemExit(status)


def _run() -> int:
    """Run the command, and give its exit status."""
    try:
        # Left to itself, Typer would print a wrong argument as it is, with any password in it.
        return app(prog_name="hailmap", standalone_mode=False) or 0
    except InputError as error:
        show_error(str(error))
    except typer.TyperException as error:
        if message := error.format_message():  # There is none where the help was shown.
            show_error(f"{message}\nAdd --help to see the arguments and options.")
    return BAD_INPUT
