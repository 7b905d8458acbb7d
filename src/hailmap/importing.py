"""Importing a user's class that is named as `module:Name`."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from hailmap.errors import InputError


def is_reference(text: str) -> bool:
    """Whether a text has the form `module:Name`."""
    module, _, name = text.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), name))


def imported(reference: str, what: str) -> Any:
    """Import `module:Name`, also from the current folder. `what` names it in messages.

    This runs code, so the reference must come from an option or a keyword, never from a file.
    """
    if not is_reference(reference):
        raise InputError(f"{what} is {reference!r}: give module:Name, as in my_{what}:Nearest.")
    module, _, name = reference.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{what} {reference} cannot be made ({error}). Name a class in a module that is "
            "installed or in the current folder."
        ) from error
