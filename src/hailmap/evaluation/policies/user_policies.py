"""Users' own policies: as objects, or named as `module:Name`."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from hailmap.errors import InputError
from hailmap.evaluation.policies.methods import LABELS
from hailmap.planning.policy import Policy


def imported_policies(references: Sequence[str]) -> dict[str, Policy]:
    """The policies that are named as `module:Name`, each under its `Name` if that is free."""
    policies: dict[str, Policy] = {}
    for reference in references:
        name = reference.partition(":")[2]
        policies[reference if name in policies else name] = _imported(reference)
    return policies


def check_policies(policies: Mapping[str, Policy]) -> None:
    """Refuse what is no policy, before the work starts."""
    for name, policy in policies.items():
        if name in LABELS:
            raise InputError(f"The replay has a method called {name!r}. Give yours another name.")
        if isinstance(policy, type) or not callable(getattr(policy, "advise", None)):
            raise InputError(f"{name} is no policy. Give an object with advise(cabs, fleet).")


def _imported(reference: str) -> Policy:
    """Import from the current folder too, as `python -m` would. A class is called once."""
    module, _, name = reference.partition(":")
    if not (name.isidentifier() and all(part.isidentifier() for part in module.split("."))):
        raise InputError(f"policy is {reference!r}: give module:Name, as in my_policy:Nearest.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), name)
        return found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"policy {reference} cannot be made ({error}). Name a class that takes no arguments, "
            "in a module that is installed or in the current folder."
        ) from error
