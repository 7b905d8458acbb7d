"""The commands that lead from traces to a model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli.display import echo, progress_bars, show_model
from hailmap.cli.options import Folder, Inputs, Pois, with_settings
from hailmap.cli.output_checks import check_file, check_folder
from hailmap.settings import Extraction, Inspecting, Preparing, Settings


@with_settings(Inspecting)
def inspect(
    inputs: Inputs,
    options: dict[str, Any],
    pois: Pois = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the decisions for --config.")
    ] = None,
) -> None:
    """Show how each file is read, and what is wrong with it."""
    if write:
        check_file(write, {**options, "config": None}, *inputs, pois)
    with progress_bars() as progress:
        found = hailmap.inspect(inputs, pois, progress=progress, **options)
    echo("\n".join(found.described()))
    if write:
        found.write(write)
        echo(f"Wrote {write}")


@with_settings(Extraction)
def trips(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.")],
    options: dict[str, Any],
) -> None:
    """Clean traces and write their trips."""
    from hailmap.cli.allocators import keep_freed_memory

    keep_freed_memory()
    from hailmap.reading.formats.write import table_format, write_table
    from hailmap.trips.tally import account

    table_format(out)
    check_file(out, options, *inputs)
    with progress_bars() as progress:
        found = hailmap.extract_trips(inputs, progress=progress, **options)
    write_table(found.trips, out)
    echo("\n".join(account(found.tally.summary())))
    echo(f"{found.trips.height:,} trips and {found.searches.height:,} searches. Wrote {out}")


@with_settings(Preparing)
def prepare(inputs: Inputs, out: Folder, options: dict[str, Any]) -> None:
    """Add days to a folder that `build` can read, so that a rebuild need not read them again."""
    from hailmap.reading.formats.sources import PREPARED_INDEX
    from hailmap.trips.tally import account

    check_folder(out, (PREPARED_INDEX,), options, *inputs)
    with progress_bars() as progress:
        tally = hailmap.prepare(inputs, out, progress=progress, **options)
    echo("\n".join([*account(tally.summary()), f"Added to {out}"]))


@with_settings(Settings)
def build(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    options: dict[str, Any],
    pois: Pois = None,
) -> None:
    """Learn a model from traces or trip records."""
    check_file(out, options, *inputs, pois)
    with progress_bars() as progress:
        model = hailmap.build(inputs, pois, progress=progress, **options)
    model.save(out)
    show_model(model)
    echo(f"Wrote {out}")
