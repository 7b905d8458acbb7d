"""Whatever the input holds, the terminal shows it and does not obey it."""

import gc
import io
import signal
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hailmap.cli import display
from hailmap.cli.app import main
from hailmap.demo.generate import generate

CLEAR = "\x1b[2J\x1b]0;title\x07\x9b\r"
SHOWN = r"\x1b[2J\x1b]0;title\x07\x9b\r"


class Terminal(io.TextIOWrapper):
    def __init__(self, encoding):
        super().__init__(io.BytesIO(), encoding, write_through=True)

    def isatty(self):
        return True

    def shown(self):
        return self.buffer.getvalue().decode(self.encoding)


@pytest.fixture
def command(monkeypatch, tmp_path):
    """Run the command line on a terminal. Gives the exit code, standard output and error."""
    monkeypatch.chdir(tmp_path)
    # Leave this process's signals and collector as they are.
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(gc, "set_threshold", lambda *_: None)

    def command(*arguments, encoding="utf-8"):
        out, err = Terminal(encoding), Terminal("utf-8")
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as leaving:
            patch.setattr(sys, "argv", ["hailmap", *arguments])
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            main()
        return leaving.value.code, out.shown(), err.shown()

    return command


@pytest.fixture(scope="module")
def fixes():
    return generate(cabs=3, days=1).fixes


def test_codes_in_a_files_name_and_a_category_are_spelled_out(command, fixes):
    fixes.write_parquet(f"a{CLEAR}.parquet")
    pois = fixes.head(1).select("lat", "lon", category=pl.lit(f"[bold]{CLEAR}b"))
    pois.write_parquet("pois.parquet")
    code, out, _ = command("inspect", "a*", "--pois", "pois.parquet")
    assert (code, "\x1b" in out) == (0, False)
    assert f"a{SHOWN}.parquet" in out
    assert f"[bold]{SHOWN}b" in out


def test_codes_in_an_error_are_spelled_out(command):
    code, _, err = command("inspect", f"a{CLEAR}")
    assert (code, f"hailmap: a{SHOWN}: no such file" in err) == (2, True)


def test_codes_in_a_usage_error_are_spelled_out(command):
    code, _, err = command("recommend", "city.hailmap", f"a\u202e{CLEAR}")
    assert (code, r"a\u202e\x1b[2J" in err, "\x1b" in err, "--help" in err) == (
        2,
        True,
        False,
        True,
    )


def test_no_arguments_show_the_help_and_no_error(command):
    code, out, err = command("trial")
    assert (code, "analyse" in out, err) == (2, True, "")


@pytest.mark.parametrize(
    ("option", "value", "meant"),
    [("--street", "roads.geojson", "--streets"), ("--streets", "1,3", "--street")],
)
def test_street_and_streets_point_to_each_other(command, fixes, tmp_path, option, value, meant):
    fixes.write_parquet("fixes.parquet")
    (tmp_path / "roads.geojson").write_text("{}")
    code, _, err = command("build", "fixes.parquet", option, value, "--out", "city.hailmap")
    assert (code, err.split()[-1]) == (2, f"{meant}.")


def test_a_console_that_lacks_a_character_shows_its_number(command, fixes):
    fixes.write_parquet("café上海.parquet")
    code, out, _ = command("inspect", ".", encoding="cp1252")
    assert (code, r"café\u4e0a\u6d77.parquet" in out) == (0, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("recommend", "postgresql://me:sesame@127.0.0.1/db", "--lat", "1", "--lon", "1"),
        ("inspect", "host=127.0.0.1 password=sesame"),
        ("postgresql://me:sesame@127.0.0.1/db",),
        ("recommend", "city.hailmap", "postgresql://me:sesame@127.0.0.1/db"),
    ],
)
def test_a_password_given_in_place_of_a_file_is_hidden(command, arguments):
    code, _, err = command(*arguments)
    assert (code, "***" in err, "sesame" in err) == (2, True, False)


def test_a_stage_is_not_read_as_markup(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal("utf-8"))
    monkeypatch.setenv("TERM", "xterm")
    with display.progress_bars() as progress:
        progress("[/policy]", 1, 2)
    assert "[/policy]" in terminal.shown()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text(st.characters(max_codepoint=0xFF)))
def test_a_cell_stays_on_its_line_and_holds_no_control_character(cell):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", terminal := Terminal("utf-8"))
        display.show_table([["上海\u3000站", cell]])
    line = terminal.shown().removesuffix("\n")
    assert line.startswith("上海\u3000站")
    assert not [sign for sign in line if sign < " " or "\x7f" <= sign <= "\x9f"]
