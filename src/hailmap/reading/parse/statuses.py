"""Which values of a status column mean occupied."""

import re

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.parse.values import as_text
from hailmap.reading.parse.vocabulary import STATUSES, plain

CODE_ROWS = 3
CODE_SHARE = 0.01
"""An unknown value as frequent as both of these is a code; a rarer one is damage."""


def status_key(value: str) -> str:
    """A status without what varies between exports: 'On trip' is 'ontrip', and 1.0 is '1'."""
    number = re.fullmatch(r"(-?\d+)([.,]0+)?", value.strip())
    return str(int(number[1])) if number else plain(value)


def meanings(occupied: str | None, inverted: bool = False) -> dict[str, bool]:
    """The user's values, or the usual ones. An `inverted` column says whether a cab is vacant."""
    if occupied is not None:
        return {status_key(value): True for value in occupied.split(",")}
    states = {"yes": not inverted, "no": inverted, "occupied": True, "vacant": False}
    return {word: meaning for state, meaning in states.items() for word in STATUSES[state]}


def read_statuses(cells: pl.Series, occupied: str | None, inverted: bool, where: str) -> pl.Series:
    """Whether each row is occupied. With `occupied`, every other value means vacant."""
    if occupied is None and cells.dtype.is_numeric() and ((cells == 0) | (cells == 1)).all():
        return cells == int(not inverted)
    values, frequencies = cells.drop_nulls().rename("value").value_counts(sort=True)
    texts = as_text(values).fill_null("")
    counts = dict(zip(texts, frequencies, strict=True))
    known, default = meanings(occupied, inverted), None if occupied is None else False
    keys = {value: status_key(value) for value in counts}
    read = {v: known.get(key, default) for v, key in keys.items() if key not in STATUSES["missing"]}
    unknown = [counts[value] for value, meaning in read.items() if meaning is None]
    rows = sum(counts.values())
    if unknown and (max(unknown) >= max(CODE_ROWS, CODE_SHARE * rows) or sum(unknown) > rows / 3):
        raise InputError(
            f"{where} holds {', '.join(map(repr, sorted(list(read)[:8])))}: cannot tell which "
            "mean occupied. Name those with --occupied, with commas between them."
        )
    states = pl.Series([read.get(text) for text in texts], dtype=pl.Boolean)
    return cells.replace_strict(values, states, default=None, return_dtype=pl.Boolean)
