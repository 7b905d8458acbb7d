"""The offset coordinates of Chinese maps: GCJ-02 (Amap, DiDi) and BD-09 (Baidu)."""

import numpy as np

from hailmap.arrays import Floats

WGS84, GCJ02, BD09 = DATUMS = ("wgs84", "gcj02", "bd09")
AXIS_M = 6_378_245.0
ECCENTRICITY2 = 0.006693421622965943
"""Of the Krasovsky ellipsoid, on which GCJ-02 turns metres into degrees."""
BAIDU_WAVE = np.pi * 3000 / 180
ROUNDS = 2
"""Neither offset has a closed inverse. Two rounds of correction come within 10 cm."""


def from_wgs84(lat: Floats, lon: Floats, datum: str) -> tuple[Floats, Floats]:
    if datum == WGS84:
        return lat, lon
    # Positions outside China have no offset, which also leaves impossible ones as they are.
    inside = (lat > 0.8293) & (lat < 55.8271) & (lon > 72.004) & (lon < 137.8347)
    with np.errstate(all="ignore"):
        north, east = _offset(lat.astype(np.float32), lon.astype(np.float32))
        moved = _baidu(lat + north, lon + east) if datum == BD09 else (lat + north, lon + east)
    return np.where(inside, moved[0], lat), np.where(inside, moved[1], lon)


def to_wgs84(lat: Floats, lon: Floats, datum: str) -> tuple[Floats, Floats]:
    true = lat, lon
    for _ in range({WGS84: 0, GCJ02: ROUNDS, BD09: 2 * ROUNDS}[datum]):
        shown = from_wgs84(*true, datum)
        with np.errstate(invalid="ignore"):
            true = true[0] + (lat - shown[0]), true[1] + (lon - shown[1])
    return true


def _offset(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    x, y = lon - 105, lat - 35

    def waves(z: Floats, *terms: tuple[float, float]) -> Floats:
        return sum(size * 2 / 3 * np.sin(z * (np.pi * rate)) for size, rate in terms)  # type: ignore[return-value]

    shared, root = waves(x, (20, 6), (20, 2)) + 0.1 * x * y, np.sqrt(np.abs(x))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * root + shared
    north_m += waves(y, (20, 1), (40, 1 / 3), (160, 1 / 12), (320, 1 / 30))
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * root + shared
    east_m += waves(x, (20, 1), (40, 1 / 3), (150, 1 / 12), (300, 1 / 30))
    phi = lat * (np.pi / 180)
    flattening = 1 - ECCENTRICITY2 * np.sin(phi) ** 2
    degrees_a_m = np.sqrt(flattening) * (180 / np.pi / AXIS_M)
    north = north_m * degrees_a_m * flattening / (1 - ECCENTRICITY2)
    return north, east_m * degrees_a_m / np.cos(phi)


def _baidu(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    radius = np.hypot(lon, lat) + 0.00002 * np.sin(lat * BAIDU_WAVE)
    angle = np.arctan2(lat, lon) + 0.000003 * np.cos(lon * BAIDU_WAVE)
    return radius * np.sin(angle) + 0.006, radius * np.cos(angle) + 0.0065
