from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from hailmap.geo.zone_rules import from_local, offsets_s, zone_named

ZONES = ["America/Vancouver", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "UTC"]


@pytest.mark.parametrize("name", ZONES)
def test_conversions_agree_with_datetime(name):
    zone = zone_named(name)
    scattered = np.random.default_rng(0).integers(10**8, 4 * 10**9, 20)
    seconds = np.append(np.arange(1_293_840_000, 1_325_500_000, 3600), scattered)
    walls = [datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=s) for s in seconds.tolist()]
    for fold, found in enumerate(from_local(name, seconds)):
        assert found.tolist() == [wall.replace(fold=fold).timestamp() for wall in walls]
    moments = (datetime.fromtimestamp(s, zone) for s in seconds.tolist())
    assert offsets_s(name, seconds).tolist() == [m.utcoffset().total_seconds() for m in moments]


def test_the_offset_changes_on_the_second():
    change = int(datetime(2024, 3, 31, 1, tzinfo=UTC).timestamp())
    assert offsets_s("Europe/Paris", np.array([change - 1, change])).tolist() == [3600, 7200]


def test_times_far_outside_any_data_have_an_offset():
    assert offsets_s("Asia/Tokyo", np.array([-(2**60), 2**60])).tolist() == [32_400] * 2
