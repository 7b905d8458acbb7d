from datetime import date
from pathlib import Path

import numpy as np
import pytest

import hailmap
from hailmap.settings import Evaluating


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("methods", ["busiest", "FM"], "busiest,FM"),
        ("tariff", (3, 1, 0.5), "3,1,0.5"),
        ("columns", {"driver": "cab", "lat": 3}, "driver=cab,lat=3"),
        ("cut", date(2024, 5, 27), "2024-05-27"),
        ("zones", Path("zones.zip"), "zones.zip"),
        ("occupied", 1, "1"),
        ("cell_m", np.int64(500), 500.0),
        ("seeds", 2.0, 2),
    ],
)
def test_pythons_own_values_are_understood(name, given, meant):
    assert getattr(Evaluating.of({name: given}), name) == meant


@pytest.mark.parametrize("options", [{"seeds": [0, 1]}, {"seeds": 1.5}, {"cell_m": "big"}])
def test_a_value_of_the_wrong_type_is_named(options):
    with pytest.raises(hailmap.InputError, match=f"{next(iter(options))} is "):
        Evaluating.of(options)
