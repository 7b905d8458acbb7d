"""The model that users load and ask."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hailmap.advice import model_file as store
from hailmap.advice.answers import Advice, Area, Cab, Point, Queries
from hailmap.advice.map_info import MapInfo
from hailmap.advice.notes import Note, spelled
from hailmap.advice.points import Points
from hailmap.advice.ranking import answer
from hailmap.arrays import Bools, Floats, Ints
from hailmap.errors import InputError
from hailmap.features.task import ANYONE
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.geo.datums import checked_datum, from_wgs84, to_wgs84
from hailmap.geo.grid import Grid
from hailmap.geo.routes import Roads
from hailmap.geo.zones import Zones
from hailmap.models.deepfm.network import Code, Network
from hailmap.models.registry import SCORERS
from hailmap.models.scorer import Scorer
from hailmap.planning.candidates import Surroundings
from hailmap.planning.shortlist import Ranker
from hailmap.planning.wait import WaitTables
from hailmap.settings import GOALS, Asking

if TYPE_CHECKING:
    import polars as pl

    from hailmap.reading.formats.sources import Input

YEARS = range(1970, 3000)
POINTS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    areas: Areas
    clock: Clock
    drivers: list[str]
    pickups: Ints
    """Slots x areas: the evidence behind the advice."""
    advisable: Bools
    """The areas that have had pick-ups, where they are allowed."""
    demand: Scorer
    points: Points
    waits: WaitTables | None
    """None where the data shows no searches."""
    map_info: MapInfo
    facts: dict[str, Any]
    """What the model was built from, and how."""

    def recommend(
        self,
        lat: float,
        lon: float,
        time: datetime | str | None = None,
        driver: str | int | None = None,
        **options: Any,
    ) -> Advice:
        """Advise one cab. `time` defaults to now, and is local if it has no offset.

        The options are those of `Asking`: `goal`, `top` and `radius_m`.
        """
        asking = Asking.of(options)
        return self.advise([self.cab(lat, lon, time, driver)], asking)[0]

    def cab(
        self,
        lat: float | None,
        lon: float | None,
        time: datetime | str | None,
        driver: str | int | None,
        strict: bool = True,
    ) -> Cab:
        """Prepare one query. If it is `strict`, a bad value is an error rather than a note."""
        north, east = (np.nan if x is None else float(x) for x in (lat, lon))
        cab = Cab(north, east, self._seconds(time), self.driver_number(driver))
        if strict and not (abs(cab.lat) <= 90 and abs(cab.lon) <= 180 and cab.time >= 0):
            causes = spelled(Note.BAD_POSITION | Note.SWAPPED | Note.BAD_TIME)
            notes = [note for note in self.advise([cab], Asking())[0].notes if note in causes]
            raise InputError(f"lat {lat}, lon {lon}, time {time or 'now'}. {' '.join(notes)}")
        return cab

    def advise(
        self, cabs: Sequence[Cab], asking: Asking, load: Floats | None = None
    ) -> list[Advice]:
        """Advise one or more checked queries. With a `load`, they are spread."""
        (query_datum, datum), (lat, lon, time, driver) = (
            datums_of(asking),
            map(np.array, zip(*cabs, strict=True)),
        )
        answers = answer(
            self, Queries(*to_wgs84(lat, lon, query_datum), time, driver), asking, load
        )
        query, rank = (answers.area >= 0).nonzero()
        area = answers.area[query, rank]
        points = self.points.ranked(np.maximum(driver, 0)[query], answers.slot[query], area)
        heads, stops = self._shown(datum)
        # NaN is the one value that differs from itself.
        figures = [
            [x if x == x else None for x in values[query, rank].tolist()]
            for values in answers.figures.values()
        ]
        advice = [Advice([], list(spelled(notes))) for notes in answers.notes.tolist()]
        for row, number, best, *values in zip(
            query.tolist(), area.tolist(), points[:, :POINTS].tolist(), *figures, strict=True
        ):
            parts: Any = (*heads[number], [stops[p] for p in best if p >= 0], *values)
            advice[row].areas.append(Area(*parts))
        return advice

    def recommend_many(self, queries: "Input", **options: Any) -> "pl.DataFrame":
        """Advise a file or frame of `lat, lon, time` and optionally `driver`, a row an area."""
        from hailmap.advice.batch import answer_table

        return answer_table(self, queries, options)

    def forbidding(self, zones: str | os.PathLike[str]) -> "Model":
        """The same model without the areas and points in a GeoJSON file's no-pick-up zones."""
        from hailmap.advice.no_pickup import forbid

        return forbid(self, zones)

    def save(self, path: str | os.PathLike[str]) -> None:
        store.save(self, path)

    def _seconds(self, time: datetime | str | None) -> int:
        try:
            when = (
                datetime.fromisoformat(time) if isinstance(time, str) else time or datetime.now(UTC)
            )
        except ValueError:
            return -1
        return max(self.clock.seconds(when), 0) if when.year in YEARS else -1

    def summary(self) -> dict[str, Any]:
        """The model's facts and sizes. It names no driver."""
        sizes = {
            "areas": int(self.advisable.sum()),
            "points": int((self.points.of_area >= 0).sum()),
            "drivers": len(self.drivers),
        }
        goals = list(GOALS) if self.waits else ["demand"]
        return {**sizes, "timezone": self.clock.timezone, "goals": goals, **self.facts}

    def described(self) -> list[str]:
        """The summary in words."""
        from hailmap.trips.tally import account

        facts = self.summary()
        lines = [
            "{trips:,} trips and {searches:,} searches, {first_pickup:.10} to {last_pickup:.10}"
        ]
        if "pois" in facts:
            lines.append(
                "{pois[read]:,} POIs, {pois[classed]:,} with a class; "
                "{pois[pickups_covered]:.0%} of pick-ups are in an area with POIs"
            )
        lines.append("{areas:,} areas, {points:,} points, {drivers:,} drivers, {timezone}")
        return [*account(facts), *(line.format_map(facts) for line in lines)]

    def driver_number(self, driver: str | int | None) -> int:
        return ANYONE if driver in (None, "") else self._drivers.get(_unpadded(str(driver)), -1)

    @cached_property
    def _drivers(self) -> dict[str, int]:
        return {_unpadded(name): number for number, name in enumerate(self.drivers, 1)}

    def positions(self, datum: str) -> list[Floats]:
        """The latitudes and longitudes of all areas, and then of all points."""
        places = (self.areas.centres, (self.points.lat, self.points.lon))
        return [x.round(6) for lat, lon in places for x in from_wgs84(lat, lon, datum)]

    @cached_property
    def _shown(self) -> Callable[[str], tuple[list[Any], list[Point]]]:
        @cache
        def shown(datum: str) -> tuple[list[Any], list[Point]]:
            lats, lons, *points = (x.tolist() for x in self.positions(datum))
            names = [name or None for name in self.map_info.names]
            ids = self.areas.names(np.arange(len(lats)))
            return list(zip(ids, names, lats, lons, strict=True)), list(map(Point, *points))

        return shown

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(Surroundings(self.areas, self.advisable), self.demand, self.waits)

    @cached_property
    def key_of(self) -> dict[str, int]:
        """The tiling's key for each area's ID."""
        return dict(
            zip(self.areas.tiling.names(self.areas.keys), self.areas.keys.tolist(), strict=True)
        )

    def __repr__(self) -> str:
        return "<hailmap model: {areas:,} areas, {timezone}>".format_map(self.summary())


def _unpadded(driver: str) -> str:
    """Spreadsheets and JSON numbers drop leading zeros, and no two drivers differ only in those."""
    return driver.lstrip("0") if driver.isdecimal() else driver


def datums_of(asking: Asking) -> tuple[str, str]:
    """Of the query, and of the answer."""
    return checked_datum(asking.query_datum), checked_datum(
        asking.answer_datum or asking.query_datum
    )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. This needs NumPy, but neither JAX nor Polars."""
    parts = [Model, MapInfo, Areas, Grid, Zones, Clock, Points, WaitTables, Roads, Network, Code]
    model = store.load(path, [*reversed(SCORERS.values()), *parts])
    if not isinstance(model, Model):
        raise InputError(f"{path}: not a hailmap model. Name a file that `hailmap build` wrote.")
    return model
