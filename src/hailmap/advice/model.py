"""The model that users load and ask."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from hailmap.advice import store
from hailmap.advice.answers import Advice, Area, Point, Queries
from hailmap.advice.notes import Note, spelled
from hailmap.advice.prospects import Prospects
from hailmap.advice.ranking import answer
from hailmap.advice.stops import Stops
from hailmap.arrays import Bools, Ints
from hailmap.errors import InputError
from hailmap.features.task import ANYONE
from hailmap.geo.areas import Areas
from hailmap.geo.clock import Clock
from hailmap.geo.grid import Grid
from hailmap.geo.roads import Roads
from hailmap.models.network import Code, Network
from hailmap.models.registry import SCORERS
from hailmap.models.scorer import Scorer
from hailmap.settings import Asking

if TYPE_CHECKING:
    import polars as pl

    from hailmap.ingest.sources import Input

YEARS = range(1970, 3000)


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
    stops: Stops
    prospects: Prospects | None
    """None where the data shows no searches."""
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
        queries = Queries(
            np.array([lat], float),
            np.array([lon], float),
            np.array([self.seconds(time)]),
            np.array([self.driver_number(driver)]),
        )
        answers = answer(self, queries, asking)
        notes = int(answers.notes[0])
        if notes & Note.BAD_POSITION:
            causes = spelled(notes & (Note.BAD_POSITION | Note.SWAPPED))
            raise InputError(f"lat {lat}, lon {lon}. {' '.join(causes)}")
        area = answers.area[0][answers.area[0] >= 0]
        points = self.stops.ranked(
            np.maximum(queries.driver, 0), self.clock.slot(queries.time), area
        )
        lats, lons = (x[area].round(6).tolist() for x in self.areas.centres)
        figures = {name: values[0].tolist() for name, values in answers.figures.items()}
        areas = [
            Area(
                name,
                lats[n],
                lons[n],
                [self._points[p] for p in points[n].tolist() if p >= 0],
                **{key: values[n] for key, values in figures.items() if not isnan(values[n])},
            )
            for n, name in enumerate(self.areas.names(area))
        ]
        return Advice(areas, list(spelled(notes)))

    def recommend_many(self, queries: "Input", **options: Any) -> "pl.DataFrame":
        """Advise a file or frame of `lat, lon, time` and optionally `driver`, a row an area."""
        from hailmap.advice.batch import answer_table

        return answer_table(self, queries, options)

    def forbidding(self, zones: str | os.PathLike[str]) -> "Model":
        """The same model without the areas and points in a GeoJSON file's no-pick-up zones."""
        from hailmap.advice.rules import forbid

        return forbid(self, zones)

    def save(self, path: str | os.PathLike[str]) -> None:
        store.save(self, path)

    def seconds(self, time: datetime | str | None) -> int:
        try:
            when = datetime.fromisoformat(time) if isinstance(time, str) else time
            when = when or datetime.now(UTC)
            if when.year in YEARS:
                return max(self.clock.seconds(when), 0)
        except ValueError:
            pass
        raise InputError(f"time {time!r}. {spelled(Note.BAD_TIME)[0]}")

    def driver_number(self, driver: str | int | None) -> int:
        return ANYONE if driver in (None, "") else self._drivers.get(str(driver), -1)

    @cached_property
    def _drivers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.drivers, 1)}

    @cached_property
    def _points(self) -> list[Point]:
        return list(map(Point, self.stops.lat.tolist(), self.stops.lon.tolist()))

    def __repr__(self) -> str:
        return (
            f"<hailmap model: {self.advisable.sum():,} areas, {len(self.stops.lat):,} points, "
            f"{len(self.drivers):,} drivers, {self.clock.timezone}>"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. This needs NumPy, but neither JAX nor Polars."""
    parts = [Model, Areas, Grid, Clock, Stops, Prospects, Roads, Network, Code]
    return store.load(path, [*parts, *SCORERS.values()])
