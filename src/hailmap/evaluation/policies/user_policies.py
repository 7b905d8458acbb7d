"""Users' own policies: as objects, or named as `module:Name`."""

from collections.abc import Mapping, Sequence

from hailmap.errors import InputError
from hailmap.evaluation.policies.methods import LABELS
from hailmap.importing import imported
from hailmap.planning.policy import Policy


def imported_policies(references: Sequence[str]) -> dict[str, Policy]:
    """The policies that are named as `module:Name`, each under its `Name` if that is free."""
    policies: dict[str, Policy] = {}
    for reference in references:
        name = reference.partition(":")[2]
        policies[reference if name in policies else name] = _made(reference)
    return policies


def check_policies(policies: Mapping[str, Policy]) -> None:
    """Refuse what is no policy, before the work starts."""
    for name, policy in policies.items():
        if name in LABELS:
            raise InputError(f"The replay has a method called {name!r}. Give yours another name.")
        if isinstance(policy, type) or not callable(getattr(policy, "advise", None)):
            raise InputError(f"{name} is no policy. Give an object with advise(cabs, fleet).")


def _made(reference: str) -> Policy:
    """Import a policy. A class is called once."""
    found = imported(reference, "policy")
    try:
        return found() if isinstance(found, type) else found
    except TypeError as error:
        raise InputError(
            f"policy {reference} cannot be made ({error}). Name a class that takes no arguments."
        ) from error
