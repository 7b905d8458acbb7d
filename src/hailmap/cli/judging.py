"""The commands that judge methods, policies and models on recorded days."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli.display import progress_bars, show_report
from hailmap.cli.options import Folder, Inputs, ModelFile, Pois, Scorers, with_settings
from hailmap.cli.output_checks import check_folder
from hailmap.errors import InputError
from hailmap.settings import Checking, Evaluating, Replaying

REBUILD = 1
"""The exit status of `check` for a model that no longer fits."""


@with_settings(Evaluating)
def evaluate(inputs: Inputs, out: Folder, options: dict[str, Any], pois: Pois = None) -> None:
    """Rerun the paper's experiments, beside a protocol that splits by time."""
    _run_and_report(hailmap.evaluate, inputs, pois, out, options)


@with_settings(Replaying)
def replay(
    inputs: Inputs,
    out: Folder,
    options: dict[str, Any],
    pois: Pois = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The model to judge. Default: built from earlier days."),
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE:NAME", help="A policy of your own. Repeat it for more."),
    ] = None,
    scorer: Scorers = None,
) -> None:
    """Judge on held-out days whether the advice pays."""
    from hailmap.evaluation.policies.user_policies import imported_policies

    check_folder(out, ("searches.parquet",), options, *inputs, pois, model)
    if scorer and not model:
        raise InputError("--scorer goes with --model. To build with a scorer, give --method.")
    loaded = hailmap.load(model, scorer=scorer) if model else None
    judge = partial(hailmap.replay, model=loaded, policies=imported_policies(policy or []))
    _run_and_report(judge, inputs, pois, out, options)


def _run_and_report(
    make_report: Callable[..., Any],
    inputs: list[str],
    pois: str | None,
    out: Path,
    options: dict[str, Any],
) -> None:
    from hailmap.evaluation.report import FILES

    check_folder(out, FILES, options, *inputs, pois)
    with progress_bars() as progress:
        report = make_report(inputs, pois, progress=progress, **options)
    report.save(out)
    show_report(report, out)


@with_settings(Checking)
def check(
    model: ModelFile, inputs: Inputs, out: Folder, options: dict[str, Any], scorer: Scorers = None
) -> None:
    """Compare a model with newer days. Exit with 1 if it should be rebuilt."""
    from hailmap.evaluation.report import FILES

    check_folder(out, FILES, options, model, *inputs)
    loaded = hailmap.load(model, scorer=scorer)
    with progress_bars() as progress:
        found = hailmap.check(loaded, inputs, progress=progress, **options)
    found.save(out)
    show_report(found, out)
    if found.rebuild:
        raise typer.Exit(REBUILD)
