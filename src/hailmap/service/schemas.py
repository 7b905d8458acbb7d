"""The requests, their limits and the answers. The options are declared in the settings."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator, with_config

from hailmap.advice.answers import Advice, Area, Point
from hailmap.settings import Asking
from hailmap.validation import declared, schema

JSON = "application/json"
MAX_QUERIES = 5000
MAX_AREAS = 50_000
"""Queries x top, in one request."""
ASKING_KEYS = tuple(declared(Asking))
Options: Any = schema(Asking)
DESCRIBED = ConfigDict(use_attribute_docstrings=True)
for _answer in (Advice, Area, Point):
    with_config(DESCRIBED)(_answer)


class Described(BaseModel):
    """A schema whose fields' docstrings describe them in the OpenAPI document."""

    model_config = DESCRIBED


class Query(BaseModel, extra="forbid"):
    """One cab's position, time and driver."""

    lat: float = Field(description="The cab's latitude.")
    lon: float = Field(description="The cab's longitude.")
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

    lat: float | None = Field(description="The cab's latitude.")  # type: ignore[assignment]
    lon: float | None = Field(description="The cab's longitude.")  # type: ignore[assignment]


class Batch(Options):  # type: ignore[misc]
    """Many queries that share their options."""

    queries: Annotated[list[Row], Field(max_length=MAX_QUERIES, description="One for each cab.")]


class Answers(Described):
    """The advice for each query of a batch, in the same order."""

    answers: list[Advice]
    """One for each query."""


class Facts(Described, extra="allow"):
    """What the model was built from. Further fields give its settings, and count its rows."""

    id: str
    """Differs whenever the model's content does."""
    areas: int
    """How many areas can be advised."""
    points: int
    """How many places to stop at they hold."""
    drivers: int
    """How many drivers the model knows."""
    timezone: str
    """The zone in which times without an offset are read."""
    goals: list[str]
    """The values of `goal` that the model's data allows."""
    stands: int
    """How many areas have a queue of cabs."""
    age_s: int
    """The seconds since the last pick-up that the model learned from."""
    stale: bool
    """True while the model's file cannot be loaded, and an older model is served."""


class Health(Described):
    """The state of the service."""

    status: Literal["ok", "stale", "unshared", "unlogged"]
    """`stale` if a newer model file could not be loaded, `unshared` while the shared fleet state
    is unavailable, and `unlogged` while the log cannot be written. Only `/readyz` says these."""


class Slot(BaseModel, extra="forbid"):
    """The hour and kind of day that a layer shows."""

    hour: int = Field(8, ge=0, le=23, description="The local hour.")
    day: Literal["workday", "weekend"] = Field("workday", description="The kind of day.")


def asking_of(request: Single | Batch) -> Asking:
    """Take a request's options as the settings that the model is asked with."""
    return Asking.of({name: getattr(request, name) for name in ASKING_KEYS})
