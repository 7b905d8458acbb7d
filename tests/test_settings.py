import re
import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import hailmap
from hailmap.settings import Asking, Evaluating


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("methods", ["busiest", "FM"], ("busiest", "FM")),
        ("tariff", (3, 1, 0.5), (3, 1, 0.5)),
        ("columns", {"driver": "cab", "lat": 3}, "driver=cab,lat=3"),
        ("cut", date(2024, 5, 27), "2024-05-27"),
        ("zones", Path("zones.zip"), "zones.zip"),
        ("occupied", 1, "1"),
        ("cell_m", np.int64(500), 500.0),
        ("seeds", 2.0, 2),
        ("seeds", np.int64(2), 2),
        ("days", None, None),
        ("datum", "GCJ-02", "gcj02"),
        ("datum", None, None),
        ("tariff", "3, 1, .5", (3, 1, 0.5)),
        ("experiments", "cells, points", ("cells", "points")),
    ],
)
def test_pythons_own_values_are_understood(name, given, meant):
    assert getattr(Evaluating.of({name: given}), name) == meant


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": [0, 1]}, "seeds is [0, 1]: give a whole number from 1 to 100."),
        ({"seeds": 1.5}, "seeds is 1.5: give a whole number from 1 to 100."),
        ({"days": 0}, "days is 0: give a whole number from 1 to 10,000."),
        ({"cell_m": "big"}, "cell_m is 'big': give a number from 50 to 5,000."),
        ({"cell_m": float("nan")}, "cell_m is nan: give a number from 50 to 5,000."),
        ({"datum": "mars"}, "datum is 'mars': give wgs84, gcj02 or bd09."),
        ({"tariff": "3,1"}, "tariff is '3,1': give base, per km and per minute"),
        ({"tariff": (3, -1, 0)}, "tariff is (3, -1, 0): give base, per km and per minute"),
        ({"cell": 500}, "Unknown setting cell. The settings are "),
    ],
)
def test_a_bad_value_is_named_with_its_remedy(options, message):
    with pytest.raises(hailmap.InputError, match=re.escape(message)):
        Evaluating.of(options)


def test_a_copy_is_checked_too():
    with pytest.raises(hailmap.InputError, match="top is 0"):
        replace(Asking(), top=0)


def test_a_config_file_holds_lists_as_text_or_as_arrays(tmp_path):
    config = tmp_path / "city.toml"
    config.write_text('tariff = [3, 1, 0.5]\nmethods = "FM,DG"\ncut = 2024-05-27\ncell_m = 500')
    expected = Evaluating(tariff=(3, 1, 0.5), methods=("FM", "DG"), cut="2024-05-27", cell_m=500)
    assert Evaluating.of({"config": config}) == expected


def test_a_querys_keywords_are_checked_once_but_its_config_file_is_read_again(tmp_path):
    assert Asking.of({"top": 3}) is Asking.of({"top": 3})
    config = tmp_path / "city.toml"
    for top in (1, 2):
        config.write_text(f"top = {top}")
        assert Asking.of({"config": str(config)}).top == top


def test_default_settings_do_not_import_pydantic():
    code = (
        "import sys, hailmap.cli.app; hailmap.settings.AskingOne.of({}); "
        "print('pydantic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
