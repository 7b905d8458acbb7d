"""Whatever stops a command, the previous output is whole and nothing half-written is left."""

import signal
import subprocess
import sys
import time

import pytest

from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table

BUILD = "build traces.csv --out model --temp-dir scratch"
PLAIN = f"{BUILD} --method busiest --point-method Top-k"


@pytest.fixture
def folder(tmp_path):
    city = generate(cabs=3, days=2)
    write_table(city.fixes, tmp_path / "traces.csv")
    write_table(city.trips, tmp_path / "records.csv")
    (tmp_path / "scratch").mkdir()
    for name in ("model", "trips.csv", "trips.parquet"):
        (tmp_path / name).write_text("previous")
    return tmp_path


def start(folder, arguments, before="pass"):
    code = f"{before}\nfrom hailmap.cli.app import main; main()"
    command = [sys.executable, "-c", code, *arguments.split()]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_build_killed_while_it_writes_leaves_the_previous_model(folder, moment):
    before = contents(folder)
    with start(
        folder, PLAIN, f"import os; os.{moment} = lambda *_: os.kill(os.getpid(), 9)"
    ) as job:
        assert job.wait() == -signal.SIGKILL
    assert {k: v for k, v in contents(folder).items() if not k.endswith(".part")} == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_exits_cleanly(folder, stop):
    before, scratch = contents(folder), folder / "scratch"
    untouched = scratch.stat().st_mtime_ns
    handled = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with start(folder, BUILD, handled) as job:
        while scratch.stat().st_mtime_ns == untouched and job.poll() is None:
            time.sleep(0.005)
        # The first signal comes during the reading, and the second during the training.
        time.sleep(0 if stop == signal.SIGINT else 1)
        job.send_signal(stop)
        assert "Traceback" not in job.communicate()[1]
    assert job.returncode == 130
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("arguments", "room", "message"),
    [
        (PLAIN, 1000, "cannot hold temporary files"),
        (PLAIN.replace("traces", "records"), 50_000, "model: cannot be written"),
    ],
)
def test_a_full_disk_is_named_and_changes_nothing(folder, arguments, room, message):
    before = contents(folder)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    with start(folder, arguments, limit) as job:
        assert message in job.communicate()[1]
    assert job.returncode == 2
    assert contents(folder) == before


@pytest.mark.parametrize("out", ["trips.csv", "trips.parquet"])
def test_a_full_disk_leaves_the_previous_table(folder, model_file, out):
    (folder / "q.csv").write_text("lat,lon,time\n" + "-24,143.9,2024-05-28T09:00\n" * 50)
    before = contents(folder)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    with start(folder, f"recommend {model_file} --queries q.csv --out {out}", limit) as job:
        assert f"{out}: cannot be written" in job.communicate()[1]
    assert contents(folder) == before
