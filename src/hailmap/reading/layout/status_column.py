"""Which column of fixes shows pick-ups, where no name tells, and what its values leave open."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from hailmap.reading.formats.table import Table, label
from hailmap.reading.layout.by_name import ABSENT, named_roles
from hailmap.reading.layout.by_value import RolesByValue, content_of
from hailmap.reading.layout.likeliest import (
    STATUS_CODES,
    by_likelihood,
    has_repeats,
    hints_at,
    holds_codes,
    numbers_the_rows,
)
from hailmap.reading.parse.names import role_of
from hailmap.reading.parse.statuses import StatusCodes, Values
from hailmap.reading.parse.values import as_text
from hailmap.reading.parse.vocabulary import STATUSES

PEER_TABLES = 40
"""So many tables show which column is the status."""
CODE_TABLES = 400
"""So many tables show the codes that a refusal lists."""
SIGNALS = 3
"""With this many unnamed flags, a table logs a device's signals, such as its for-hire light."""
NO_STATUS = f"With no status, give occupied={ABSENT} to infer pick-ups from stays."


class Peers:
    """Tables with the same header and width. One cab's file may never change its status."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables

    def spread(self, count: int) -> Sequence[Table]:
        """Up to `count` tables, at even steps."""
        return self.tables[:: -(-len(self.tables) // count)]

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows of some tables, as text."""
        return pl.concat(pl.DataFrame(map(as_text, one.sample)) for one in self.spread(PEER_TABLES))

    @cached_property
    def coded(self) -> dict[str, str]:
        """The content of each column that has several values, but few."""
        return {cells.name: content_of(cells) for cells in self.sample if holds_codes(cells)}


def assign_flag(found: RolesByValue, peers: Peers) -> None:
    """In a table without names, take the column whose values are statuses."""
    table, roles = found.table, found.roles
    if any(map(role_of, table.header or ())) or roles.keys() & {"occupied", "vacant"}:
        return
    # A cab numbered 1, or the speed of a parked one, also looks like a flag.
    flags = found.unassigned("flag")
    coded = [c for c in found.unassigned("flag", "whole") if c in peers.coded and c != "1"]
    changing = [column for column in coded if peers.coded[column] == "flag"]
    if not changing and coded and len(peers.tables) > 1:
        flags = [column for column in flags if column in coded]
    changing = changing or [column for column in flags if holds_codes(found.sample[column])]
    if not (candidates := changing or flags):
        return
    column, *others = by_likelihood(table, peers.sample, "occupied", candidates)
    signals = [c for c in flags if c != "1" and (as_text(found.sample[c]) != "0").any()]
    yes_or_no = Values(found.sample[column]).counts.keys() <= STATUSES["yes"] | STATUSES["no"]
    if others or (len(signals) >= SIGNALS and yes_or_no):
        listed = ", ".join(label(table, one) for one in (candidates if others else signals)[:5])
        _offer(found, column, f"cannot tell which of {listed} is the status, and what it means")
    else:
        roles["occupied"] = column


def check_evidence(found: RolesByValue, peers: Peers) -> None:
    """Doubt a table with a column that could be an overlooked status or order ID."""
    table, roles, sample = found.table, found.roles, found.sample
    if roles.keys() & {"occupied", "vacant"}:
        return
    if (order := roles.get("order", ABSENT)) != ABSENT:
        if sample.height > 2 and numbers_the_rows(sample[order]):
            cause = f"{label(table, order)} numbers the rows, and so holds no order IDs"
            found.doubts.add(cause, {"order": ABSENT})
        return
    candidates = [
        column
        for column in (*named_roles(table, ["passengers"]).values(), *found.unassigned_ids())
        if sample[column].n_unique() <= STATUS_CODES or has_repeats(sample[column])
    ]
    if not candidates:
        return
    column = by_likelihood(table, peers.sample, "occupied", candidates)[0]
    if peers.sample[column].n_unique() <= STATUS_CODES:
        _offer(found, column, f"found no status, but {label(table, column)} could be one")
        return
    column = by_likelihood(table, peers.sample, "order", candidates)[0]
    if hints_at(table, column, "order") or found.contents.get(column) == "text":
        cause = f"found no status, but {label(table, column)} could hold order IDs"
        found.doubts.add(cause, {"order": column}, otherwise=NO_STATUS)
    else:
        cause = f"found no status, and cannot tell what {label(table, column)} holds"
        otherwise = f"That infers pick-ups from stays. For order IDs, give order={column} instead."
        found.doubts.add(cause, {"occupied": ABSENT}, otherwise=otherwise)


def _offer(found: RolesByValue, column: str, cause: str) -> None:
    """Offer a column as the status, whichever way round its name suggests."""
    role, other = "occupied", "vacant"
    if hints_at(found.table, column, "vacant"):
        role, other = other, role
    found.roles[role] = column
    otherwise = f"If 1 or yes there means {other}, give {other}={column} instead."
    found.doubts.add(cause, {role: column}, otherwise=f"{otherwise} {NO_STATUS}")


def check_codes(found: RolesByValue, peers: Peers, column: str, codes: StatusCodes) -> None:
    """Add the options that a status column's values need, to a table that will be refused."""
    for table in peers.spread(CODE_TABLES):
        codes = codes.having_seen(Values(table.sample[column]))
    if unknown := codes.seen - codes.meanings().keys():
        values = Values(peers.sample[column])
        found.doubts.add(
            f"{label(found.table, column)} holds {values.listed(set(codes.seen))}, and nothing "
            f"tells the status of {values.listed(set(unknown))}",
            {"vacant" if codes.inverted else "occupied": column},
            option=codes.as_options(),
            otherwise="A value may be --occupied, --vacant, --booked (on the way to a job) or "
            "--off, which gives neither trips nor searches.",
        )
