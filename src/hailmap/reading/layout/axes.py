"""Check that latitudes and longitudes are not swapped, by where they put the fleet."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from hailmap.geo.timezones import checked_timezone, timezone_at
from hailmap.reading.layout.by_value import RolesByValue, has_taxis, median_degrees
from hailmap.reading.layout.layout import Layout
from hailmap.reading.parse.positions import LAT_FIRST, LON_FIRST
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_text
from hailmap.settings import Reading

OFFSET = r"\d:\d\d[\d:.,]* ?([+-]\d\d)"
SLACK_H = 1.5
"""How far two offsets of one place may differ: by daylight saving, and by odd minutes."""


def check_axes(found: RolesByValue, layout: Layout, given: Roles, settings: Reading) -> None:
    """Doubt positions that fit only when swapped, unless the user has set their order."""
    prefix = "start_" if layout.kind == "trips" else ""
    lat_role, lon_role = f"{prefix}lat", f"{prefix}lon"
    in_columns = lat_role in layout.roles
    settled = lat_role in given | found.doubts.columns if in_columns else settings.axis_order
    positions = layout.positions(found.sample, None)
    cell = layout.roles.get(f"{prefix}position") or layout.roles.get("polyline")
    is_geometry = cell and found.sample[cell].dtype == pl.Binary  # Its format fixes the order.
    if settled or is_geometry or lat_role not in positions:
        return
    lat, lon = median_degrees(positions[lat_role]), median_degrees(positions[lon_role])
    if not has_taxis(lon, lat):
        return
    if not has_taxis(lat, lon):
        fault = "at sea or near a pole"
    else:
        offset_h = _stated_offset_h(found.sample[layout.times[0].column], settings.timezone)
        if offset_h is None or _fits(lat, lon, offset_h) or not _fits(lon, lat, offset_h):
            return
        fault = f"in {timezone_at(lat, lon)}, which is not at UTC{offset_h:+g} as the times are"
    cause = (
        f"the positions lie at {lat:.2f}, {lon:.2f}, {fault}, "
        f"but with latitude and longitude swapped they lie in {timezone_at(lon, lat)}"
    )
    if in_columns:
        a, b = layout.roles[lat_role], layout.roles[lon_role]
        swapped = {lat_role: b, lon_role: a}
        if "end_lat" in layout.roles:
            swapped |= {"end_lat": layout.roles["end_lon"], "end_lon": layout.roles["end_lat"]}
        keep = f"To keep them as they are, give {lat_role}={a},{lon_role}={b}."
        found.doubts.add(cause, swapped, otherwise=keep)
    else:
        other = LAT_FIRST if layout.axis_order == LON_FIRST else LON_FIRST
        keep = f"To keep them as they are, give --axis-order {layout.axis_order}."
        found.doubts.add(cause, option=f"--axis-order {other}", otherwise=keep)


def _stated_offset_h(times: pl.Series, timezone: str | None) -> float | None:
    """The offset of the user's time zone, or else of the times. UTC is used everywhere."""
    if timezone:
        return _offset_h(checked_timezone(timezone)) or None
    hours = as_text(times).str.extract(OFFSET).drop_nulls()
    return int(hours[0]) or None if len(hours) else None


def _offset_h(timezone: str) -> float:
    offset = datetime(2024, 1, 1, tzinfo=ZoneInfo(timezone)).utcoffset() or timedelta()
    return offset / timedelta(hours=1)


def _fits(lat: float, lon: float, offset_h: float) -> bool:
    return abs(_offset_h(timezone_at(lat, lon)) - offset_h) <= SLACK_H
