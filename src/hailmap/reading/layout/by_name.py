"""Which column holds what, by `--columns` and by the header."""

from collections.abc import Collection

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.formats.table import Table, label, title
from hailmap.reading.parse.names import (
    COORDINATES,
    DATUMS,
    Meaning,
    datum_of,
    looks_like,
    meaning_of,
    role_of,
    says_only_state,
)
from hailmap.reading.parse.positions import PAIR
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_text, most
from hailmap.reading.parse.vocabulary import STATUSES, plain

POINT_ROLES = ("time", "lat", "lon", "position", "date")
JOB_ROLES = ("job_type", "booked")
FIX_ROLES = (*POINT_ROLES, "driver", "occupied", "vacant", "order", *JOB_ROLES)
END_ROLES = tuple(end + role for end in ("start_", "end_") for role in (*POINT_ROLES, "zone"))
TRIP_ROLES = (
    *END_ROLES,
    "driver",
    "time",
    "date",
    "duration",
    "polyline",
    "distance",
    "fare",
    *JOB_ROLES,
)
ALL_ROLES = tuple(dict.fromkeys(FIX_ROLES + TRIP_ROLES))
ABSENT = "none"
SHAPES = {
    "time": r"\d:\d\d|\d{9}",
    "lat": r"\d[.,]\d|\d{6}|^0$",
    "lon": r"\d[.,]\d|\d{6}|^0$",
    "position": PAIR,
    "duration": r"^\d{1,7}([.,]\d+)?$",
    "distance": r"\d",
    "fare": r"\d",
}
"""What most cells must look like, in a column whose name leaves some doubt."""


def given_roles(table: Table, option: str | None, known: Collection[str] = ALL_ROLES) -> Roles:
    """The roles in `--columns`. One that the user says is missing has the column `ABSENT`."""
    roles = {}
    names = [plain(name) for name in table.header or ()]
    for pair in filter(str.strip, (option or "").split(",")):
        role, _, column = (part.strip() for part in pair.partition("="))
        role = "distance" if role == "distance_m" else role
        if role not in known or not column:
            raise InputError(
                f"--columns has {pair!r}: write ROLE=COLUMN. The roles are {', '.join(known)}."
            )
        if column in table.sample.columns or column == ABSENT:
            roles[role] = column
        elif plain(column) in names:
            roles[role] = str(names.index(plain(column)) + 1)
        else:
            raise InputError(
                f"{table.name}: --columns names {column!r}, but {_listed(table)}. "
                "Give one of them, by name or by position from 1."
            )
    return roles


def named_roles(table: Table, wanted: Collection[str], given: Roles | None = None) -> Roles:
    """The `given` roles, and those others of the `wanted` that the header names."""
    given = given or {}
    found: dict[str, dict[str, Meaning]] = {}
    for column, name in zip(table.sample.columns, table.header or (), strict=False):
        meaning = meaning_of(name)
        if not meaning or meaning.role not in wanted:
            continue
        free = meaning.role not in given and column not in given.values()
        if free and (not meaning.doubtful or _could_hold(table, column, meaning.role)):
            found.setdefault(meaning.role, {})[column] = meaning
    _keep_one_datum(table, found, given)
    roles = {}
    for role, meanings in found.items():
        likeliest = min(meanings.values())
        best, *tied = (column for column, meaning in meanings.items() if meaning == likeliest)
        if rivals := [column for column in tied if not _same(table.sample, role, best, column)]:
            raise undecided(table, role, [best, *rivals])
        roles[role] = best
    return roles | {role: column for role, column in given.items() if role in wanted}


def named_datum(
    table: Table, roles: Roles, given: str | None, option: str = "--datum"
) -> str | None:
    """The datum of the coordinates among `roles`: by their names, or else the one `given`.

    Raises:
        InputError: If the names disagree with each other, or with the `option` that gave a datum.
    """
    columns = _coordinates(roles)
    named = {datum_of(title(table, column)) for column in columns}
    if named <= {None}:
        return given
    shown = " and ".join(label(table, column) for column in columns)
    datums = {datum or given for datum in named}
    if len(datums) > 1:
        raise InputError(
            f"{table.name}: {shown} do not name the same datum. Choose columns of one datum, or "
            f"give {option} for those that name none."
        )
    (datum,) = datums
    # The option may describe another pair of columns, whose names have no datum.
    unnamed = any(_is_coordinate(role_of(n) or "") and not datum_of(n) for n in table.header or ())
    if given and given != datum and not unnamed:
        raise InputError(
            f"{table.name}: {option} is {given}, but {shown} are named as {datum}. "
            f"Give {option} {datum}, or rename the columns."
        )
    return datum


def _is_coordinate(role: str) -> bool:
    return role.rpartition("_")[2] in COORDINATES


def _coordinates(roles: Roles) -> list[str]:
    return [column for role, column in roles.items() if _is_coordinate(role) and column != ABSENT]


def _keep_one_datum(table: Table, found: dict[str, dict[str, Meaning]], given: Roles) -> None:
    """Where a coordinate has columns in several datums, leave in `found` those of one.

    That is the datum of the user's columns, or else the one that has most of the coordinates.
    """
    datums = {
        role: {column: datum_of(title(table, column)) for column in columns}
        for role, columns in found.items()
        if _is_coordinate(role)
    }
    choices = [datum_of(title(table, column)) for column in _coordinates(given)] or [*DATUMS, None]
    best = max(choices, key=lambda datum: sum(datum in own.values() for own in datums.values()))
    for role, own in datums.items():
        if best in own.values():
            found[role] = {c: meaning for c, meaning in found[role].items() if own[c] == best}


def _could_hold(table: Table, column: str, role: str) -> bool:
    """Whether the values and the other names bear out a name that leaves some doubt."""
    name, cells = title(table, column), as_text(table.sample[column]).drop_nulls()
    if role in ("time", "date"):
        return False  # too many names end so, and the values alone find a time
    if role in POINT_ROLES and _has_namesake(table, name, role):
        return False  # board_lat and alight_lat are a trip's two ends
    if role == "occupied" and says_only_state(name):
        seen = set(map(plain, cells.unique()))
        return bool(seen & (STATUSES["vacant"] | STATUSES["occupied"]))
    pattern = SHAPES.get(role.rpartition("_")[2])
    return not pattern or most(cells.str.contains(pattern))


def _has_namesake(table: Table, name: str, role: str) -> bool:
    """Whether another name looks like this coordinate, in the same datum."""
    others = (other for other in table.header or () if other != name)
    return any(looks_like(other, role) and datum_of(other) == datum_of(name) for other in others)


def _same(sample: pl.DataFrame, role: str, first: str, second: str) -> bool:
    """Whether two columns would give the same result. IDs need only group the rows alike."""
    if sample[first].equals(sample[second]):
        return True
    pairs = sample.select(first, second).n_unique()
    one_to_one = pairs == sample[first].n_unique() == sample[second].n_unique()
    return role in ("driver", "order") and one_to_one


def require(table: Table, roles: Roles, needs: Collection[str], option: bool = True) -> None:
    """Refuse a table that lacks a role. `option` is whether `--columns` could supply it."""
    if missing := [role for role in needs if role not in roles]:
        example = ",".join(f"{role}=COLUMN" for role in missing)
        remedy = f"Give --columns {example}." if option else "Name them so in a header row."
        raise InputError(
            f"{table.name}: found no column for {', '.join(missing)}; {_listed(table)}. {remedy}"
        )


def undecided(table: Table, role: str, columns: list[str]) -> InputError:
    candidates = " or ".join(label(table, column) for column in columns[:5])
    absent = f", or --columns driver={ABSENT} if each file is one cab" if role == "driver" else ""
    return InputError(
        f"{table.name}: cannot tell whether {candidates} "
        f"holds the {role!r} values. Give --columns {role}={columns[0]} or the right one{absent}."
    )


def _listed(table: Table) -> str:
    if table.header:
        return f"its columns are {', '.join(table.header)}"
    return f"it has {table.sample.width} columns and no header"
