"""Positions in each form that files give them: two columns, one cell, a polyline or a zone."""

import numpy as np
import polars as pl

from hailmap.arrays import Floats
from hailmap.geo.datums import WGS84, to_wgs84
from hailmap.geo.distance import distance_m
from hailmap.geo.zones import Zones
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_degrees, as_text, as_zone

AXIS_ORDERS = LON_FIRST, LAT_FIRST = "lonlat", "latlon"
NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
PAIR = (
    r"(?i)^(?:SRID=4326;)?(?:POINT ?Z?)?[\s\[(]*"
    rf"({NUMBER})[\s,;\uff0c]+({NUMBER})(?: {NUMBER})?[\s\])]*$"
)
POLYLINE = r"(?i)^(?:\[\s*\[.*\]\s*\]|\[\s*\]|LINESTRING ?(?:\(.*\)|EMPTY))$"


def on_the_globe(lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
    return lat.is_between(-90, 90) & lon.is_between(-180, 180)


def position(table: pl.DataFrame, prefix: str = "") -> tuple[Floats, Floats]:
    """A table's latitudes and longitudes, such as those with the prefix `start_`."""
    return table[f"{prefix}lat"].to_numpy(), table[f"{prefix}lon"].to_numpy()


def impossible_position(lat: pl.Expr, lon: pl.Expr) -> pl.Expr:
    """Off the globe, not a number, or the zero that receivers report without a fix."""
    return ~on_the_globe(lat, lon) | ((lat == 0) & (lon == 0))


def read_positions(
    rows: pl.DataFrame,
    roles: Roles,
    axis_order: str | None,
    datum: str = WGS84,
    zones: Zones | None = None,
    scale: float | None = None,
) -> dict[str, pl.Series]:
    """Each `lat` and `lon` that the roles give, in WGS-84.

    Columns of latitudes and longitudes are divided by `scale`. A polyline gives both ends,
    `length_m` and its number of `steps`.
    """
    found = polylines(rows[roles["polyline"]], axis_order) if "polyline" in roles else {}
    for prefix in ("", "start_", "end_"):
        lat, lon, cell, zone = (prefix + role for role in ("lat", "lon", "position", "zone"))
        if lat in roles:
            found[lat], found[lon] = as_degrees(rows[roles[lat]]), as_degrees(rows[roles[lon]])
            if scale:
                found[lat], found[lon] = found[lat] / scale, found[lon] / scale
        elif cell in roles:
            found[lat], found[lon] = pairs(rows[roles[cell]], axis_order)
        if lat in found:
            found[lat], found[lon] = in_wgs84(found[lat], found[lon], datum)
        elif zone in roles and zones:
            found[lat], found[lon] = _centres(rows[roles[zone]], zones)
    return found


def in_wgs84(lat: pl.Series, lon: pl.Series, datum: str) -> tuple[pl.Series, pl.Series]:
    if datum == WGS84:
        return lat, lon
    true = to_wgs84(lat.to_numpy(), lon.to_numpy(), datum)
    return pl.Series(true[0], nan_to_null=True), pl.Series(true[1], nan_to_null=True)


def pairs(cells: pl.Series, axis_order: str | None) -> tuple[pl.Series, pl.Series]:
    """The latitude and longitude in 'POINT(a b)' or 'a,b'."""
    a, b = map(as_degrees, as_text(cells).str.extract_groups(PAIR).struct.unnest())
    return (a, b) if axis_order == LAT_FIRST else (b, a)


def polylines(cells: pl.Series, axis_order: str | None) -> dict[str, pl.Series]:
    """What '[[a,b],[a,b]]' or a LINESTRING tells. An empty or damaged one gives nulls."""
    text = as_text(cells)
    numbers = text.str.extract_all(NUMBER)
    count = numbers.list.len().fill_null(0)
    whole = text.str.contains(POLYLINE).fill_null(False) & (count > 0) & (count % 2 == 0)
    points = count.filter(whole).cast(pl.Int64).to_numpy() // 2
    a, b = numbers.filter(whole).explode().cast(pl.Float64).to_numpy().reshape(-1, 2).T
    lat, lon = (a, b) if axis_order == LAT_FIRST else (b, a)
    last = points.cumsum() - 1
    first = last - points + 1
    legs_m = distance_m(*map(pl.Series, (lat[:-1], lon[:-1], lat[1:], lon[1:])))
    along_m = np.append(0, legs_m.fill_nan(0).cum_sum())
    found = {
        "start_lat": lat[first],
        "start_lon": lon[first],
        "end_lat": lat[last],
        "end_lon": lon[last],
        "length_m": along_m[last] - along_m[first],
        "steps": points - 1,
    }
    row = (whole.cast(pl.Int64).cum_sum() - 1).set(~whole, None)
    return {name: pl.Series(values).gather(row) for name, values in found.items()}


def _centres(cells: pl.Series, zones: Zones) -> tuple[pl.Series, pl.Series]:
    ids = as_zone(pl.Series(zones.ids))
    key = as_zone(cells).replace_strict(ids, range(len(ids)), default=None, return_dtype=pl.Int64)
    lat, lon = zones.centre(np.arange(len(ids)))
    return pl.Series(lat).gather(key), pl.Series(lon).gather(key)
