"""Turning settings into command-line options, so that each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from glob import glob
from pathlib import Path
from typing import Annotated, Any

import typer

from hailmap.errors import InputError
from hailmap.settings import Checked

Command = Callable[..., None]
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `hailmap build`.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")]
NoPickup = Annotated[
    Path | None, typer.Option(metavar="FILE", help="GeoJSON zones where pick-ups are forbidden.")
]
Pois = Annotated[str | None, typer.Option(metavar="FILE", help="Points of interest.")]


def with_settings(kind: type[Checked]) -> Callable[[Command], Command]:
    """Add an option for each setting. The command gets those that were changed as `options`."""
    defaults = {item.name: item.default for item in fields(kind)}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {name: values.pop(name) for name in defaults}
            command(**values, options={k: v for k, v in given.items() if v != defaults[k]})

        own = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in inspect.signature(command).parameters.values()
            if parameter.name != "options"
        ]
        for item in fields(kind):
            home = next(c for c in kind.__mro__ if item.name in inspect.get_annotations(c))
            option = typer.Option(help=item.metadata["about"], rich_help_panel=home.__name__)
            own.append(
                inspect.Parameter(
                    item.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=item.default,
                    annotation=Annotated[item.type, option],
                )
            )
        run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
        return run

    return decorate


def refuse_overwriting(out: Path, *inputs: str | Path | None) -> None:
    """An output must not replace an input, or land among them and be read the next time."""
    target = out.resolve()
    for name in filter(None, inputs):
        for path in (Path(p).resolve() for p in [name, *glob(str(name), recursive=True)]):  # noqa: PTH207
            if path.exists() and (path in target.parents or (out.exists() and out.samefile(path))):
                raise InputError(f"{out}: is part of the input {name}. Write somewhere else.")
