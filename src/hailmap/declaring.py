"""How a setting is declared: its default, help text and range, and the class that checks it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, dataclass_transform

from hailmap.validation import declared, validated

HEADINGS: list[str] = []
"""The sections of `--help`, in order."""


def _setting(
    heading: str,
    default: Any,
    about: str,
    within: tuple[float, float] | None = None,
    parse: Callable[[Any], Any] | None = None,
    wanted: str | None = None,
    compare: bool = True,
) -> Any:
    """Declare a setting.

    Args:
        heading: Its section of `--help`.
        default: Its value when none is given.
        about: Its help text.
        within: The lowest and highest number allowed.
        parse: Converts what users write, before the type is checked.
        wanted: What an error message asks for, where the type's name would not do.
        compare: Whether it counts when settings are compared or hashed, as a frame cannot.
    """
    facts = {"heading": heading, "about": about, "within": within, "parse": parse, "wanted": wanted}
    return field(default=default, metadata=facts, compare=compare)


def section(heading: str) -> Callable[..., Any]:
    """Make the function that declares the settings under one heading of `--help`."""
    HEADINGS.append(heading)
    return partial(_setting, heading)


# Declared frozen here, mypy would read an inherited `Converted` setting as its `Given` type.
@dataclass_transform(kw_only_default=True)
class Checked:
    """Frozen dataclasses that check and convert their values."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        given = {
            name: getattr(self, name)
            for name, item in declared(type(self)).items()
            if getattr(self, name) is not item.default
        }
        for name, value in validated(given, type(self)).items():
            object.__setattr__(self, name, value)
