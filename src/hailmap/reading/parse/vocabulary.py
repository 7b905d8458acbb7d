"""The words of column names, statuses and units, and the public layouts, from `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from importlib.resources import files

VOCABULARY = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans("łøđ\N{LATIN SMALL LETTER DOTLESS I}", "lodi")


def folded(text: str) -> str:
    """Text in lower case and without accents."""
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", letters).translate(_STROKED).strip()


def plain(text: str) -> str:
    """Text without what people vary: case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", folded(text))


def _sizes(table: str) -> dict[str, float]:
    return {plain(word): float(size) for size, words in VOCABULARY[table].items() for word in words}


UNITS_M = _sizes("units")
UNITS_S = _sizes("durations")
NO_ORDER = VOCABULARY["no_order"]
STATUSES = {state: set(map(plain, words)) for state, words in VOCABULARY["statuses"].items()}
TRIP_STATES = {kind: set(map(plain, words)) for kind, words in VOCABULARY["trip_states"].items()}
JOB_TYPES = {kind: set(map(plain, words)) for kind, words in VOCABULARY["job_types"].items()}
KNOWN_JOB_CODES = VOCABULARY["job_codes"]
KNOWN_LAYOUTS = VOCABULARY["layouts"]
