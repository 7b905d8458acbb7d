"""From answers to what users get: objects for a few cabs, and columns for a file of them."""

from typing import Any, NamedTuple

import numpy as np

from hailmap.advice.answers import Advice, Area, Point
from hailmap.advice.directions import directions
from hailmap.advice.notes import note_texts
from hailmap.advice.parts import ModelParts
from hailmap.advice.respond import Answers
from hailmap.arrays import Floats, Ints
from hailmap.geo.datums import from_wgs84

DEGREE_DIGITS = 6
MINUTE_FIELDS = ("wait_min", "wait_low_min", "wait_high_min", "drive_min")


class Places(NamedTuple):
    """Where an answer can end: every area's centre, and then every point. In WGS-84."""

    name: np.ndarray
    address: np.ndarray
    lat: Floats
    lon: Floats
    first_point: int

    @classmethod
    def of(cls, model: ModelParts) -> "Places":
        info, (lat, lon) = model.map_info, model.areas.centres
        return cls(
            name=np.array(info.names + info.point_names, object),
            address=np.array(
                [one or None for one in info.addresses + info.point_addresses], object
            ),
            lat=np.append(lat, model.points.lat),
            lon=np.append(lon, model.points.lon),
            first_point=len(lat),
        )

    def number(self, answers: Answers, query: Ints, rank: Ints) -> Ints:
        """The first point of some (query, rank) pairs, or else the centre. -1 without an area."""
        point = answers.points[query, rank, 0]
        return np.where(point >= 0, self.first_point + point, answers.ranked.area[query, rank])

    def names(self, answers: Answers, query: Ints, place: Ints) -> np.ndarray:
        """Each place's name, or else the way to it from its query. None for place -1."""
        names = self.name[place]
        names[place < 0] = None
        if (unnamed := names == "").any():
            cabs, cab, to = answers.queries, query[unnamed], place[unnamed]
            names[unnamed] = directions(cabs.lat[cab], cabs.lon[cab], self.lat[to], self.lon[to])
        return names


class Labels(NamedTuple):
    """What answers show of each area and point, in one datum."""

    of_area: dict[str, np.ndarray]
    """The fields of `Area` that are the same in every answer."""
    point_lat: Floats
    point_lon: Floats
    places: Places

    @classmethod
    def of(cls, model: ModelParts, datum: str) -> "Labels":
        lat, lon = shown_position(*model.areas.centres, datum)
        of_area = {
            "area": np.array(model.areas.names(np.arange(len(lat))), object),
            "lat": lat,
            "lon": lon,
        }
        points = shown_position(model.points.lat, model.points.lon, datum)
        return cls(of_area, *points, Places.of(model))


def shown_position(lat: Floats, lon: Floats, datum: str) -> tuple[Floats, Floats]:
    """WGS-84 positions as an answer gives them."""
    lat, lon = from_wgs84(lat, lon, datum)
    return lat.round(DEGREE_DIGITS), lon.round(DEGREE_DIGITS)


def figures(answers: Answers, query: Ints, rank: Ints) -> dict[str, np.ndarray]:
    """The fields of `Area` that differ from answer to answer, for some (query, rank) pairs."""
    ranked = answers.ranked
    return {
        "score": ranked.score[query, rank].round(6),
        **{name: getattr(ranked, name)[query, rank].round(2) for name in MINUTE_FIELDS},
        "pickups": answers.pickups[query, rank],
    }


def as_advice(answers: Answers, labels: Labels) -> list[Advice]:
    """An `Advice` for each query."""
    query, rank = np.nonzero(answers.ranked.area >= 0)
    area = answers.ranked.area[query, rank]
    columns: dict[str, list[Any]] = {
        name: values[area].tolist() for name, values in labels.of_area.items()
    }
    for name, values in figures(answers, query, rank).items():
        # NaN is the one value that differs from itself.
        columns[name] = [x if x == x else None for x in values.tolist()]
    place = labels.places.number(answers, query, rank)
    columns["name"] = labels.places.names(answers, query, place).tolist()
    columns["address"] = labels.places.address[place].tolist()
    columns["points"] = [
        [Point(labels.point_lat.item(n), labels.point_lon.item(n)) for n in points if n >= 0]
        for points in answers.points[query, rank].tolist()
    ]
    lats, lons = labels.of_area["lat"], labels.of_area["lon"]
    columns["route"] = [
        [Point(lats.item(n), lons.item(n)) for n in corners if n >= 0]
        + (points[:1] or [Point(lats.item(end), lons.item(end))])
        for corners, points, end in zip(
            answers.ranked.corners[query, rank].tolist(), columns["points"], area, strict=True
        )
    ]
    of_query = zip(answers.notes.tolist(), answers.ranked.ask_again_min.tolist(), strict=True)
    advice = [Advice([], list(note_texts(notes)), minutes) for notes, minutes in of_query]
    for row, *fields in zip(query.tolist(), *columns.values(), strict=True):
        advice[row].areas.append(Area(**dict(zip(columns, fields, strict=True))))
    return advice
