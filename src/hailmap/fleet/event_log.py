"""The interface of the log through which processes share a fleet state."""

from typing import Protocol

KEEP_S = 900
"""How long a log keeps an event. Older ones are not needed to rebuild the state."""
PAGE_EVENTS = 100
"""The most events that are read or appended at a time."""


class LogUnavailable(Exception):
    """The log cannot be used just now. The message holds no address and no password."""


class EventLog(Protocol):
    """One process's connection to a log. Any method may raise `LogUnavailable`.

    `trim` may be called while another thread uses the log. The others are called one at a time.
    """

    def acquire(self) -> None:
        """Wait for the lock that all processes share. It ends with its holder, or on a failure."""

    def release(self) -> None:
        """Give the lock back."""

    def read(self) -> list[bytes]:
        """The next events in the log's order: `PAGE_EVENTS` of them, or fewer at its end."""

    def append(self, events: list[bytes], after: int, last: int) -> int:
        """Append this process's events, unless the log has lost some of its earlier ones.

        Args:
            events: Encoded events, or none, to learn only what the log holds.
            after: The number of the last event that the log is thought to hold from this process.
            last: The number of the last of `events`.

        Returns:
            The number of the last event that the log now holds from this process.
        """

    def trim(self) -> None:
        """Delete the events that are too old."""

    def close(self) -> None:
        """Close the connection."""
