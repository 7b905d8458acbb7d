"""The result of a PostgreSQL query as a table.

The query runs once, and its rows are copied in batches to a temporary Parquet file. Deciding a
layout may take several passes, and this way all see the same rows and none loads the server.
"""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain
from tempfile import TemporaryFile, gettempdir
from typing import Any

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.frame import FrameTable
from hailmap.reading.formats.nested import flattened
from hailmap.reading.formats.sources import Input, Item
from hailmap.reading.formats.table import Table, column_numbers

BATCH_BYTES = 2**24
CANCEL_EVERY_S = 0.1
SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
"""With or without the name of a driver, which SQLAlchemy's URLs have."""
ADDRESS = re.compile(
    r"""
    ([^@/?]*@)?                                         # user and password
    (?P<hosts>((\[[^]@]*]|[^]@/?:,[]*+)(:\d+)?,?)*+)    # each with its port
    (/(?P<database>[^@?&=]*))?
    (\?[^@]*)?                                          # parameters, which may hold a password
    """,
    re.VERBOSE,
)
"""Stricter than libpq, which would take part of a password for a host and name it in an error."""
MALFORMED = (
    "The database URL is malformed. Write it as postgresql://USER@HOST:PORT/DATABASE, with "
    "the password in PGPASSWORD, or percent-encode the signs in its parts (@ as %40)."
)
CONVERSIONS = {
    **dict.fromkeys(
        ["boolean", "smallint", "integer", "bigint", "real", "double precision"], "{0}"
    ),
    **dict.fromkeys(
        ["date", "timestamp with time zone", "timestamp without time zone"],
        "CASE WHEN isfinite({0}) THEN {0} END",
    ),
    "interval": "(extract(epoch FROM {0}) * 1000)::bigint",
    "money": "{0}::numeric::text",
}
"""The SQL that fetches a column of each type. All others come as text, which loses no digit."""


def split_databases(inputs: Input) -> tuple[list[str], list[Item]]:
    """The PostgreSQL URLs among the inputs, each once, and all other inputs."""
    items = inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str) else [inputs]
    urls = [item for item in items if isinstance(item, str) and SCHEME.match(item)]
    others = [item for item in items if not (isinstance(item, str) and item in urls)]
    return list(dict.fromkeys(urls)), others


def database_name(url: str) -> str:
    """A URL without its user, password and parameters. Nothing else of it may be shown."""
    address = ADDRESS.fullmatch(url.partition("://")[2])
    if not address:
        raise InputError(MALFORMED)
    return f"postgresql://{address['hosts']}/{address['database'] or ''}"


def open_databases(urls: list[str], query: str | None, temp_dir: str | None) -> list[Table]:
    """Run a query on each database."""
    if not urls:
        if query:
            raise InputError("--query is only for a postgresql:// URL, and no input is one.")
        return []
    if not query:
        raise InputError(f'{database_name(urls[0])}: give --query, as in "SELECT * FROM fixes".')
    if not find_spec("adbc_driver_postgresql"):
        raise InputError("PostgreSQL needs its extra: pip install '.[postgres]' in the project.")
    return [flattened(_open_database(url, query, temp_dir)) for url in urls]


def _open_database(url: str, query: str, temp_dir: str | None) -> Table:
    """Run a query in a thread, so that Ctrl-C or SIGTERM can cancel it while the server works."""
    with _read_only_cursor(url) as cursor, ThreadPoolExecutor(1) as pool:
        result = pool.submit(_result, database_name(url), cursor, query, temp_dir)
        try:
            return result.result()
        finally:
            while wait([result], CANCEL_EVERY_S).not_done:
                cursor.adbc_cancel()


def _result(name: str, cursor: Any, query: str, temp_dir: str | None) -> Table:
    # The line break ends a comment on the query's last line.
    subquery = "({}\n)".format(query.strip().rstrip(";"))
    with _reporting_failure(name):
        header, types = _columns(cursor, subquery)
    batches = _batches(name, cursor, subquery, types)
    first = next(batches, None)
    if first is None:
        raise InputError(f"{name}: the query returned no rows. Check its conditions.")
    rows = _on_disk(first.schema, chain([first], batches), temp_dir)
    intervals = [at for at, kind in enumerate(types) if kind == "interval"]
    return FrameTable(name, rows.with_columns(pl.nth(intervals).cast(pl.Duration("ms"))), header)


def _on_disk(schema: Any, batches: Iterator[Any], temp_dir: str | None) -> pl.LazyFrame:
    """Copy Arrow batches to a file without a name, which is gone however the process ends."""
    from pyarrow.parquet import ParquetWriter

    try:
        with TemporaryFile(dir=temp_dir) as file:
            with ParquetWriter(file, schema) as writer:
                for batch in batches:
                    writer.write(batch)
            file.seek(0)
            return pl.scan_parquet(file)  # Polars keeps the file open by itself.
    except OSError as error:
        raise InputError(
            f"{temp_dir or gettempdir()}: cannot hold temporary files ({error.strerror}). "
            "Free some space, or name another folder with --temp-dir."
        ) from error


@contextmanager
def _read_only_cursor(url: str) -> Iterator[Any]:
    """Connect, and begin a transaction in which the server refuses to write."""
    from adbc_driver_postgresql import StatementOptions, dbapi

    name = database_name(url)
    try:
        connection = dbapi.connect(SCHEME.sub("postgresql://", url, count=1), autocommit=True)
    except dbapi.Error as error:
        # Where libpq cannot parse a URL, it quotes the part at fault, which may be the password.
        if re.search("URI|percent-encoded", str(error)):
            raise InputError(MALFORMED) from None
        raise InputError(
            f"{name}: cannot connect ({_cause(error)}). Check the host, port, database and user, "
            "and the password in the URL, PGPASSWORD or ~/.pgpass."
        ) from None
    with connection, connection.cursor() as cursor:
        with _reporting_failure(name):
            cursor.executescript("BEGIN READ ONLY")
            cursor.executescript("SET LOCAL client_encoding = 'UTF8'")
        cursor.adbc_statement.set_options(
            **{StatementOptions.BATCH_SIZE_HINT_BYTES.value: BATCH_BYTES}
        )
        yield cursor


def _columns(cursor: Any, subquery: str) -> tuple[tuple[str, ...], list[str]]:
    """The names of a query's columns and their types in PostgreSQL, without running it."""
    no_rows = f"SELECT * FROM {subquery} AS result LIMIT 0"
    cursor.execute(no_rows)
    header = tuple(cursor.fetch_arrow_table().column_names)
    aliases = _aliases(len(header))
    types = ", ".join(f"pg_typeof({alias})::text" for alias in aliases)
    # The outer join gives one row of nulls, which have types.
    cursor.execute(
        f"SELECT {types} FROM (SELECT) AS one "
        f"LEFT JOIN ({no_rows}) AS result({', '.join(aliases)}) ON true"
    )
    return header, list(cursor.fetchall()[0])


def _batches(name: str, cursor: Any, subquery: str, types: list[str]) -> Iterator[Any]:
    """Run a query, and yield its rows as Arrow batches."""
    aliases = _aliases(len(types))
    columns = ", ".join(
        CONVERSIONS.get(kind, "{0}::text").format(alias) + f" AS {alias}"
        for alias, kind in zip(aliases, types, strict=True)
    )
    with _reporting_failure(name):
        cursor.execute(f"SELECT {columns} FROM {subquery} AS result({', '.join(aliases)})")
        yield from filter(len, cursor.fetch_record_batch())


def _aliases(width: int) -> list[str]:
    """Names by position, since a query's own may repeat."""
    return [f'"{number}"' for number in column_numbers(width)]


@contextmanager
def _reporting_failure(name: str) -> Iterator[None]:
    """Turn the server's error into an `InputError`. One in mid-stream comes through Arrow."""
    from adbc_driver_postgresql import dbapi
    from pyarrow import ArrowException

    try:
        yield
    except (dbapi.Error, ArrowException, OSError) as error:
        raise InputError(
            f"{name}: the query failed ({_cause(error)}). "
            "Give --query one SELECT that this user can run, and that writes nothing."
        ) from None


def _cause(error: Exception) -> str:
    """The words of the server or of libpq, without the driver's around them."""
    line = str(error).partition("\n")[0]
    return re.split(r"(?:ERROR|FATAL): +|Failed to connect: ", line)[-1].strip()
