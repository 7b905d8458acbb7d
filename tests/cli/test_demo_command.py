import sys

import pytest

from hailmap.cli.demo import this_program


@pytest.mark.parametrize(
    ("started_as", "words"),
    [
        (".venv/bin/hailmap", [".venv/bin/hailmap"]),
        ("lib/hailmap/__main__.py", [sys.executable, "-m", "hailmap"]),
    ],
)
def test_off_the_path_the_demo_names_a_program_that_runs(started_as, words, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "argv", [started_as, "demo"])
    assert this_program() == words
