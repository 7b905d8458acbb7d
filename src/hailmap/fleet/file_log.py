"""The event log of the workers on one machine: an SQLite file and a file lock."""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hailmap.fleet.event_log import KEEP_S, PAGE_EVENTS, LogUnavailable

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, data BLOB);
CREATE INDEX IF NOT EXISTS by_time ON events (time);
"""


class FileLog:
    """An `EventLog` in `folder`. SQLite undoes the half-written event of a killed process.

    The lock is `flock`, since the kernel wakes its waiters at once, where SQLite's would poll.
    """

    def __init__(self, folder: Path, keep_s: float = KEEP_S) -> None:
        self._path, self._keep_s = folder / "fleet.sqlite", keep_s
        self._lock_file = (folder / "fleet.lock").open("w")
        self._last_read = 0
        self.acquire()
        self._database = self._connect()
        self._database.executescript(SCHEMA)
        self.release()

    def acquire(self) -> None:
        fcntl.flock(self._lock_file, fcntl.LOCK_EX)

    def release(self) -> None:
        fcntl.flock(self._lock_file, fcntl.LOCK_UN)

    def read(self) -> list[bytes]:
        with self._transaction():
            query = "SELECT id, data FROM events WHERE id > ? ORDER BY id LIMIT ?"
            rows = self._database.execute(query, (self._last_read, PAGE_EVENTS)).fetchall()
        if rows:
            self._last_read = rows[-1][0]
        return [data for _, data in rows]

    def append(self, events: list[bytes], after: int, last: int) -> int:
        if events:
            with self._transaction():
                rows = [(time.time(), data) for data in events]
                self._database.executemany("INSERT INTO events (time, data) VALUES (?, ?)", rows)
        return last

    def trim(self) -> None:
        oldest = time.time() - self._keep_s
        try:
            with closing(self._connect()) as database:
                with database:
                    deleted = database.execute("DELETE FROM events WHERE time < ?", [oldest])
                if deleted.rowcount:  # The write-ahead file may still hold copies.
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error as error:
            raise LogUnavailable(error) from None

    def close(self) -> None:
        self._database.close()
        self._lock_file.close()

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, check_same_thread=False)
        # The log need not outlive the machine, and a deleted position is overwritten.
        database.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;")
        return database

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._database:
                yield
        except sqlite3.Error as error:
            self.release()
            raise LogUnavailable(error) from None
