"""The commands of a trial with the fleet's own drivers."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli.display import echo, progress_bars, show_report
from hailmap.cli.options import Folder, Inputs, with_settings
from hailmap.cli.output_checks import check_file, check_folder
from hailmap.errors import InputError
from hailmap.settings import Extraction, Planning

app = typer.Typer(help="Measure the gain with your own drivers.", no_args_is_help=True)


@app.command()
@with_settings(Planning)
def plan(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The trial's .toml file, to write.")],
    options: dict[str, Any],
) -> None:
    """Say how many days it takes to see a gain, and write the trial's design and seed."""
    from hailmap.trial.design import Design

    check_file(out, options, *inputs)
    if out.exists() and not ("seed" in options and options["seed"] == Design.load(out).seed):
        raise InputError(
            f"{out}: exists, and a trial cannot be analysed without its seed. Write somewhere "
            "else, give its --seed again, or delete it if that trial never began."
        )
    with progress_bars() as progress:
        planned = hailmap.plan_trial(inputs, progress=progress, **options)
    planned.design.save(out)
    echo("\n".join([*planned.described(), f"Wrote {out}. Keep it from the drivers."]))


@app.command()
@with_settings(Extraction)
def analyse(
    trial: Annotated[
        Path, typer.Argument(metavar="TRIAL", help="The file that `trial plan` wrote.")
    ],
    inputs: Inputs,
    log: Annotated[Path, typer.Option(metavar="DIR", help="The folder of `serve --log`.")],
    out: Folder,
    options: dict[str, Any],
) -> None:
    """Say whether the advice worked. Give the traces of the trial and of some weeks before it."""
    from hailmap.evaluation.report import FILES
    from hailmap.trial.analyse import DRIVER_FILES

    check_folder(out, (*FILES, *DRIVER_FILES), options, trial, log, *inputs)
    with progress_bars() as progress:
        found = hailmap.analyse_trial(trial, inputs, log, progress=progress, **options)
    found.save(out)
    show_report(found, out)
    echo(f"Wrote {' and '.join(str(out / name) for name in DRIVER_FILES)}, which name drivers.")
