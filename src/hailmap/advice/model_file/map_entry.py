"""The names and the map's layers, to and from their entry in the manifest."""

from itertools import pairwise

import numpy as np

from hailmap.advice.map_info import MapInfo, StreetLine
from hailmap.advice.model_file.manifest import MapEntry, PointsEntry, StreetLinesEntry


def map_entry(info: MapInfo) -> MapEntry:
    """What to store."""
    return MapEntry(
        names=info.names,
        addresses=info.addresses,
        point_names=info.point_names,
        point_addresses=info.point_addresses,
        street_lines=_lines_entry(info.street_lines) if info.street_lines else None,
        shown=info.shown,
        trip_value=info.trip_value,
        basis=info.basis,
        streets=info.streets,
        street_counts=info.street_counts,
    )


def map_info(entry: MapEntry, points: PointsEntry) -> MapInfo:
    """What was stored. Where a file names only areas, each point takes the name of its area."""
    return MapInfo(
        names=entry.names,
        addresses=entry.addresses or [""] * len(entry.names),
        point_names=entry.point_names or _by_point(entry.names, points),
        point_addresses=entry.point_addresses or [""] * len(points.lat),
        street_lines=_lines(entry.street_lines) if entry.street_lines else [],
        shown=entry.shown,
        trip_value=entry.trip_value,
        basis=entry.basis,
        streets=entry.streets,
        street_counts=entry.street_counts,
    )


def _by_point(area_names: list[str], points: PointsEntry) -> list[str]:
    names = [""] * len(points.lat)
    for area, rank in np.argwhere(points.of_area >= 0).tolist():
        names[points.of_area[area, rank]] = area_names[area]
    return names


def _lines_entry(lines: list[StreetLine]) -> StreetLinesEntry:
    return StreetLinesEntry(
        names=[line.name for line in lines],
        major=np.array([line.major for line in lines]),
        ends=np.cumsum([len(line.lat) for line in lines]),
        lat=np.concatenate([line.lat for line in lines]),
        lon=np.concatenate([line.lon for line in lines]),
    )


def _lines(entry: StreetLinesEntry) -> list[StreetLine]:
    spans = pairwise([0, *entry.ends.tolist()])
    return [
        StreetLine(name, major, entry.lat[start:end], entry.lon[start:end])
        for name, major, (start, end) in zip(entry.names, entry.major.tolist(), spans, strict=True)
    ]
