"""Which column holds what, by `--columns` and by the header."""

from collections.abc import Collection

from hailmap.errors import InputError
from hailmap.reading.formats.table import Table, label
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.vocabulary import plain, role_of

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


def given_roles(table: Table, option: str | None) -> Roles:
    """The roles in `--columns`. One that the user says is missing has the column `ABSENT`."""
    roles = {}
    names = [plain(name) for name in table.header or ()]
    for pair in filter(str.strip, (option or "").split(",")):
        role, _, column = (part.strip() for part in pair.partition("="))
        role = "distance" if role == "distance_m" else role
        if role not in ALL_ROLES or not column:
            raise InputError(
                f"--columns has {pair!r}: write ROLE=COLUMN. The roles are {', '.join(ALL_ROLES)}."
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
    found: dict[str, list[tuple[int, str]]] = {}
    for column, name in zip(table.sample.columns, table.header or (), strict=False):
        role, rank = role_of(name) or ("", 0)
        if role in wanted and role not in given and column not in given.values():
            found.setdefault(role, []).append((rank, column))
    roles = {}
    for role, columns in found.items():
        (rank, best), *others = sorted(columns)
        for other_rank, other in others:
            if other_rank == rank and not table.sample[best].equals(table.sample[other]):
                raise undecided(table, role, [best, other])
        roles[role] = best
    return roles | {role: column for role, column in given.items() if role in wanted}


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
