from datetime import date

import numpy as np
import polars as pl
import pytest

import hailmap
from hailmap.features.activity import read_activity
from hailmap.geo.clock import day_number
from hailmap.settings import Settings

HANOI = pl.DataFrame(
    {
        "start_time": ["2024-09-02 08:01"],
        "end_time": ["2024-09-02 08:12"],
        "start_lat": 21.0312,
        "start_lon": 105.8512,
        "end_lat": 21.0112,
        "end_lon": 105.8312,
    }
)


@pytest.mark.parametrize(
    ("options", "country"),
    [({}, "VN"), ({"timezone": "Asia/Jakarta"}, "VN"), ({"country": "th"}, "TH")],
)
def test_the_position_outranks_the_zones_name_but_not_the_user(options, country):
    clock = read_activity(HANOI, Settings.of(options)).clock
    national_day = np.array([day_number(date(2024, 9, 2))])
    assert clock.is_day_off(national_day).item() == (country == "VN")
    line = f"Days off: Saturday and Sunday, and the holidays of {country}"
    assert line in hailmap.inspect(HANOI, **options).described()
