"""Read a table of queries: where and when, and perhaps who."""

import polars as pl

from hailmap.ingest.cells import HEADER_ONLY, Table, not_empty
from hailmap.ingest.clocks import first_reading
from hailmap.ingest.roles import ABSENT, given_roles, named_roles, require
from hailmap.ingest.sources import Input
from hailmap.ingest.spelling import date_orders, promote_date, time_column
from hailmap.ingest.tables import nothing_usable, open_tables
from hailmap.ingest.values import as_degrees, as_id
from hailmap.settings import Reading

QUERY = pl.Schema({"lat": pl.Float64, "lon": pl.Float64, "time": pl.Int64, "driver": pl.String})


def read_queries(source: Input, timezone: str, settings: Reading) -> pl.DataFrame:
    """One row for each row that is not empty. A time without an offset is local to `timezone`."""
    tables, skipped = open_tables(source, settings)
    if not tables and HEADER_ONLY not in skipped.values():
        raise nothing_usable(skipped, "queries")
    return pl.concat([QUERY.to_frame(), *(_queries(one, timezone, settings) for one in tables)])


def _queries(table: Table, timezone: str, settings: Reading) -> pl.DataFrame:
    roles = named_roles(table, [*QUERY, "date"], given_roles(table, settings.columns))
    roles = {role: column for role, column in roles.items() if column != ABSENT}
    promote_date(table, roles)
    require(table, roles, ("lat", "lon", "time"), option=False)
    time = time_column(table, roles)
    (order,) = date_orders([table], [time], settings)
    rows = not_empty(pl.concat(table.chunks(table.sample.columns, ())))
    return rows.select(
        lat=as_degrees(rows[roles["lat"]]),
        lon=as_degrees(rows[roles["lon"]]),
        time=first_reading(time.read(rows, order, settings.time_format), timezone),
        driver=as_id(rows[roles["driver"]], table.separator)
        if "driver" in roles
        else pl.lit(None, pl.String),
    )
