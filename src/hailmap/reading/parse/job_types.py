"""What the values of a column mean that tells street hails from booked jobs."""

from dataclasses import dataclass

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.parse.statuses import Values, Where, listed_keys
from hailmap.reading.parse.vocabulary import JOB_TYPES, STATUSES


@dataclass(frozen=True)
class JobCodes:
    """How to read a column of the role `job_type` or `booked`.

    Attributes:
        role: Which of the two it is. Only a `booked` column may hold yes and no.
        street: The values that mean a street hail, as in `--street`. Any other is then booked.
    """

    role: str
    street: str | None

    def _meanings(self, values: Values) -> dict[str, bool]:
        """For each key that is understood, whether it means booked."""
        if street := listed_keys(self.street):
            return {key: key not in street for key in values.counts}
        words = dict.fromkeys(JOB_TYPES["street"], False) | dict.fromkeys(JOB_TYPES["booked"], True)
        if self.role == "booked":
            words |= dict.fromkeys(STATUSES["no"], False) | dict.fromkeys(STATUSES["yes"], True)
        return words

    def understands(self, cells: pl.Series) -> bool:
        """Whether all values have a meaning, but for rare damage."""
        values = Values(cells)
        meanings = self._meanings(values)
        return values.codes(meanings) <= meanings.keys()

    def read(self, cells: pl.Series, where: Where, usable: pl.Series) -> pl.Series:
        """Whether each row's job was booked, or null for an empty cell.

        An unknown value is refused, but for one in a row that is not `usable` in any case.
        """
        values = Values(cells.zip_with(usable, cells.clear(len(cells))))
        meanings = self._meanings(values)
        if unknown := values.counts.keys() - meanings.keys():
            rows = values.read(dict.fromkeys(unknown, True), pl.Boolean)
            raise InputError(
                f"{where(rows)} holds {values.listed(set(values.counts))}: cannot tell whether "
                f"{values.listed(unknown)} means a street hail. List all values that do with "
                f"--street, or give --columns {self.role}=none."
            )
        return values.read(meanings, pl.Boolean)
