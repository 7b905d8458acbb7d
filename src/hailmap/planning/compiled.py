"""Running a hot loop as plain Python for the first few calls, and compiled by Numba after that."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

INTERPRETED_WORK = 3
"""So many items are quicker in Python than loading Numba is, which keeps a cold answer quick."""


class HotLoop:
    """A function with its helpers, which must be in the same file for Numba's cache to hold."""

    def __init__(self, function: Callable[..., Any], helpers: Sequence[Callable[..., Any]]) -> None:
        self.function, self.helpers = function, helpers
        self.work = 0

    def for_work(self, items: int) -> Callable[..., Any]:
        """The function to call for so many more items. Both kinds give the same result."""
        self.work += items
        return self.function if self.work <= INTERPRETED_WORK else self.compiled

    @cached_property
    def compiled(self) -> Callable[..., Any]:
        from numba import njit
        from numba.extending import register_jitable

        for helper in self.helpers:
            # Helpers allocate nothing, and counting references to arrays took half of their time.
            register_jitable(error_model="numpy", forceinline=True, _nrt=False)(helper)
        try:
            return njit(cache=True, nogil=True, error_model="numpy")(self.function)
        except RuntimeError:  # No folder can hold the cache, as in a read-only container.
            return njit(nogil=True, error_model="numpy")(self.function)
