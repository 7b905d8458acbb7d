"""Which column tells street hails from booked jobs, and by which values."""

import polars as pl

from hailmap.reading.formats.table import Table
from hailmap.reading.layout.by_name import JOB_ROLES, require
from hailmap.reading.parse.job_types import JobCodes
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.vocabulary import KNOWN_JOB_CODES, plain


def keep_one_job_column(
    table: Table, sample: pl.DataFrame, roles: Roles, given: Roles, street: str | None
) -> JobCodes | None:
    """Leave at most one of `JOB_ROLES` in `roles`, and say how to read it.

    A name such as trip_type has other uses too. So a column that only its name suggests is used
    only if its values are understood.
    """
    if street and not set(JOB_ROLES) & (roles | given).keys():
        require(table, roles, ["job_type"])
    columns = {role: roles.pop(role) for role in JOB_ROLES if role in roles}
    for role in sorted(columns, key=lambda role: role not in given):
        codes = JobCodes(role, street or _known_street_codes(table, columns[role]))
        if role in given or codes.understands(sample[columns[role]]):
            roles[role] = columns[role]
            return codes
    return None


def _known_street_codes(table: Table, column: str) -> str | None:
    """The codes of street hails, if this is the column of a public data set."""
    names = dict(zip(table.sample.columns, map(plain, table.header or ()), strict=False))
    for known in KNOWN_JOB_CODES:
        if names.get(column) == plain(known["column"]) and plain(known["beside"]) in names.values():
            return str(known["street"])
    return None
