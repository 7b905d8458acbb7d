"""The commands that run the service and feed it."""

from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli.display import echo, progress_bars
from hailmap.cli.options import Inputs, ModelFile, Scorers, with_settings
from hailmap.settings import Feeding, Serving


@with_settings(Serving)
def serve(model: ModelFile, options: dict[str, Any], scorer: Scorers = None) -> None:
    """Answer over HTTP, with a map at the root."""
    hailmap.serve(model, scorer=scorer, **options)


@with_settings(Feeding)
def feed(
    inputs: Inputs,
    url: Annotated[str, typer.Option(help="The service, as in http://127.0.0.1:8000.")],
    options: dict[str, Any],
) -> None:
    """Play recorded fixes into a service. Its fleet key goes in HAILMAP_FLEET_KEY."""
    try:
        with progress_bars() as progress:
            played = hailmap.feed(inputs, url, progress=progress, **options)
    except KeyboardInterrupt as interrupt:
        echo("\n".join(getattr(interrupt, "__notes__", [])))
        raise
    echo("\n".join(played.described()))
