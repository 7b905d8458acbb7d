"""The model that users load and ask: a thin front to the rest of this package."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from hailmap import notebook
from hailmap.advice.answers import Advice
from hailmap.advice.fixes import parse_fixes
from hailmap.advice.formatting import Labels, as_advice
from hailmap.advice.model_file import save_load
from hailmap.advice.notes import Note, is_answerable, note_texts
from hailmap.advice.parts import ModelParts
from hailmap.advice.respond import Answers, ModelPolicy
from hailmap.advice.summary import summary, summary_lines
from hailmap.errors import InputError
from hailmap.features.context import Context
from hailmap.fleet.queries import Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.datums import to_wgs84
from hailmap.models.user_scorers import ScorerNames, import_scorers
from hailmap.planning.policy import Policy
from hailmap.settings import Asking, AskingMany, AskingOne, Datum, NoPickup
from hailmap.signatures import on_cab, on_queries

if TYPE_CHECKING:
    import polars as pl

    from hailmap.reading.formats.sources import Input


class Query(NamedTuple):
    """One row of `Queries`, in the datum in which it was asked."""

    lat: float
    lon: float
    time: int
    driver: str | None


class Model(ModelParts):
    """Tells vacant cabs where to go. `hailmap.build` makes one, and `hailmap.load` opens one."""

    @on_cab(AskingOne)
    def recommend(
        self,
        lat: float,
        lon: float,
        time: datetime | str | None = None,
        driver: str | int | None = None,
        **options: Any,
    ) -> Advice:
        """Advise one cab.

        Args:
            lat: The cab's latitude.
            lon: The cab's longitude.
            time: A datetime or ISO 8601 text, local if it has no offset. Default: now.
            driver: The driver's ID, which the model need not know.

        Raises:
            InputError: The position is off the globe, or the time or an option is unreadable.
        """
        asking = AskingOne.of(options)
        return self._given(asking).advise(
            [self.checked_query(lat, lon, time, driver)], asking, self.fleet
        )[0]

    @on_queries(AskingMany)
    def recommend_many(self, queries: "Input", **options: Any) -> "pl.DataFrame":
        """Advise many cabs. A query that cannot be answered gets a note.

        Args:
            queries: A file or frame of `lat`, `lon`, `time` and optionally `driver`.

        Returns:
            A row for each advised area.
        """
        from hailmap.advice.batch import as_table, table_queries  # These load Polars.

        asking = AskingMany.of(options)
        asked = table_queries(queries, self.clock.timezone, asking)
        return as_table(*self._given(asking)._answer(asked, asking, self.fleet, routes=False))

    def observe(self, fixes: Any, datum: Datum = "wgs84") -> dict[str, int]:
        """Tell this model where the fleet's cabs are, so that its next advice allows for them.

        Args:
            fixes: A list of dicts, or a data frame, with `driver`, `lat`, `lon`, `time`, and either
                `occupied` or a `status` of vacant, occupied, booked or off. A time is a datetime,
                ISO 8601 text or Unix seconds. Late, repeated and unordered fixes are fine.
            datum: Of the positions.

        Returns:
            How many fixes were `kept`, and how many were not for each reason.
        """
        if hasattr(fixes, "columns"):
            import polars as pl

            fixes = pl.DataFrame(fixes).iter_rows(named=True)
        datum = Asking.of({"query_datum": datum}).query_datum
        return self.fleet.observe(*parse_fixes(fixes, self.clock, datum))

    def policy(self, **options: Any) -> Policy:
        """This model's advice as a policy, to replay it or to build on it.

        Args:
            **options: Those of `Asking`.
        """
        return ModelPolicy(self, Asking.of(options))

    def forbidding(self, zones: str | os.PathLike[str], datum: Datum = "wgs84") -> Self:
        """The same model, without the areas and points where pick-ups are forbidden.

        Args:
            zones: A vector file of polygons, such as GeoJSON.
            datum: The datum that they were drawn in.
        """
        from hailmap.advice.no_pickup import forbid  # This loads GDAL.

        rules = NoPickup(polygon_datum=datum)  # This checks the datum's name.
        return save_load.identified(forbid(self, zones, rules.polygon_datum))

    def with_context(self, context: "Input") -> Self:
        """The same model, advising for the conditions in a table. It shares the fleet state.

        Args:
            context: A file or frame with the columns that the model was built with.

        Raises:
            InputError: The model was built without context, or the table does not fit it.
        """
        if not self.factors:
            raise InputError(
                "This model was built without context, so it cannot use any. Build it with "
                "--context, or leave that out here."
            )
        table = self.factors.matched(Context.read(context, self.clock.timezone))
        model = replace(self, context=table)
        vars(model).update(fleet=self.fleet, _labels=self._labels)
        return model

    def _given(self, asking: AskingOne) -> Self:
        """This model with the context of one call, if that has any."""
        return self if asking.context is None else self.with_context(asking.context)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. A reader sees the old file or the new, never half."""
        save_load.save(self, path)

    def summary(self) -> dict[str, Any]:
        """The model's ID, sizes and facts. It names no driver."""
        return summary(self)

    def described(self) -> list[str]:
        """The summary in words."""
        return summary_lines(self)

    @cached_property
    def fleet(self) -> FleetState:
        """The cabs that this object has been told of or has advised. It is never saved."""
        return FleetState()

    def query(
        self,
        lat: float | None,
        lon: float | None,
        time: datetime | str | None,
        driver: str | int | None,
    ) -> Query:
        """Prepare one query for `advise`, which gives it a note if a value is bad."""
        return Query(
            lat=np.nan if lat is None else float(lat),
            lon=np.nan if lon is None else float(lon),
            time=self.clock.parse(time or datetime.now(UTC)),
            driver=None if driver is None else str(driver),
        )

    def checked_query(
        self, lat: float, lon: float, time: datetime | str | None, driver: str | int | None
    ) -> Query:
        """Like `query`, but a bad value is an error."""
        query = self.query(lat, lon, time, driver)
        if not is_answerable(query):
            causes = note_texts(Note.BAD_POSITION | Note.SWAPPED | Note.BAD_TIME)
            notes = self.advise([query], Asking(), self.fleet)[0].notes
            said = " ".join(note for note in notes if note in causes)
            raise InputError(f"lat {lat}, lon {lon}, time {time or 'now'}. {said}")
        return query

    def advise(self, queries: Sequence[Query], asking: Asking, fleet: FleetState) -> list[Advice]:
        """Advise one or more prepared queries, against a fleet state of the caller's."""
        lat, lon, time, driver = zip(*queries, strict=True)
        asked = Queries(np.array(lat), np.array(lon), np.array(time), np.array(driver, object))
        return as_advice(*self._answer(asked, asking, fleet, routes=True))

    def _answer(
        self, asked: Queries, asking: Asking, fleet: FleetState, routes: bool
    ) -> tuple[Answers, Labels]:
        lat, lon = to_wgs84(asked.lat, asked.lon, asking.query_datum)
        answers = ModelPolicy(self, asking).answer(asked._replace(lat=lat, lon=lon), fleet, routes)
        datum = asking.answer_datum or asking.query_datum
        if datum not in self._labels:
            self._labels[datum] = Labels.of(self, datum)
        return answers, self._labels[datum]

    @cached_property
    def _labels(self) -> dict[str, Labels]:
        """By datum, made when first asked for."""
        return {}

    def __repr__(self) -> str:
        return "<hailmap model {id}: {areas:,} areas, {timezone}>".format_map(self.summary())

    def _repr_html_(self) -> str:
        return notebook.titled(f"hailmap model {self.id}", notebook.lines(self.described()))


def load(path: str | os.PathLike[str], *, scorer: ScorerNames = None) -> Model:
    """Open a model file. This needs NumPy, but neither JAX nor Polars.

    Args:
        path: A file that `hailmap build` or `Model.save` wrote, in this or an earlier release.
        scorer: The scorers of your own that the model holds, to import: `module:Name`, an entry
            point's name, or `name=module:Name`. The file itself never causes an import.

    Raises:
        InputError: The file is missing, damaged, of a newer format, or holds a scorer that is
            neither registered nor named.
    """
    import_scorers(scorer)
    return save_load.load(path, Model)
