"""Which column of trip records marks the rows that are no trip."""

from hailmap.reading.formats.table import label, title
from hailmap.reading.layout.by_name import ABSENT, named_roles
from hailmap.reading.layout.by_value import RolesByValue, content_of
from hailmap.reading.layout.likeliest import STATUS_CODES, holds_codes
from hailmap.reading.parse.names import words_of
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.statuses import Values, listed_keys
from hailmap.reading.parse.trip_states import TRIP_WORDS, TripStates, is_cancelled


def find_trip_states(found: RolesByValue, given: Roles, occupied: str | None) -> TripStates | None:
    """Give the column of states the role `occupied`, or `vacant` if yes means no trip.

    Args:
        found: The roles so far.
        given: The user's roles.
        occupied: The user's values of trips. They may be meant for fixes in other files, so they
            count only if the user named the column or it holds one of them.
    """
    chosen = {role: given[role] for role in ("occupied", "vacant") if role in given}
    if ABSENT in chosen.values():
        return None
    states = chosen or _likeliest(found)
    if not states:
        return None
    role, column = next(iter(states.items()))
    found.roles[role] = column
    named = frozenset(listed_keys(occupied))
    if not chosen and not named & Values(found.sample[column]).counts.keys():
        named = frozenset()
    trip_states = TripStates(named, inverted=role == "vacant")
    where = f"{found.table.name}: {label(found.table, column)}"
    trip_states.read(found.sample[column], lambda _: where)
    return trip_states


def _likeliest(found: RolesByValue) -> Roles:
    """The column whose words are those of states, or else whose name says that it holds them."""
    table, sample = found.table, found.sample
    spare = [column for column in sample.columns if column not in found.roles.values()]
    few_values = [column for column in spare if sample[column].n_unique() <= 2 * STATUS_CODES]
    candidates: list[tuple[str, str]] = []
    for column in few_values:
        name = words_of(title(table, column))
        if {"payment", "pay"} & set(name):
            continue  # An unpaid trip took place all the same.
        if any(key in TRIP_WORDS or is_cancelled(key) for key in Values(sample[column]).counts):
            candidates.append(("occupied", column))
        elif content_of(sample[column]) == "flag":
            if any(map(is_cancelled, name)) and not {"fee", "charge"} & set(name):
                candidates.append(("vacant", column))
            elif TRIP_WORDS & set(name) - {"paid"}:
                candidates.append(("occupied", column))
    if candidates:
        return dict([min(candidates, key=lambda one: not holds_codes(sample[one[1]]))])
    column = named_roles(table, ["occupied"]).get("occupied", ABSENT)
    if column in few_values and holds_codes(sample[column]):
        found.doubts.add(
            f"{label(table, column)} could mark rows that are no trip",
            {"occupied": column},
            option="--occupied VALUES",
            otherwise=f"List the values of trips, or give occupied={ABSENT} if every row is one.",
        )
    return {}
