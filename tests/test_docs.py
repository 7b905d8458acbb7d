import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import typer

from hailmap.cli.app import app
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table

ROOT = Path(__file__).parents[1]
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize(
    ("page", "line", "count"),
    [("README.md", r" \d+\.\d+ min$", 5), ("docs/extending.md", r"recent\W+0\.\d*[1-9]", 1)],
)
def test_the_python_example_runs(page, line, count, tmp_path):
    city = generate(cabs=15, days=3)
    write_table(city.fixes, tmp_path / "hailmap-demo" / "generated-traces.csv")
    write_table(city.pois, tmp_path / "hailmap-demo" / "generated-pois.csv")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert len(re.findall(line, done.stdout, re.MULTILINE)) >= count, done.stdout


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(page):
    """Each use of the command line, in a block or between backticks."""
    found = re.findall(r"(?:^|^\$ |`)hailmap ([a-z]+ [^`#\n]*)", page.read_text(), re.MULTILINE)
    return [line.split() for line in found if line.split()[0] in COMMANDS]


@each_page
def test_every_option_exists(page):
    for name, *words in commands(page):
        command = COMMANDS[name]
        if words and hasattr(command, "commands"):
            command = command.commands[words[0]]
        known = {
            option
            for parameter in command.params
            for option in parameter.opts + parameter.secondary_opts
        }
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known


def anchors(page):
    """The anchors that a Markdown viewer makes of a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_readmes_commands_run(run, tmp_path):
    """Those of `serve`, `replay` and `evaluate` have tests of their own."""
    city = generate(cabs=3, days=2)
    moved = pl.col("lat") - CENTRE[0] + 37.78, pl.col("lon") - CENTRE[1] - 122.41
    write_table(city.fixes.with_columns(moved), tmp_path / "traces" / "all.csv")
    write_table(city.pois.with_columns(moved), tmp_path / "pois.parquet")
    for words in commands(PAGES[0]):
        if words[0] in ("inspect", "build") or words[:2] == ["recommend", "city.hailmap"]:
            done = run(*words, cwd=tmp_path)
            assert done.returncode == 0, done.stderr
    assert done.stdout.count(" min (") == 5
