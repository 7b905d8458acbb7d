import numpy as np
from scipy.sparse.csgraph import connected_components

from hailmap.demo.city import HOTSPOTS, to_plan
from hailmap.demo.streets import from_river_m, streets


def test_every_place_with_a_role_can_be_reached():
    city = streets()
    nodes = np.concatenate([city.kerbs, *city.doors, [city.airport]])
    assert np.isfinite(city.drive_s[city.depot, nodes]).all()


def test_doors_are_at_their_hotspot():
    city = streets()
    for spot, doors in zip(HOTSPOTS, city.doors, strict=True):
        assert abs(city.points[doors] - to_plan(spot.lat, spot.lon)).max() < 250


def test_the_river_has_two_bridges_and_no_kerb():
    city = streets()
    wet = np.flatnonzero(from_river_m(city.points) < 350)
    adjacent = city.towards[np.ix_(wet, wet)] == wet[:, None]
    assert connected_components(adjacent, directed=False)[0] == 2
    assert not np.isin(wet, city.kerbs).any()
