"""Turning settings into command-line options, so that each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import Field
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from hailmap.config import INPUT_FILES
from hailmap.declaring import HEADINGS
from hailmap.settings import Options
from hailmap.validation import choices, declared, value_type

Command = Callable[..., None]
Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Files, folders, globs or postgresql:// URLs."),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `hailmap build`.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings in TOML. Options override them.")
]
Pois = Annotated[str | None, typer.Option(metavar="FILE", help="Points of interest.")]
Scorers = Annotated[
    str | None,
    typer.Option(
        metavar="MODULE:NAME", help="The model's scorers of your own, to import, with commas."
    ),
]
KEYWORD = inspect.Parameter.KEYWORD_ONLY
METAVARS = dict.fromkeys(INPUT_FILES, "FILE") | {"temp_dir": "DIR", "trial": "FILE", "log": "DIR"}


def with_settings(*classes: type[Options]) -> Callable[[Command], Command]:
    """Add `--config` and an option for each setting. Those given arrive as `options`."""
    settings = sorted(
        declared(*classes).values(), key=lambda item: HEADINGS.index(item.metadata["heading"])
    )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(invocation: typer.Context, **values: Any) -> None:
            options = {}
            for name in ["config", *(item.name for item in settings)]:
                value, source = values.pop(name), invocation.get_parameter_source(name)
                # A default that is typed out still overrides the config file.
                if source and source.name != "DEFAULT":
                    options[name] = value
            command(**values, options=options)

        own = inspect.signature(command).parameters.values()
        parameters = [
            *(one.replace(kind=KEYWORD) for one in own if one.name != "options"),
            inspect.Parameter("invocation", KEYWORD, annotation=typer.Context),
            inspect.Parameter("config", KEYWORD, default=None, annotation=Config),
            *map(_option, settings),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def _option(item: Field[Any]) -> inspect.Parameter:
    """One setting as a parameter for Typer. Lists and choices stay text, for the validator."""
    kind = value_type(item) if value_type(item) in (int, float, bool) else str
    default = ",".join(item.default) if isinstance(item.default, tuple) else item.default
    option = typer.Option(
        help=item.metadata["about"],
        metavar="|".join(choices(item)) or METAVARS.get(item.name),
        rich_help_panel=item.metadata["heading"],
    )
    return inspect.Parameter(
        item.name, KEYWORD, default=default, annotation=Annotated[kind, option]
    )
