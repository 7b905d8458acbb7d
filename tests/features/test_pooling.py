import numpy as np
import pytest

from hailmap.features.pooling import SHARP, SMOOTH, Pools
from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.slots import SLOTS


def centres(tiling, across=24):
    """Of a square city that is so many areas wide."""
    steps = np.arange(-across, across) * tiling.size_m / DEGREE_M / 2
    lat, lon = np.meshgrid(steps + 1, steps + 30)
    return tiling.centre(np.unique(tiling.locate(lat.ravel(), lon.ravel())))


def own_share(lat, lon):
    return 1 / Pools.of(lat, lon).spaces["near"].sum(1)


@pytest.mark.parametrize("tiling", [Grid(300), Grid(1200), Grid(5000), Hexagons(9), Hexagons(7)])
def test_an_area_is_a_fifth_of_its_pool_however_large_it_is(tiling):
    assert np.median(own_share(*centres(tiling))) == pytest.approx(0.18, abs=0.03)


@pytest.mark.parametrize("cell_m", [75, 100, 150, 300])
def test_small_areas_pool_the_same_ground(cell_m):
    ground_m2 = cell_m**2 / np.median(own_share(*centres(Grid(cell_m), 40)))
    assert ground_m2 == pytest.approx(500_000, rel=0.05)


def test_large_zones_beside_small_ones_are_pooled_too_but_a_remote_one_is_not():
    small, large = centres(Grid(500)), centres(Grid(1500), 8)
    lat = np.concatenate([small[0], large[0] + 0.3, [2]])
    lon = np.concatenate([small[1], large[1], [30]])
    share = own_share(lat, lon)
    assert share[:-1].max() < 0.4
    assert share[-1] == pytest.approx(1)


@pytest.mark.parametrize("stages", [SHARP, SMOOTH])
def test_a_known_rate_is_recovered_from_thin_counts(stages):
    lat, lon = centres(Grid(300))
    by_place = 1 + 4 * np.exp(-((distance_m(1, 30, lat, lon) / 2000) ** 2))
    rate = np.outer(np.linspace(0.05, 0.15, SLOTS), by_place)
    minutes = np.full(rate.shape, 10.0)
    pickups = np.random.default_rng(0).poisson(rate * minutes).astype(float)
    estimate, _ = Pools.of(lat, lon).ratio(pickups, minutes, 20, stages)
    assert np.abs(pickups / minutes / rate - 1).mean() > 0.6
    assert np.abs(estimate / rate - 1).mean() < 0.15


def test_a_lone_area_is_its_own_pool():
    assert own_share(np.array([1.0]), np.array([30.0])).tolist() == [1]
