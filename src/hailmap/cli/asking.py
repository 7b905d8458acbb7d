"""The commands that ask a model for advice."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import hailmap
from hailmap.cli.display import echo, show_advice
from hailmap.cli.options import ModelFile, Scorers, with_settings
from hailmap.cli.output_checks import check_file
from hailmap.errors import InputError
from hailmap.settings import AskingMany, AskingOne, NoPickup
from hailmap.validation import declared

FOR_FILES = declared(AskingMany).keys() - declared(AskingOne).keys()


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


def _load(path: Path, scorer: str | None, rules: NoPickup) -> "hailmap.Model":
    model = hailmap.load(path, scorer=scorer)
    return model.forbidding(rules.no_pickup, rules.polygon_datum) if rules.no_pickup else model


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
