"""The requests, with their limits. Options are declared once, in the settings."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from hailmap.advice.answers import Advice
from hailmap.settings import Asking, Spreading
from hailmap.validation import declared, schema

ASKED = tuple(declared(Asking))
MAX_QUERIES = 5000
MAX_AREAS = 50_000
"""Queries x top, in one request."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Query(Strict):
    lat: float = Field(description="The cab's latitude.", examples=[-23.99])
    lon: float = Field(description="The cab's longitude.", examples=[143.9])
    time: str | None = Field(
        None, max_length=40, description="ISO 8601; local without an offset. Default: now."
    )
    driver: str | None = Field(
        None, max_length=200, coerce_numbers_to_str=True, description="The driver's ID."
    )


Options: Any = schema(Spreading)


class Single(Options, Query):  # type: ignore[misc]
    @field_validator("time")
    @classmethod
    def _plus(cls, time: str) -> str:
        """A URL turns the + of an offset into a space."""
        return re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)", r"\1+", time) if " " in time else time


class Row(Query):
    """A cab whose GPS has failed gets a note, and does not spoil the batch."""

    lat: float | None = Field(examples=[-23.99])  # type: ignore[assignment]
    lon: float | None = Field(examples=[143.9])  # type: ignore[assignment]


class Moment(Strict):
    hour: int = Field(8, ge=0, le=23, description="The local hour.")
    day: Literal["workday", "weekend"] = "workday"


class Batch(Options):  # type: ignore[misc]
    queries: Annotated[list[Row], Field(max_length=MAX_QUERIES)]


class Answers(BaseModel):
    answers: list[Advice]


def asking_of(request: Any) -> Asking:
    return Asking.of({name: getattr(request, name) for name in ASKED})


def parameters(schema: type[BaseModel]) -> list[dict[str, Any]]:
    """A flat model as OpenAPI query parameters."""
    described = schema.model_json_schema()
    return [
        {
            "name": name,
            "in": "query",
            "required": name in described["required"],
            "description": field["description"],
            "schema": field.get("anyOf", [field])[0],
        }
        for name, field in described["properties"].items()
    ]
