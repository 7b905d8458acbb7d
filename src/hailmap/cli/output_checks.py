"""Checking where a command will write, before it does the work."""

import os
from glob import glob
from pathlib import Path
from typing import Any

from hailmap.config import INPUT_FILES, PATHS
from hailmap.errors import InputError
from hailmap.settings import Settings


def check_file(out: Path, options: dict[str, Any], *inputs: str | Path | None) -> None:
    """Refuse an output that cannot be written, replaces an input, or would be read as one."""
    named = {key: options[key] for key in ("config", *PATHS) if key in options}
    settings, target = Settings.of(named), out.resolve()
    side_files = (getattr(settings, key) for key in INPUT_FILES)
    for name in filter(None, [*inputs, named.get("config"), *side_files]):
        pattern = os.path.expanduser(name)  # noqa: PTH111
        for path in (Path(p).resolve() for p in [pattern, *glob(pattern, recursive=True)]):  # noqa: PTH207
            if path.exists() and (path in target.parents or (out.exists() and out.samefile(path))):
                raise InputError(f"{out}: is part of the input {name}. Write somewhere else.")
    folder = next(parent for parent in target.parents if parent.exists())
    if target.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{out}: cannot be written. Name a file in a writable folder.")


def check_folder(
    out: Path, files: tuple[str, ...], options: dict[str, Any], *inputs: str | Path | None
) -> None:
    """Check each of the `files` that a command writes into a folder."""
    for name in files:
        check_file(out / name, options, *inputs)
