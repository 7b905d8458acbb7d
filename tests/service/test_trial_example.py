import re
import shlex
import shutil
import subprocess
from pathlib import Path

import polars as pl
from typer.testing import CliRunner

from hailmap.cli.app import app
from hailmap.reading.formats.write import write_table
from hailmap.trial.log import read_log

MANUAL = Path(__file__).parents[2] / "docs" / "trial.md"


def hailmap(command):
    done = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


def test_the_manuals_example_runs_from_plan_to_verdict(
    serving, generated, model_file, tmp_path, monkeypatch
):
    example = MANUAL.read_text().partition("## An example")[2]
    commands, printed = re.findall(r"```\w*\n(.*?)```", example, re.DOTALL)[:2]
    _demo, plan, serve, _wait, one_day, feed, _stop, analyse = commands.splitlines()
    monkeypatch.chdir(tmp_path)
    # The demo's own files, with only its last days to keep this quick.
    write_table(generated.fixes.tail(generated.fixes.height // 5), "city/generated-traces.csv")
    shutil.copy(model_file, "city/demo.hailmap")

    hailmap(plan)
    subprocess.run(one_day, shell=True, check=True)
    with serving(*shlex.split(serve)[2:-1]) as server:
        fed = hailmap(feed.replace("http://127.0.0.1:8000", str(server.base_url)))
    verdict = hailmap(analyse)

    log = read_log("log")
    assert f"Asked for advice {log.height:,} times." in fed
    assert set(log["arm"]) == {"advice", "control"}
    assert all(line in verdict for line in printed.splitlines())
    results = dict(pl.read_csv("verdict/results.csv").select("metric", "value").iter_rows())
    assert results["advised"] > 0.9 * results["searches"]
    assert "followers_change_pct" not in results
