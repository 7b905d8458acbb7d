"""Closing connections whose client has stalled. Uvicorn only closes those between requests."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_S, STALL_BYTES = 10, 1024
"""A client that is waited for must send or read so many bytes in so many seconds."""
SHUTDOWN_S = 10
"""How long requests in flight may take once the service is told to stop."""


class TimedProtocol(HttpToolsProtocol):
    """Uvicorn's HTTP protocol, with time limits on sending a request and reading its answer."""

    _timer: asyncio.TimerHandle | None = None
    _received_bytes = 0
    _unsent_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def data_received(self, data: bytes) -> None:
        self._received_bytes += len(data)
        super().data_received(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._restart_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def shutdown(self) -> None:
        """Close in time, or uvicorn would cancel the request and log a traceback."""
        super().shutdown()
        self.loop.call_later(SHUTDOWN_S, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _restart_timer(self) -> None:
        self._stop_timer()
        if self in self.connections:
            self._received_bytes, self._unsent_bytes = 0, self.transport.get_write_buffer_size()
            self._timer = self.loop.call_later(STALL_S, self._close_if_stalled)

    def _close_if_stalled(self) -> None:
        cycle, unsent_bytes = self.cycle, self.transport.get_write_buffer_size()
        request_is_whole = cycle and not cycle.more_body
        answering = request_is_whole and not cycle.response_complete and not unsent_bytes
        moved_bytes = self._received_bytes + abs(self._unsent_bytes - unsent_bytes)
        if answering or moved_bytes >= STALL_BYTES:
            self._restart_timer()
        else:
            self.transport.abort()
