"""Small files of made-up values in the layouts of public exports. See cases/README.md."""

import json
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from hailmap.cli.app import main

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text())


def outcome(case, out, monkeypatch, capsys):
    """Run a case's command in its folder, and describe what came of it."""
    writing = ["--out", str(out)] if case["command"] == "trips" else []
    monkeypatch.chdir(FOLDER / case["name"])
    monkeypatch.setattr("sys.argv", ["hailmap", case["command"], *case["args"], *writing])
    with pytest.raises(SystemExit) as stop:
        main()
    found = {"exit": stop.value.code or 0, "says": " ".join("".join(capsys.readouterr()).split())}
    if not out.exists():
        return found
    trips = pl.read_parquet(out)
    first = trips.sort("start_time").row(0, named=True)
    return found | {
        "trips": trips.height,
        "drivers": trips["driver"].n_unique(),
        "first_start": first["start_time"],
        "first_end": first["end_time"],
        "first_lat": first["start_lat"],
        "first_lon": first["start_lon"],
        "first_fare": first.get("fare"),
        "first_distance_m": first["distance_m"],
    }


def agrees(key, found, right):
    if found is None:
        return False
    if key == "says":
        return right in found
    if key in ("first_start", "first_end"):
        return found.isoformat() == datetime.fromisoformat(right).isoformat()
    return found == pytest.approx(right, abs=30 if key == "first_distance_m" else 1e-4)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_file_is_read_rightly_or_refused_with_its_cause(case, tmp_path, monkeypatch, capsys):
    found = outcome(case, tmp_path / "trips.parquet", monkeypatch, capsys)
    assert any(
        all(agrees(key, found.get(key), value) for key, value in ({"exit": 0} | right).items())
        for right in case["right"]
    ), found
