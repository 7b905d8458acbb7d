"""How long work reports its progress, so that the library never prints."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the name of a stage, the work done and the work in all."""


def silent(stage: str, done: float, total: float) -> None:
    """Report nothing."""


def named(progress: Progress, stage: str) -> Progress:
    """Report under another name."""
    return lambda _, done, total: progress(stage, done, total)
