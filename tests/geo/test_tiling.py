import h3
import numpy as np
import pytest
import shapely

from hailmap.geo.areas import Areas
from hailmap.geo.distance import DEGREE_M, distance_m
from hailmap.geo.grid import Grid
from hailmap.geo.hexagons import Hexagons
from hailmap.geo.zones import Zones

LAT, LON = np.random.default_rng(0).uniform([37.7, -122.5], [37.8, -122.4], (3000, 2)).T
SQUARES = np.unique(Grid(700).locate(LAT, LON))
TILINGS = [Grid(300), Hexagons(8), Zones.of(Grid(700).names(SQUARES), Grid(700).outlines(SQUARES))]
each_tiling = pytest.mark.parametrize("tiling", TILINGS, ids=lambda tiling: type(tiling).__name__)


@each_tiling
def test_positions_centres_outlines_and_sizes_agree(tiling):
    keys = tiling.locate(LAT, LON)
    outlines = tiling.outlines(keys)
    assert shapely.dwithin(outlines, shapely.points(LON, LAT), 1e-7).all()
    assert shapely.is_ccw(shapely.get_exterior_ring(outlines)).all()
    assert (tiling.locate(*tiling.centre(keys)) == keys).all()
    assert len(set(tiling.names(keys))) == len(set(keys))
    side_m = DEGREE_M * np.sqrt(shapely.area(outlines) * np.cos(np.radians(LAT)))
    assert side_m == pytest.approx(tiling.size_m, rel=0.05)


@each_tiling
def test_the_areas_within_a_radius_do_not_depend_on_the_order_of_keys(tiling):
    areas = Areas(tiling, np.unique(tiling.locate(LAT, LON)))
    metres = distance_m(37.75, -122.45, *areas.centres)
    near, near_m = areas.within(37.75, -122.45, 2000)
    assert near.tolist() == np.flatnonzero(metres <= 2000).tolist()
    assert near_m == pytest.approx(metres[near])


@pytest.mark.parametrize("resolution", [5, 8, 10])
@pytest.mark.parametrize("place", [(37.75, -122.45), (-16.8, 180.0), (64.7, 10.536)])
def test_hexagons_have_the_ids_that_h3_gives(place, resolution):
    """In a city, on the date line, and on one of H3's pentagons."""
    hexagons = Hexagons(resolution)
    lat, lon = np.random.default_rng(1).normal(place, hexagons.size_m / DEGREE_M, (20_000, 2)).T
    lon = (lon + 180) % 360 - 180
    expected = [h3.latlng_to_cell(*position, resolution) for position in zip(lat, lon, strict=True)]
    assert hexagons.names(hexagons.locate(lat, lon)) == expected


def test_no_hexagon_lies_at_a_missing_position():
    assert Hexagons(8).locate(np.array([np.nan]), np.array([1.0])).tolist() == [-1]
