"""The points of a GPX file as a table."""

from collections.abc import Iterator
from xml.etree import ElementTree

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.json_records import records_table
from hailmap.reading.formats.sources import Source
from hailmap.reading.formats.table import NoTableError, Table
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.times import read_times

POINT_FIELDS = {"time", "name", "cmt", "desc", "type"}
"""The standard's other fields describe the receiver, and never the cab."""

Point = dict[str, str | None]


def open_gpx(source: Source) -> Table:
    """The track points, or else the waypoints, with their extensions as columns."""
    try:
        root = ElementTree.fromstring(source.read())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{source.name}: not valid GPX ({error}). Copy or export it again."
        ) from error
    tracks: dict[str, list[Point]] = {}
    for number, track in enumerate(root.iterfind("{*}trk"), 1):
        if points := list(_points(track, "{*}trkseg/{*}trkpt")):
            tracks.setdefault(track.findtext("{*}name") or f"track {number}", []).extend(points)
    if _are_different_cabs(tracks):
        records = [{"driver": name} | point for name in tracks for point in tracks[name]]
    else:
        records = [point for name in tracks for point in tracks[name]]
    records = records or list(_points(root, "{*}wpt"))
    if not records:
        raise NoTableError("GPX without track points")
    return records_table(source.name, records)


def _points(parent: ElementTree.Element, path: str) -> Iterator[Point]:
    for point in parent.iterfind(path):
        fields = [field for field in point if _tag(field) in POINT_FIELDS]
        fields += [field for field in point.iterfind("{*}extensions//*") if not len(field)]
        position: Point = {"lat": point.get("lat"), "lon": point.get("lon")}
        yield position | {_tag(field): field.text for field in fields}


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _are_different_cabs(tracks: dict[str, list[Point]]) -> bool:
    """Whether tracks whose points name no driver overlap in time, as one cab's cannot."""
    keys = {key for points in tracks.values() for key in points[0]}
    if len(tracks) < 2 or any(role_of(key) == "driver" for key in keys):
        return False
    names = [name for name, points in tracks.items() for _ in points]
    times = pl.Series(
        [p.get("time") for points in tracks.values() for p in points], dtype=pl.String
    )
    spans = (
        read_times(times)
        .group_by(pl.Series("track", names))
        .agg(start=pl.col("seconds").min(), end=pl.col("seconds").max())
        .sort("start")
    )
    return (spans["start"] < spans["end"].cum_max().shift()).any()
