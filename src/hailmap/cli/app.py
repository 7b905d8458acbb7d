"""The commands. Each imports what it needs, so that `recommend` starts quickly."""

import atexit
import gc
import io
import json
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli import log, trial
from hailmap.cli.display import (
    echo,
    progress_bars,
    show_advice,
    show_error,
    show_model,
    show_report,
)
from hailmap.cli.options import (
    Folder,
    Inputs,
    ModelFile,
    Pois,
    Scorers,
    with_settings,
)
from hailmap.cli.output_checks import check_file, check_folder
from hailmap.errors import InputError
from hailmap.settings import (
    AskingMany,
    AskingOne,
    Checking,
    Evaluating,
    Extraction,
    Feeding,
    Inspecting,
    NoPickup,
    Preparing,
    Replaying,
    Serving,
    Settings,
)
from hailmap.validation import declared

REBUILD, INTERRUPTED = 1, 130
FOR_FILES = declared(AskingMany).keys() - declared(AskingOne).keys()

app = typer.Typer(
    help="Tells a vacant taxi where to go.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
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


@app.command()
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
    program = os.path.relpath(sys.argv[0]) if not shutil.which("hailmap") else "hailmap"
    echo(f"$ {shlex.join([program, 'serve', str(done.path)])}")


@app.command()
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


@app.command()
@with_settings(Extraction)
def trips(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(help="A .parquet or .csv file.")],
    options: dict[str, Any],
) -> None:
    """Clean traces and write their trips."""
    from hailmap.reading.formats.write import table_format, write_table
    from hailmap.trips.tally import account

    table_format(out)
    check_file(out, options, *inputs)
    with progress_bars() as progress:
        found = hailmap.extract_trips(inputs, progress=progress, **options)
    write_table(found.trips, out)
    echo("\n".join(account(found.tally.summary())))
    echo(f"{found.trips.height:,} trips and {found.searches.height:,} searches. Wrote {out}")


@app.command()
@with_settings(Preparing)
def prepare(inputs: Inputs, out: Folder, options: dict[str, Any]) -> None:
    """Add days to a folder that `build` can read, so that a rebuild need not read them again."""
    from hailmap.features.prepared_index import INDEX
    from hailmap.trips.tally import account

    check_folder(out, (INDEX,), options, *inputs)
    with progress_bars() as progress:
        tally = hailmap.prepare(inputs, out, progress=progress, **options)
    echo("\n".join([*account(tally.summary()), f"Added to {out}"]))


@app.command()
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


@app.command()
@with_settings(AskingMany, NoPickup)
def recommend(
    model: ModelFile,
    options: dict[str, Any],
    lat: Annotated[float | None, typer.Option(help="The cab's latitude.")] = None,
    lon: Annotated[float | None, typer.Option(help="The cab's longitude.")] = None,
    time: Annotated[
        str | None, typer.Option(help="ISO 8601; local without an offset. Default: now.")
    ] = None,
    driver: Annotated[str | None, typer.Option(help="The driver's ID.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    queries: Annotated[
        str | None, typer.Option(metavar="FILE", help="Many cabs: lat, lon, time, driver.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where their answers go.")] = None,
    scorer: Scorers = None,
) -> None:
    """Say where a vacant cab, or each of a file of them, should go."""
    zones = {key: options.pop(key) for key in options.keys() & {"no_pickup", "polygon_datum"}}
    rules = NoPickup.of({**zones, "config": options.get("config")})
    if queries and out and not as_json and (lat, lon, time, driver) == (None,) * 4:
        from hailmap.reading.formats.write import table_format, write_table

        table_format(out)
        check_file(out, options, model, queries, rules.no_pickup)
        answers = _load(model, scorer, rules).recommend_many(queries, **options)
        write_table(answers, out)
        asked, unanswered = answers["query"].n_unique(), answers["area"].null_count()
        echo(f"{asked:,} queries, {unanswered:,} with no area. Wrote {out}")
    elif lat is not None and lon is not None and not (queries or out or options.keys() & FOR_FILES):
        advice = _load(model, scorer, rules).recommend(lat, lon, time, driver, **options)
        if as_json:
            echo(json.dumps(advice.to_dict()))
        else:
            show_advice(advice)
    else:
        raise InputError(
            "Give either --lat and --lon (with --time, --driver or --json), or --queries and --out "
            "(with the options for reading a file)."
        )


@app.command()
@with_settings(Evaluating)
def evaluate(inputs: Inputs, out: Folder, options: dict[str, Any], pois: Pois = None) -> None:
    """Rerun the paper's experiments, beside a protocol that splits by time."""
    _run_and_report(hailmap.evaluate, inputs, pois, out, options)


@app.command()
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


@app.command()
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


@app.command()
def report(
    model: ModelFile,
    out: Annotated[Path, typer.Option(help="The .html file.")],
    title: Annotated[str | None, typer.Option(help="The city's name, for the sheet.")] = None,
    scorer: Scorers = None,
) -> None:
    """Write the map and a printable sheet of the best places, as one page that works offline."""
    check_file(out, {}, model)
    hailmap.write_report(hailmap.load(model, scorer=scorer), out, title)
    echo(f"Wrote {out}")


@app.command()
@with_settings(Serving)
def serve(model: ModelFile, options: dict[str, Any], scorer: Scorers = None) -> None:
    """Answer over HTTP, with a map at the root."""
    hailmap.serve(model, scorer=scorer, **options)


@app.command()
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


def _load(path: Path, scorer: str | None, rules: NoPickup) -> "hailmap.Model":
    model = hailmap.load(path, scorer=scorer)
    return model.forbidding(rules.no_pickup, rules.polygon_datum) if rules.no_pickup else model


def main() -> None:
    """Run a command. Bad input prints its message and exits with 2."""
    # Leave as on Ctrl-C, which removes temporary files and half-written output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports make many objects and no garbage: looking for it takes a tenth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console's encoding may lack a character.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hailmap")
    except InputError as error:
        show_error(error)
        raise SystemExit(2) from None
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            os._exit(INTERRUPTED)  # All is cleaned up, so do not wait for a compiling thread.
        raise
