"""The demo: generated raw traces go through the same pipeline as a fleet's own."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from hailmap.advice.answers import Advice
from hailmap.advice.model import Model
from hailmap.demo.city import to_degrees
from hailmap.demo.generate import generate
from hailmap.demo.street_names import write_streets
from hailmap.learning.build import build
from hailmap.maps.page import write_report
from hailmap.progress import Progress
from hailmap.reading.formats.write import write_table

LAT, LON = (round(degrees, 4) for degrees in to_degrees(700 + 1100j))
TIME = "2024-05-28T17:30"


@dataclass(frozen=True)
class Demo:
    model: Model
    command: str
    """The command that gives `advice`."""
    advice: Advice
    path: Path
    report: Path
    fixes: pl.DataFrame


def run_demo(folder: Path, seed: int, progress: Progress) -> Demo:
    traces, pois = folder / "generated-traces.csv", folder / "generated-pois.csv"
    streets, path = folder / "generated-streets.geojson", folder / "demo.hailmap"
    progress("Generating a city", 0, 1)
    city = generate(seed)
    write_table(city.fixes, traces)
    write_table(city.pois, pois)
    write_streets(streets)
    progress("Generating a city", 1, 1)
    model = build(traces, pois, streets=str(streets), progress=progress, seed=seed)
    model = replace(model, facts=model.facts | {"generated": True})
    model.save(path)
    write_report(model, report := folder / "report.html")
    command = f"hailmap recommend {shlex.quote(str(path))} --lat {LAT} --lon {LON} --time {TIME}"
    return Demo(model, command, model.recommend(LAT, LON, TIME), path, report, city.fixes)
