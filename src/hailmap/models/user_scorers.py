"""Users' own scorers, named as `module:Name` or by an entry point.

Only a name in an option or a keyword is imported. A name in a model or config file is only
looked up in the registry, as such files may come from anyone.
"""

import shlex
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from hailmap.errors import InputError
from hailmap.importing import imported, is_reference
from hailmap.models.registry import BUILT_IN, SCORERS
from hailmap.settings import Learning

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "hailmap.scorers"
ScorerNames = str | Sequence[str] | None


def import_methods(settings: Learning, given: Collection[str]) -> None:
    """Register the scorers in those settings that were `given` as keywords."""
    for key in ("method", "point_method", "methods"):
        if key in given:
            import_scorers(getattr(settings, key))


def import_scorers(names: ScorerNames) -> None:
    """Register scorers, each an entry point's name, `module:Name` or `name=module:Name`.

    Args:
        names: A list, or a text with commas. Names that are registered already are kept.
    """
    for item in names.split(",") if isinstance(names, str) else names or ():
        name, _, reference = (part.strip() for part in item.partition("="))
        if reference and name in BUILT_IN:
            raise InputError(f"hailmap has a method called {name!r}. Give yours another name.")
        if reference or name not in SCORERS:
            SCORERS[name] = _checked(reference or name, _found(reference or name))


def how_to_name(tags: Sequence[str]) -> str:
    """Say what to give to load a model that holds these scorers. This imports none of them."""
    installed = {point.name for point in _entry_points()}
    unplaced = [tag for tag in tags if not is_reference(tag) and tag not in installed]
    names = ",".join(f"{tag}=module:Name" if tag in unplaced else tag for tag in tags)
    blank = ", with the class's own module and name" if unplaced else ""
    return (
        "A model file never imports code. If you trust that code, give "
        f"--scorer {shlex.quote(names)}, or scorer={names!r} to hailmap.load{blank}."
    )


def _entry_points() -> list["EntryPoint"]:
    from importlib.metadata import entry_points  # Too slow to import for every answer.

    return list(entry_points(group=GROUP))


def _found(name: str) -> Any:
    """Import what a reference or an entry point names."""
    if ":" in name:
        return imported(name, "scorer")
    installed = _entry_points()
    points = {point.value: point for point in installed if point.name == name}
    if not points:
        known = dict.fromkeys([*SCORERS, *(point.name for point in installed)])
        raise InputError(
            f"Unknown method {name!r}. The methods are {', '.join(known)}. "
            "Name your own as module:Name."
        )
    if len(points) > 1:
        raise InputError(f"Several packages offer {name!r}. Give {' or '.join(sorted(points))}.")
    [point] = points.values()
    try:
        return point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"scorer {name} cannot be imported from {point.value} ({error}). Install it again."
        ) from error


def _checked(name: str, kind: Any) -> Any:
    has_fields = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields")
    has_methods = hasattr(kind, "fit") and hasattr(kind, "score")
    if not (isinstance(kind, type) and has_fields and has_methods):
        raise InputError(f"{name} is no scorer. Name a dataclass with fit and score.")
    return kind
