import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hailmap.geo.distance import distance_m
from hailmap.geo.grid import Grid


@settings(derandomize=True, deadline=None)
@given(st.floats(-65, 65), st.floats(-179.9, 179.9), st.sampled_from([50, 300, 1200]))
def test_a_position_lies_in_a_square_cell_whose_centre_leads_back_to_it(lat, lon, cell_m):
    grid = Grid(cell_m)
    key = grid.locate(np.array([lat]), np.array([lon]))
    centre = grid.centre(key)
    assert grid.locate(*centre) == key
    assert distance_m(lat, lon, *centre) <= cell_m * 0.72
    assert distance_m(*centre, *grid.centre(key + 1)) == pytest.approx(cell_m, rel=0.02)


def test_an_id_depends_on_the_position_alone():
    grid = Grid(300)
    alone = grid.locate(np.array([30.66]), np.array([104.06]))
    among = grid.locate(np.array([30.66, -33.9]), np.array([104.06, 18.4]))
    assert grid.names(alone) == grid.names(among)[:1] == ["r44722c90401"]


def test_distances_are_metres_across_the_date_line_too():
    assert distance_m(0, 179.995, 0, -179.995) == pytest.approx(1112, abs=1)
    assert distance_m(60, 10, 60, 10.01) == pytest.approx(556, abs=1)
