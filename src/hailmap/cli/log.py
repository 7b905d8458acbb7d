"""The commands that remove answers from the log of `serve --log`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from hailmap.cli.display import echo
from hailmap.errors import InputError

LogFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of `serve --log`.")]

app = typer.Typer(help="Remove answers from the service's log.", no_args_is_help=True)


@app.command()
def prune(
    folder: LogFolder,
    before: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="The first day to keep."),
    ] = None,
    keep_days: Annotated[
        int | None, typer.Option(min=0, max=36_500, help="How many days before today to keep.")
    ] = None,
) -> None:
    """Remove the answers to old queries."""
    from hailmap.trial.log_removal import prune_log

    if before is None and keep_days is not None:
        before = datetime.now(UTC) - timedelta(days=keep_days)
    elif before is None or keep_days is not None:
        raise InputError("Give either --before or --keep-days.")
    echo(prune_log(folder, before.date()).described())


@app.command()
def erase(
    folder: LogFolder, driver: Annotated[str, typer.Option(metavar="ID", help="The driver's ID.")]
) -> None:
    """Remove every answer to one driver."""
    from hailmap.trial.log_removal import erase_driver

    echo(erase_driver(folder, driver).described())
