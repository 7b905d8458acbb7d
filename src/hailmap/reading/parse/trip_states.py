"""Which trip records are trips, by a column of states such as completed, cancelled or vacant."""

from dataclasses import dataclass

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.parse.statuses import Values, Where
from hailmap.reading.parse.vocabulary import STATUSES, TRIP_STATES

TRIP_WORDS = TRIP_STATES["trip"] | STATUSES["occupied"]
NO_TRIP_WORDS = TRIP_STATES["no_trip"] | STATUSES["vacant"] | STATUSES["booked"] | STATUSES["off"]


def is_cancelled(key: str) -> bool:
    return "cancel" in key


@dataclass(frozen=True)
class TripStates:
    """How to read the states of trip records.

    Attributes:
        named: The keys of all the states that are trips, if the user listed them.
        inverted: Whether yes means no trip, as in a column `is_cancelled`.
    """

    named: frozenset[str] = frozenset()
    inverted: bool = False

    def is_trip(self, key: str) -> bool | None:
        """Whether a state is that of a trip, or None if it is unknown."""
        if self.named:
            return key in self.named
        if key in STATUSES["yes"] | STATUSES["no"]:
            return (key in STATUSES["yes"]) != self.inverted
        if is_cancelled(key) or key in NO_TRIP_WORDS:
            return False
        return True if key in TRIP_WORDS else None

    def read(self, cells: pl.Series, where: Where) -> pl.Series:
        """Whether each row is a trip, or null where it has no state. An unknown one is refused."""
        values = Values(cells)
        known = {key: found for key in values.counts if (found := self.is_trip(key)) is not None}
        if unknown := values.codes(known) - known.keys():
            faulty = values.read(dict.fromkeys(unknown, True), pl.Boolean)
            raise InputError(
                f"{where(faulty)} holds {values.listed(set(values.counts))}: cannot tell whether "
                f"rows with {values.listed(unknown)} are trips. List all the values of trips with "
                "--occupied, or give --columns occupied=none if every row is a trip."
            )
        return values.read(known, pl.Boolean)
