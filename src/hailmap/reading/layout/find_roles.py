"""Find a table's roles by name and then by value, and doubt what stays missing."""

from hailmap.reading.formats.table import Table, label
from hailmap.reading.layout.by_name import (
    ABSENT,
    END_ROLES,
    FIX_ROLES,
    TRIP_ROLES,
    named_roles,
)
from hailmap.reading.layout.by_value import RolesByValue
from hailmap.reading.layout.likeliest import hints_at
from hailmap.reading.layout.position_columns import (
    keep_one_form,
)
from hailmap.reading.layout.status_column import Peers, assign_flag, check_evidence
from hailmap.reading.layout.time_columns import (
    promote_date,
)
from hailmap.reading.parse.positions import POLYLINE
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_text, most
from hailmap.settings import Reading

NO_END = f"If the drop-offs are unknown, give end_time={ABSENT} or end_lat={ABSENT}."


def holds_trips(table: Table, given: Roles, by_value: RolesByValue) -> bool:
    """Whether each row is a trip or a pick-up, rather than a fix."""
    named = named_roles(table, (*END_ROLES, "lat", "time"), given)
    if not named.pop("time", None) and "start_time" in named:
        return True
    if "start_lat" in given:
        return True
    if "lat" in named:
        return "lat" not in given and len(named) > 4
    return (
        len(named) >= 2
        or "polyline" in given
        or len(by_value.unassigned("degrees")) + 2 * len(by_value.unassigned("position")) >= 4
        or any(most(as_text(cells).str.contains(POLYLINE)) for cells in table.sample.head(5))
    )


def find_fix_roles(found: RolesByValue, given: Roles, peers: Peers, settings: Reading) -> None:
    """Put the roles of a table of fixes in `found`."""
    table = found.table
    found.roles = roles = named_roles(table, FIX_ROLES, given)
    promote_date(table, roles)
    found.for_fixes()
    _offer_start(found, "", given)
    if settings.file_per_trip:
        roles |= dict.fromkeys(("occupied", "vacant", "order"), ABSENT)
        found.assign_driver()
        return
    assign_flag(found, peers)
    found.assign_driver()
    check_evidence(found, peers)
    found.check_driver()


def find_trip_roles(found: RolesByValue, given: Roles) -> None:
    """Put the roles of a table of trip records in `found`."""
    table = found.table
    found.roles = roles = named_roles(table, TRIP_ROLES, given)
    for prefix in ("start_", "end_"):
        promote_date(table, roles, prefix)
    found.for_trips()
    if time := roles.pop("time", None):
        roles.setdefault("start_time", time)
    if not roles.keys() & {"start_lat", "start_position", "start_zone", "polyline"}:
        unprefixed = named_roles(table, ("lat", "lon", "position"), given)
        roles |= {f"start_{role}": column for role, column in unprefixed.items()}
    _offer_start(found, "start_", given)
    if roles.keys() & {"start_lat", "start_position", "start_zone"}:
        roles.pop("polyline", None)
    _offer_end(found, given)


def _offer_start(found: RolesByValue, prefix: str, given: Roles) -> None:
    """Doubt a table without the time and the position that every row needs."""
    roles = found.roles
    needs = [f"{prefix}time"]
    if not keep_one_form(found, prefix, given):
        needs += [f"{prefix}lat", f"{prefix}lon"]
    if missing := [role for role in needs if roles.get(role, ABSENT) == ABSENT]:
        header = found.table.header
        found.offer(missing, otherwise=f"The columns are {', '.join(header)}." if header else "")


def _offer_end(found: RolesByValue, given: Roles) -> None:
    """Trips need no end. But doubt those that lack one beside a column that could give it."""
    roles = found.roles
    if "polyline" in roles:
        keep_one_form(found, "end_", given)
        return
    missing = []
    if not roles.keys() & {"end_time", "duration"}:
        numbers = found.unassigned("whole", "decimal", "clock")
        if durations := [c for c in numbers if hints_at(found.table, c, "duration")]:
            cause = f"found no end time, but {label(found.table, durations[0])} could be a duration"
            found.doubts.add(cause, {"duration": durations[0]}, otherwise=NO_END)
            roles["duration"] = durations[0]
        elif found.unassigned("time", "clock"):
            missing.append("end_time")
    declined = any(given.get(f"end_{role}") == ABSENT for role in ("lat", "lon", "position"))
    if declined:
        roles |= dict.fromkeys(("end_lat", "end_lon", "end_position", "end_zone"), ABSENT)
    elif not keep_one_form(found, "end_", given):
        if roles.keys() & {"end_lat", "end_lon"} or len(found.unassigned("degrees")) >= 2:
            missing += [role for role in ("end_lat", "end_lon") if role not in roles]
        elif found.unassigned("position"):
            missing.append("end_position")
    if missing:
        found.offer(missing, otherwise=NO_END)
