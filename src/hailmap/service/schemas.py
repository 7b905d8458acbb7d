"""The requests and their limits. The options among them are declared in the settings."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator, model_validator

from hailmap.advice.answers import Advice
from hailmap.settings import Asking
from hailmap.validation import declared, schema

MAX_QUERIES = 5000
MAX_AREAS = 50_000
"""Queries x top, in one request."""
ASKING_KEYS = tuple(declared(Asking))
Options: Any = schema(Asking)


class Query(BaseModel, extra="forbid"):
    """One cab's position, time and driver."""

    lat: float = Field(description="The cab's latitude.", examples=[-23.99])
    lon: float = Field(description="The cab's longitude.", examples=[143.9])
    time: str | None = Field(
        None, max_length=40, description="ISO 8601; local without an offset. Default: now."
    )
    driver: str | None = Field(
        None, max_length=200, coerce_numbers_to_str=True, description="The driver's ID."
    )


class Single(Options, Query):  # type: ignore[misc]
    """One query with its options, in a URL."""

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        """Take `time=` as no time, as forms send it."""
        return {name: value for name, value in parameters.items() if value != ""}

    @field_validator("time")
    @classmethod
    def _restore_plus(cls, time: str) -> str:
        """Put back the + of an offset, which a URL turns into a space."""
        return re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", time) if " " in time else time


class Row(Query):
    """One query of a batch. A null position gets a note, and the others are still answered."""

    lat: float | None = Field(examples=[-23.99])  # type: ignore[assignment]
    lon: float | None = Field(examples=[143.9])  # type: ignore[assignment]


class Batch(Options):  # type: ignore[misc]
    """Many queries that share their options."""

    queries: Annotated[list[Row], Field(max_length=MAX_QUERIES)]


class Answers(BaseModel):
    """The advice for each query of a batch, in the same order."""

    answers: list[Advice]


class Slot(BaseModel, extra="forbid"):
    """The hour and kind of day that a layer shows."""

    hour: int = Field(8, ge=0, le=23, description="The local hour.")
    day: Literal["workday", "weekend"] = "workday"


def asking_of(request: Single | Batch) -> Asking:
    """Take a request's options as the settings that the model is asked with."""
    return Asking.of({name: getattr(request, name) for name in ASKING_KEYS})
