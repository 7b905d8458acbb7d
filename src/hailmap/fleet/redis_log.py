"""The event log of several machines: a stream on Valkey or Redis."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from hailmap.errors import InputError
from hailmap.fleet.event_log import KEEP_S, PAGE_EVENTS, LogUnavailable

TIMEOUT_S = 0.5
"""A store that takes longer to answer counts as gone."""
LEASE_S = 1.0
"""The lock lapses after this long, so that a killed holder stops the others no longer."""
LOCK_POLL_S = 0.0005

APPEND = """
local stream, last_number = KEYS[1], KEYS[2]
local after, last, keep_s = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local stored = tonumber(redis.call('GET', last_number) or 0)
if stored ~= after or #ARGV == 3 then return stored end
for i = 4, #ARGV do redis.call('XADD', stream, '*', 'event', ARGV[i]) end
redis.call('EXPIRE', stream, keep_s)
-- The number outlives the writer's own copies, or it would take their expiry for a loss.
redis.call('SET', last_number, last, 'EX', keep_s + 60)
return last
"""
RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class RedisLog:
    """An `EventLog` on the store at `url`, under keys that start with `hailmap:NAME:`.

    Beside the stream, the store holds the number of each process's last event. That shows a
    process what to send again after a write timed out, or after the store lost its data.
    """

    def __init__(self, url: str, name: str, keep_s: int = KEEP_S) -> None:
        self._store: Any = client_for(url)
        self._keep_s = keep_s
        self._token = uuid4().hex
        self._stream = f"hailmap:{name}:events"
        self._lock = f"hailmap:{name}:lock"
        self._last_number = f"hailmap:{name}:writer:{self._token}"
        self._last_read = b"0"
        self._append = self._store.register_script(APPEND)
        self._release = self._store.register_script(RELEASE)

    def acquire(self) -> None:
        deadline = time.monotonic() + 2 * LEASE_S
        with _failures_as_unavailable():
            while not self._store.set(self._lock, self._token, nx=True, px=int(LEASE_S * 1000)):
                if time.monotonic() > deadline:
                    raise LogUnavailable("its lock stays taken")
                time.sleep(LOCK_POLL_S)

    def release(self) -> None:
        with _failures_as_unavailable():
            self._release([self._lock], [self._token])

    def read(self) -> list[bytes]:
        with _failures_as_unavailable():
            entries = self._store.xrange(self._stream, b"(" + self._last_read, count=PAGE_EVENTS)
        if entries:
            self._last_read = entries[-1][0]
        return [fields.get(b"event", b"") for _, fields in entries]

    def append(self, events: list[bytes], after: int, last: int) -> int:
        with _failures_as_unavailable():
            keys = [self._stream, self._last_number]
            return self._append(keys, [after, last, self._keep_s, *events])

    def trim(self) -> None:
        with _failures_as_unavailable():
            now_s, _ = self._store.time()  # An entry's ID is the store's time in milliseconds.
            self._store.xtrim(self._stream, minid=(now_s - self._keep_s) * 1000, approximate=False)

    def close(self) -> None:
        self._store.close()


def client_for(url: str) -> Redis:
    """Make a client that fails fast. It connects when it is first used.

    Raises:
        InputError: The URL is unreadable. The message does not quote it.
    """
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError("A part of the password would be taken for the address.")
        client = Redis.from_url(
            url,
            protocol=2,
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            retry=Retry(NoBackoff(), 0),
        )
        client.connection_pool.make_connection()  # This refuses an unknown option in the URL.
    except (ValueError, TypeError, RedisError):
        raise InputError(
            "Give the state as redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// "
            "for TLS. Percent-encode any of / ? # @ in the password."
        ) from None
    return client


@contextmanager
def _failures_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        # Only the kind of error is passed on: its text may quote the URL or a command's data.
        raise LogUnavailable(type(error).__name__) from None
