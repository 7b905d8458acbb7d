import numpy as np
import pytest

from hailmap.geo.datums import DATUMS, from_wgs84, to_wgs84
from hailmap.geo.distance import distance_m


@pytest.mark.parametrize(
    ("start", "datum", "expected"),
    [
        ((39.915, 116.404), "gcj02", (39.91640428150164, 116.41024449916938)),
        ((48.85, 2.35), "bd09", (48.85, 2.35)),
    ],
)
def test_known_positions(start, datum, expected):
    assert distance_m(*from_wgs84(*np.array([start]).T, datum), *expected) < 0.05


def test_gcj02_to_bd09():
    true = to_wgs84(np.array([39.915]), np.array([116.404]), "gcj02")
    assert distance_m(*from_wgs84(*true, "bd09"), 39.92133699351021, 116.41036949371029) < 0.1


@pytest.mark.parametrize("datum", DATUMS)
def test_round_trips(datum):
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(18, 50, 10_000), rng.uniform(80, 130, 10_000)
    assert distance_m(*to_wgs84(*from_wgs84(lat, lon, datum), datum), lat, lon).max() < 0.1
