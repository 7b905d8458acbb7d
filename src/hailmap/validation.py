"""Checking settings with pydantic, whether they come from Python, a command, a file or HTTP.

Pydantic is imported on first use, so that a program that gives no setting starts sooner.
"""

import datetime
import os
from collections.abc import Mapping
from dataclasses import Field, fields
from functools import cache
from numbers import Integral
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from hailmap.errors import InputError

TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "quoted text"}
Held = TypeVar("Held")
Given = TypeVar("Given")

if TYPE_CHECKING:

    class Converted(Generic[Held, Given]):
        """Tells type checkers that a setting may also be given as `Given`, and reads as `Held`."""

        def __get__(self, settings: object, owner: Any = None) -> Held: ...
        def __set__(self, settings: object, value: Held | Given) -> None: ...

else:

    class Converted:
        def __class_getitem__(cls, types: tuple[Any, Any]) -> Any:
            return types[0]


def declared(*classes: Any) -> dict[str, Field[Any]]:
    """The fields that users can set in some settings classes, by name."""
    return {item.name: item for one in classes for item in fields(one) if item.metadata}


def value_type(item: Field[Any]) -> Any:
    """The type that a setting holds once it is given: `int` for `int | None`."""
    is_union = get_origin(item.type) in (Union, UnionType)
    return get_args(item.type)[0] if is_union else item.type


def choices(item: Field[Any]) -> tuple[str, ...]:
    """The values that a setting allows, or none if it is not a choice."""
    return get_args(value_type(item)) if get_origin(value_type(item)) is Literal else ()


@cache
def schema(*classes: Any) -> Any:
    """A pydantic model with the settings of some classes, which refuses other keys."""
    import pydantic

    definitions: dict[str, Any] = {}
    for name, item in declared(*classes).items():
        kind = value_type(item)
        low, high = item.metadata["within"] or (None, None)
        if parse := item.metadata["parse"] or (as_text if kind is str else None):
            kind = Annotated[kind, pydantic.BeforeValidator(parse)]
        definitions[name] = (
            kind | None if NoneType in get_args(item.type) else kind,
            pydantic.Field(item.default, ge=low, le=high, description=item.metadata["about"]),
        )
    forbid = pydantic.ConfigDict(extra="forbid")
    return pydantic.create_model("Options", __config__=forbid, **definitions)


def validated(values: Mapping[str, Any], *classes: Any, file: object = None) -> dict[str, Any]:
    """Check values against the settings of some classes, and convert them to the declared types.

    The values of a `file` have types of their own, so there the text "60" is not a number.
    """
    if not values:
        return {}
    import pydantic

    try:
        parsed = schema(*classes).model_validate(values, strict=bool(file))
    except pydantic.ValidationError as error:
        name, known = str(error.errors()[0]["loc"][0]), declared(*classes)
        if name in known:
            message = f"{name} is {values[name]!r}: give {_remedy(known[name])}."
        else:
            message = f"Unknown setting {name}. The settings are {', '.join(known)}."
        raise InputError(f"{file}: {message}" if file else message) from None
    return {name: getattr(parsed, name) for name in values}


def _remedy(item: Field[Any]) -> str:
    if allowed := choices(item):
        return f"{', '.join(allowed[:-1])} or {allowed[-1]}"
    wanted = item.metadata["wanted"] or TYPE_NAMES[value_type(item)]
    if within := item.metadata["within"]:
        return f"{wanted} from {within[0]:,} to {within[1]:,}"
    return wanted


def as_text(value: Any) -> Any:
    """Write a path, date, number, list or dict as it would be typed on the command line."""
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date | Integral) and not isinstance(value, bool):
        return str(value)
    return value
