"""Turning settings into command-line options, so that each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from hailmap.settings import Checked

Command = Callable[..., None]
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `hailmap build`.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
NoPickup = Annotated[
    Path | None, typer.Option(metavar="FILE", help="GeoJSON zones where pick-ups are forbidden.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Settings in TOML. Options override them.")
]
Pois = Annotated[str | None, typer.Option(metavar="FILE", help="Points of interest.")]


def with_settings(kind: type[Checked]) -> Callable[[Command], Command]:
    """Add `--config` and an option for each setting. Those given arrive as `options`."""
    settings = [item for item in fields(kind) if item.metadata["about"]]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(context: typer.Context, **values: Any) -> None:
            options = {}
            for name in ["config", *(item.name for item in settings)]:
                value, source = values.pop(name), context.get_parameter_source(name)
                # A default that is typed out still overrides the config file.
                if source and source.name != "DEFAULT":
                    options[name] = value
            command(**values, options=options)

        own = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in inspect.signature(command).parameters.values()
            if parameter.name != "options"
        ]
        keyword = inspect.Parameter.KEYWORD_ONLY
        own.append(inspect.Parameter("context", keyword, annotation=typer.Context))
        own.append(inspect.Parameter("config", keyword, default=None, annotation=Config))
        for item in settings:
            home = next(c for c in kind.__mro__ if item.name in inspect.get_annotations(c))
            option = typer.Option(help=item.metadata["about"], rich_help_panel=home.__name__)
            own.append(
                inspect.Parameter(
                    item.name,
                    keyword,
                    default=item.default,
                    annotation=Annotated[item.type, option],
                )
            )
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate
