import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import hailmap

CALLS = {
    "build": ('"traces", pois="pois.csv"', "cell_m"),
    "evaluate": ('"traces", "pois.csv"', "seeds"),
    "replay": ('source="traces"', "seeds"),
    "inspect": ('["a.csv", Path("b.csv")]', "gap_s"),
    "prepare": ('"traces", folder=Path("days")', "cell_m"),
    "extract_trips": ('"traces", progress=print', "gap_s"),
    "check": ('"city.hailmap", "traces"', "days"),
    "feed": ('"traces", url="http://127.0.0.1:8000"', "speed"),
    "serve": ('"city.hailmap"', "port"),
}


@pytest.mark.parametrize("name", CALLS)
def test_help_shows_the_keywords(name):
    function, keyword = getattr(hailmap, name), CALLS[name][1]
    parameters = inspect.signature(function).parameters
    assert parameters[keyword].kind == parameters["config"].kind == inspect.Parameter.KEYWORD_ONLY
    assert "options" not in parameters
    assert f"\n    {keyword}: " in function.__doc__


def test_mypy_accepts_right_keywords_and_finds_wrong_ones(tmp_path, monkeypatch):
    right = [
        "from datetime import date",
        "from pathlib import Path",
        "import hailmap",
        'model: hailmap.Model = hailmap.build("t", zones=Path("z"), tariff="3,1,0", config="c")',
        'hailmap.evaluate("t", cut=date.today(), methods=["FM"], columns={"lat": 3})',
        *(f"hailmap.{name}({given}, {keyword}=60)" for name, (given, keyword) in CALLS.items()),
    ]
    wrong = [
        'hailmap.build("t", device="tpu")',
        'count: int = hailmap.build("t")',
        'hailmap.biuld("t")',
        *(f"hailmap.{name}({given}, {keyword}='x')" for name, (given, keyword) in CALLS.items()),
        *(f"hailmap.{name}({given}, colour=1)" for name, (given, _) in CALLS.items()),
    ]
    (tmp_path / "calls.py").write_text("\n".join(right + wrong))
    # Other packages' types take long to read, and no keyword needs them.
    monkeypatch.setenv("MYPYPATH", str(Path(hailmap.__file__).parents[1]))
    options = "--follow-imports=silent", "--no-site-packages", f"--cache-dir={tmp_path}"
    command = [sys.executable, "-m", "mypy", *options, tmp_path / "calls.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    faulted = {int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line}
    assert faulted == set(range(len(right) + 1, len(right + wrong) + 1)), printed
