"""Fixes and advice as bytes: a line of JSON, and then columns of 64-bit floats."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hailmap.arrays import Floats

FLOAT = np.dtype("<f8")


class Event(NamedTuple):
    """One change of the fleet state."""

    writer: str
    """The process that took it in."""
    number: int
    """Counts that process's events from 1, so that one that is sent twice is applied once."""
    made_s: float
    """When it was taken in, in Unix seconds of that process's clock."""
    kind: Literal["fixes", "advice"]
    drivers: list[str | None]
    columns: Floats
    """Fields x drivers."""

    def to_bytes(self) -> bytes:
        """Encode the event for a log."""
        heading = [*self[:-1], len(self.columns)]
        return json.dumps(heading, separators=(",", ":")).encode() + b"\n" + self.columns.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Decode what `to_bytes` made."""
        heading, _, numbers = data.partition(b"\n")
        writer, number, made_s, kind, drivers, fields = json.loads(heading)
        columns = np.frombuffer(numbers, FLOAT).reshape(fields, len(drivers)).copy()
        return cls(writer, number, made_s, kind, drivers, columns)


def as_columns(fields: Iterable[ArrayLike], rows: int) -> Floats:
    """Stack fields that each hold a value for every row, or one for all."""
    fields = list(fields)
    columns = np.empty((len(fields), rows), FLOAT)
    for column, values in zip(columns, fields, strict=True):
        column[:] = values
    return columns
