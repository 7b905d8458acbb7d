"""What a column's name says: its words, its role, and the end and the datum that it is about."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from hailmap.reading.parse.vocabulary import UNITS_M, UNITS_S, VOCABULARY, folded, plain

LONGEST_NAME = 100
"""Longer text is no name, and is not split."""
COORDINATES = ("lat", "lon", "position", "polyline")
DATUMS = tuple(VOCABULARY["datums"])

_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CAMEL_CASE = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NOTE = re.compile(r"[(\[\uff08].*[)\]\uff09]")


def _ranked(words: list[str]) -> dict[str, int]:
    """Each word's place in its list."""
    return {word: at for at, word in enumerate(dict.fromkeys(map(plain, words)))}


_NAMES = {role: _ranked(words) for role, words in VOCABULARY["names"].items()}
_ENDS = {end: _ranked(words) for end, words in VOCABULARY["ends"].items()}
_DATUM_OF = {plain(word): datum for datum in DATUMS for word in VOCABULARY["datums"][datum]}
_KINDS = {
    **{role: set(words) for role, words in _NAMES.items()},
    **{kind: set(map(plain, words)) for kind, words in VOCABULARY["words"].items()},
    "end": {*_ENDS["start"], *_ENDS["end"]},
    "datum": set(_DATUM_OF),
    "distance_unit": set(UNITS_M),
    "duration_unit": set(UNITS_S),
}
_KNOWN = set().union(*_KINDS.values())
_BESIDE = {
    role: _KINDS["filler"].union(*(_KINDS[kind] for kind in kinds))
    for role, kinds in VOCABULARY["beside"].items()
}
_LAST_DURATION = len(_NAMES["duration"])
_SHORT = set(VOCABULARY["short"])
_GENERIC = {*map(plain, VOCABULARY["generic"]), *_KINDS["state"], *_KINDS["name"]}


class Meaning(NamedTuple):
    """A role that a name could have. Of two for one role, the lesser is the likelier.

    Attributes:
        doubtful: Whether the name has unknown words too, or could well mean something else.
        rank: Its place among the names of the role.
    """

    doubtful: bool
    rank: tuple[int, ...]
    role: str


def words_of(name: str) -> list[str]:
    """The words of 'tripMiles', 'time_utc', 'FAREAMOUNT' or '里程(公里)', folded."""
    return [piece for word in _written_words(name) for piece in _split([word])]


def role_of(name: str) -> str | None:
    """The role of a name that leaves no doubt."""
    meaning = meaning_of(name)
    return meaning.role if meaning and not meaning.doubtful else None


def looks_like(name: str, role: str) -> bool:
    """Whether a name holds any name of a role, as 'payment_status' does. Enough for a hint only."""
    end, _, rest = role.partition("_")
    if end in _ENDS:
        return end_of(name) == end and looks_like(name, rest)
    meaning = meaning_of(name)
    if meaning and meaning.role == role:
        return True
    return not _NAMES[role].keys().isdisjoint([*words_of(name), *_terms(name)])


def says_only_state(name: str) -> bool:
    """Whether a name speaks of a state without saying which, as 'vehicle_status' does."""
    return _NAMES["occupied"].keys() & _terms(name) <= _KINDS["state"]


def end_of(name: str) -> str | None:
    """'start' or 'end', if a name speaks of one end of a trip."""
    ends = _ends(_terms(name))
    return next(iter(ends)) if len(ends) == 1 else None


def datum_of(name: str) -> str | None:
    """The datum in a name such as 'gcj02_lng' or 'Latitude (WGS 84)'."""
    return next((_DATUM_OF[term] for term in _terms(name) if term in _DATUM_OF), None)


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    """The likeliest role of a name. A note in brackets counts only if it is understood."""
    if len(name) > LONGEST_NAME:
        return None
    found = min(_meanings(_terms(name)), default=None)
    if (found is None or found.doubtful) and _NOTE.search(name):
        unlike = _KINDS["unlike"].intersection(_terms(name))
        return None if unlike else meaning_of(_NOTE.sub(" ", name)) or found
    return found


def _meanings(terms: list[str]) -> Iterator[Meaning]:
    """Each role that one of the terms names, and that the others allow."""
    known = set(terms) - _KINDS["filler"]
    if known & _KINDS["trip"] and known & _KINDS["id"] and known <= _KINDS["trip"] | _KINDS["id"]:
        yield Meaning(False, (0, len(_NAMES["order"]), "ride" not in known), "order")
    if terms and known <= _KINDS["end"] and len(ends := _ends(terms)) == 1:
        ((end, rank),) = ends.items()
        yield Meaning(True, (rank,), f"{end}_position")  # such as 'origin' alone
    for at, term in enumerate(terms):
        for role in (role for role, names in _NAMES.items() if term in names):
            if meaning := _meaning(role, terms[:at], term, terms[at + 1 :]):
                yield meaning


def _meaning(role: str, before: list[str], term: str, after: list[str]) -> Meaning | None:
    """The meaning of a name in which `term` names `role`, unless its other terms rule that out.

    Unknown words may come before the term, as in 'base_passenger_fare'. After it they say what
    the column really holds, as in 'driver_rating', so only a tag of two letters may follow.
    """
    others = {*before, *after}
    strange = others - _BESIDE[role]
    if strange & _KNOWN or any(len(word) != 2 for word in strange.intersection(after)):
        return None
    if strange and (term in _GENERIC or any(word.isdigit() for word in strange)):
        return None
    has_id = term.endswith("id") or others & _KINDS["id"]
    if strange and role in ("driver", "order") and not has_id:
        return None  # preferred_driver, sort_order
    ends = _ends([*before, *after]) if "end" in VOCABULARY["beside"][role] else {}
    if len(ends) > 1 or (not ends and term in VOCABULARY["only_at_an_end"]):
        return None

    rank = _rank(role, term, others)
    units = others & _KINDS["duration_unit"]
    if role == "time" and any(UNITS_S[unit] > 1 for unit in units):
        # Nobody writes a moment in minutes.
        return None if ends else Meaning(bool(strange), (0, _LAST_DURATION, *rank), "duration")
    if ends:
        ((end, end_rank),) = ends.items()
        return Meaning(bool(strange), (end_rank, *rank), f"{end}_{role}")
    if role == "time" and others & _KINDS["trip"] and not others & _KINDS["date"]:
        sure = units and not strange
        return Meaning(not sure, (0, _LAST_DURATION, *rank), "duration")
    # A cab or a trip has other states than being hired: vehicle_status, trip_state.
    any_state = term in _KINDS["state"] and others - _KINDS["state"] - _KINDS["filler"]
    return Meaning(bool(strange or any_state), (0, *rank), role)


def _rank(role: str, term: str, others: set[str]) -> tuple[int, int]:
    """How sure a name is of its role, lowest first: by its term, then by the fewest other words."""
    place = _NAMES[role][term]
    extras = len(others - _KINDS["end"] - _KINDS["datum"])
    if role in ("lat", "lon"):
        # Among longer names the spelling must not decide, or the columns of two pairs would mix.
        return extras, 0 if extras else place
    if role == "time":
        # A date makes it as sure as 'datetime'. A time in UTC has no repeated hour.
        place = min(place, _NAMES["time"]["datetime"]) if others & _KINDS["date"] else place
        return place, -1 if others & {"utc", "gmt"} else extras
    if role == "driver" and extras:
        return place + 1, extras  # driver_uuid comes after driver_id
    return place, extras


def _ends(terms: list[str]) -> dict[str, int]:
    """The ends that some terms speak of, each with the rank of its surest word."""
    ranks = {end: [words[t] for t in terms if t in words] for end, words in _ENDS.items()}
    return {end: min(found) for end, found in ranks.items() if found}


def _terms(name: str) -> list[str]:
    """The entries of the vocabulary in a name, such as 'communityarea', and its unknown words."""
    terms = _split(_written_words(name))
    for at in reversed(range(1, len(terms) - 1)):
        if terms[at] in _KINDS["link"] and terms[at - 1] not in _KINDS["trip"]:
            del terms[at]
    return terms


def _written_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(_CAMEL_CASE.sub(" ", name)))


def _split(words: list[str]) -> list[str]:
    """Cut and join words into as few known terms as will do.

    A word is cut only if all its parts are known, so 'platform' holds no 'lat'. East Asian text
    has no spaces, and each of its characters counts as a word.
    """
    text = "".join(words)
    if len(text) > LONGEST_NAME:
        return words
    units = re.findall(f"[{_EAST_ASIAN}]|[^ {_EAST_ASIAN}]+", " ".join(words))
    edges = [0, *accumulate(map(len, units))]
    next_edge = dict(pairwise(edges))
    # For each place in the text, the best way there: unknown letters, terms, and the terms.
    best: dict[int, tuple[int, int, list[str]]] = {0: (0, 0, [])}
    for start in range(len(text)):
        if start not in best:
            continue
        unknown, count, terms = best[start]
        for stop in range(start + 1, len(text) + 1):
            piece = text[start:stop]
            whole = start in edges and stop in edges
            if piece in _KNOWN and (whole or len(piece) > 2 or piece in _SHORT):
                way = (unknown, count + 1, [*terms, piece])
            elif next_edge.get(start) == stop:
                way = (unknown + len(piece), count + 1, [*terms, piece])
            else:
                continue
            best[stop] = min(way, best.get(stop, way))
    return best[len(text)][2]
