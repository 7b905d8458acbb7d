"""The names of columns, statuses and units, and the public layouts, from `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from importlib.resources import files
from itertools import product

_DATA = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_NOTE = re.compile(r"\(.*\)|\[.*\]|[\s_](utc|gmt|local|deg|degrees|wgs_?84|s|ms)$")


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def plain(text: str) -> str:
    """Text without what people vary: case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", folded(text))


UNITS_M = {word: float(metres) for metres, words in _DATA["units"].items() for word in words}
UNITS_S = {word: float(size) for size, words in _DATA["durations"].items() for word in words}
NO_ORDER = _DATA["no_order"]
STATUSES = {state: set(map(plain, words)) for state, words in _DATA["statuses"].items()}
JOB_TYPES = {kind: set(map(plain, words)) for kind, words in _DATA["job_types"].items()}
KNOWN_JOB_CODES = _DATA["job_codes"]
KNOWN_LAYOUTS = _DATA["layouts"]


def _roles_by_name() -> dict[str, tuple[str, int]]:
    names = dict(_DATA["names"])
    names["distance"] = [name + unit for name in names["distance"] for unit in ("", *UNITS_M)]
    names["duration"] = [name + unit for name in names["duration"] for unit in ("", *UNITS_S)]
    at_each_end = ("time", "date", "lat", "lon", "position", "zone")
    for (end, words), role in product(_DATA["ends"].items(), at_each_end):
        pairs = list(product(words, names[role]))
        names[f"{end}_{role}"] = [a + b for a, b in pairs] + [b + a for a, b in pairs]
    found: dict[str, tuple[str, int]] = {}
    for role, words in names.items():
        for rank, word in enumerate(words):
            found.setdefault(plain(word), (role, rank))
    return found


_ROLES = _roles_by_name()


def role_of(name: str) -> tuple[str, int] | None:
    """The role that a column's name stands for, and the name's rank there: lower is surer."""
    return _ROLES.get(plain(name)) or _ROLES.get(plain(_NOTE.sub("", folded(name))))


def words_of(name: str) -> list[str]:
    """The words of 'tripMiles', 'time_utc' or '里程(公里)'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=里程|距离|时长)", " ", name)
    return re.findall(r"[^\W_]+", folded(spaced))
