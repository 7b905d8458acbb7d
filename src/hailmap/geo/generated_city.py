"""Where the generated city lies, so that results from its traces can be labelled."""

from hailmap.geo.distance import distance_m

# Empty country in western Queensland: no clock changes, and no holiday until August.
CENTRE = (-24.0, 143.9)
RADIUS_M = 20_000


def is_generated(lat: float, lon: float) -> bool:
    """Whether a position is in the generated city."""
    return bool(distance_m(lat, lon, *CENTRE) < RADIUS_M)
