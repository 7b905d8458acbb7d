"""Which columns of a table describe a POI, and what they say of its category."""

from collections.abc import Collection
from itertools import dropwhile

import polars as pl

from hailmap.reading.formats.table import Table
from hailmap.reading.layout.by_name import ABSENT, given_roles, named_roles
from hailmap.reading.parse.names import meaning_of, words_of
from hailmap.reading.parse.schemas import Roles
from hailmap.reading.parse.values import as_text
from hailmap.reading.parse.vocabulary import plain

PLACE_ROLES = ("lat", "lon", "position")
ROLES = (*PLACE_ROLES, "name", "category", "typecode")
FIXED_NAMES = {
    "hierarchy": ("taxonomyhierarchy", "hierarchy"),
    "broader": ("basiccategory",),
    "status": ("operatingstatus", "businessstatus"),
    "id": ("id", "poiid"),
}
"""Columns that Overture and Amap name, as `plain` spells them."""
CLOSED = r"(?i)^(closed|permanently.closed|closed.permanently)$"


def poi_roles(table: Table, option: str | None, placed: bool, tagged: bool) -> Roles:
    """The column of each role, by `--poi-columns` and by the header.

    Args:
        table: The POIs.
        option: The value of `--poi-columns`.
        placed: Whether the positions are known already.
        tagged: Whether OpenStreetMap's tags give the categories, so that none need be guessed.
    """
    given = given_roles(table, option, ROLES)
    named = dict(zip(table.sample.columns, table.header or (), strict=False))
    if "category" in given:
        given.setdefault("typecode", ABSENT)
    if "position" in given:
        given = {"lat": ABSENT, "lon": ABSENT} | given
    roles = named_roles(table, ["typecode", *(() if placed else PLACE_ROLES)], given) | given
    if not tagged and roles.get("typecode", ABSENT) == ABSENT:
        roles |= named_roles(table, ["category"], given)
    # Beside `stop_lat`, `stop_name` names the place, and `city_name` does not.
    located = [roles[role] for role in PLACE_ROLES if role in roles]
    prefixes = {word for c in located for word in words_of(named.get(c, ""))[:-1]}
    for role in ("name", "category"):
        roles.setdefault(role, _likeliest(named, role, prefixes) or ABSENT)
    for role, names in FIXED_NAMES.items():
        if "category" not in given or role in ("status", "id"):
            roles[role] = next((c for c, name in named.items() if plain(name) in names), ABSENT)
    return {role: column for role, column in roles.items() if column != ABSENT}


def may_have_role(name: str) -> bool:
    meaning = meaning_of(name)
    fixed = any(plain(name) in names for names in FIXED_NAMES.values())
    return fixed or (meaning is not None and meaning.role in ROLES)


def categories(rows: pl.DataFrame, roles: Roles) -> pl.Series:
    """Each row's categories, the narrowest first: 'dental_clinic;health_care'."""
    cells = {role: _texts(rows, roles, role) for role in ("hierarchy", "category", "broader")}
    if "category" in roles and "hierarchy" not in roles:
        cells["hierarchy"] = _printed_field(as_text(rows[roles["category"]]), "hierarchy")
    levels = pl.col("hierarchy").str.extract_all(r"\w+").list.reverse().list.join(";")
    own = pl.col("category").str.split(" > ").list.reverse().list.join(";")
    if roles.get("broader") != roles.get("category"):
        own = pl.concat_str(own, "broader", separator=";", ignore_nulls=True)
    codes = _amap_codes(_texts(rows, roles, "typecode"))
    found = pl.DataFrame(cells).select(pl.coalesce(levels.replace("", None), own.replace("", None)))
    return codes.fill_null(found.to_series())


def names(rows: pl.DataFrame, roles: Roles) -> pl.Series:
    return _texts(rows, roles, "name")


def closed(rows: pl.DataFrame, roles: Roles) -> pl.Series:
    """Whether each place has closed for good."""
    return _texts(rows, roles, "status").str.contains(CLOSED).fill_null(False)


def amap_ids(rows: pl.DataFrame, roles: Roles) -> pl.Series:
    """What each of Amap's places shares with its repeats: its ID, or else all that is known of it.

    Amap's IDs begin with a letter. A number only counts the rows of one file.
    """
    ids = _texts(rows, roles, "id").str.extract(r"^(\pL.*)")
    known = [_texts(rows, roles, role).fill_null("") for role in ROLES]
    return ids.fill_null(pl.select(pl.concat_str(known, separator="|")).to_series())


def _likeliest(named: dict[str, str], role: str, prefixes: Collection[str]) -> str | None:
    """The first column with the surest name of a role, once the `prefixes` are left out."""
    ranked = []
    for column, name in named.items():
        words = list(dropwhile(lambda word: word in prefixes, words_of(name)))
        meaning = meaning_of(" ".join(words))
        if meaning and meaning.role == role and (not meaning.doubtful or len(words) == 1):
            ranked.append((meaning, int(column)))
    return str(min(ranked)[1]) if ranked else None


def _texts(rows: pl.DataFrame, roles: Roles, role: str) -> pl.Series:
    """A role's cells as text, with ';' between the items of a list. Null if it has no column."""
    if role not in roles:
        return pl.repeat(None, rows.height, dtype=pl.String, eager=True).alias(role)
    cells = rows[roles[role]]
    if cells.dtype == pl.List(pl.String):
        cells = cells.list.join(";")
    text = as_text(cells)
    if role in ("name", "category") and text.str.starts_with("{'").any():
        text = _printed_field(text, "primary").fill_null(text)
    return text.alias(role)


def _printed_field(cells: pl.Series, key: str) -> pl.Series:
    """A text or list in a struct as pandas and DuckDB print it: {'primary': 'bar'}."""
    value = r"""'([^']*)'|"([^"]*)"|(?:array\()?\[([^\]]*)|([^,}]*)"""
    spellings = cells.str.extract_groups(rf"^\{{.*?'{key}': (?:{value})").struct.unnest()
    return spellings.select(pl.coalesce(pl.all()).replace(["None", "NULL"], "")).to_series()


def _amap_codes(cells: pl.Series) -> pl.Series:
    """Amap's six digits, of which a spreadsheet drops a leading zero."""
    return cells.str.replace(r"[.,]0+$", "").str.replace(r"^(\d{5})$", "0${1}")
