"""Read a table of queries: where and when, and perhaps who."""

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.geo.datums import WGS84, from_wgs84, to_wgs84
from hailmap.reading.formats.open_table import nothing_usable, open_tables
from hailmap.reading.formats.sources import Input
from hailmap.reading.formats.table import HEADER_ONLY, Table, not_empty
from hailmap.reading.layout.by_name import ABSENT, given_roles, named_datum, named_roles, require
from hailmap.reading.layout.position_columns import axis_order
from hailmap.reading.layout.time_columns import (
    check_utc_marks,
    date_orders,
    dated,
    promote_date,
    time_column,
)
from hailmap.reading.parse.daylight_saving import first_reading
from hailmap.reading.parse.positions import read_positions
from hailmap.reading.parse.values import as_id, as_text
from hailmap.settings import Format

QUERY = pl.Schema({"lat": pl.Float64, "lon": pl.Float64, "time": pl.Int64, "driver": pl.String})
UNIT = r"(?i)^\W*(°|deg|decimal deg|wgs|gcj|度|units?\b)|^[(\[]\D+[)\]]$"
FOOTER = r"(?i)^((grand )?totals?|sum|summe|gesamt|合计|总计)\b|^```$"


def read_queries(
    source: Input, timezone: str, settings: Format, most: int = limits.QUERIES, datum: str = WGS84
) -> pl.DataFrame:
    """One row for each row that is not empty, in `datum`. `timezone` is the city's."""
    tables, skipped = open_tables(source, settings)
    if not tables and HEADER_ONLY not in skipped.values():
        raise nothing_usable(skipped, "queries")
    found, count = [QUERY.to_frame()], 0
    for table in tables:
        parts = []
        for chunk in map(not_empty, table.chunks(table.sample.columns, ())):
            if (count := count + chunk.height) > most:
                raise InputError(
                    f"{table.name}: over {most:,} queries. The limits are {limits.QUERIES:,}, and "
                    f"{limits.ANSWERS:,} for queries times top. Split them."
                )
            parts.append(chunk)
        found.append(_queries(table, pl.concat(parts), timezone, settings, datum))
    return pl.concat(found)


def _queries(
    table: Table, rows: pl.DataFrame, timezone: str, settings: Format, datum: str
) -> pl.DataFrame:
    roles = named_roles(table, [*QUERY, "date", "position"], given_roles(table, settings.columns))
    roles = {role: column for role, column in roles.items() if column != ABSENT}
    promote_date(table, roles)
    if "lat" in roles:
        roles.pop("position", None)
    require(table, roles, ["time"] if "position" in roles else ["lat", "lon", "time"], option=False)
    time = dated(table, time_column(table, roles, settings.input_timezone), settings.date)
    check_utc_marks(table, time, timezone)
    (order,) = date_orders([table], [time], settings)
    positions = read_positions(rows, roles, axis_order(table, roles, settings.axis_order))
    lat, lon = positions["lat"], positions["lon"]
    if (named := named_datum(table, roles, datum, "--query-datum") or datum) != datum:
        converted = from_wgs84(*to_wgs84(lat.to_numpy(), lon.to_numpy(), named), datum)
        lat, lon = (pl.Series(degrees, nan_to_null=True) for degrees in converted)
    queries = rows.select(
        lat=lat,
        lon=lon,
        time=first_reading(time.read(rows, order, settings.time_format), time.zone or timezone),
        driver=as_id(rows[roles["driver"]], table.separator)
        if "driver" in roles
        else pl.lit(None, pl.String),
    )

    def is_no_query(at: int, pattern: str) -> bool:
        unusable = queries.height > 0 and None in queries.select("time", "lat", "lon").row(at)
        cells = rows.select(table.sample.columns).slice(at, 1)
        return unusable and any(as_text(cell).str.contains(pattern).any() for cell in cells)

    # Any other unreadable row stays a query, so that the numbers of the rest hold.
    is_rule = is_no_query(0, r"\W") and not is_no_query(0, r"\w")  # Such as a row of dashes.
    first = int(is_rule or is_no_query(0, UNIT))
    return queries[first : queries.height - is_no_query(-1, FOOTER)]
