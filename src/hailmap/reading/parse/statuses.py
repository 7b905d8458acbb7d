"""What the values of a status column mean."""

import re
from collections import Counter
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from hailmap.errors import InputError
from hailmap.reading.parse.values import as_text
from hailmap.reading.parse.vocabulary import STATUSES, plain
from hailmap.settings import Content
from hailmap.status import Status

CODE_ROWS = 3
CODE_SHARE = 0.01
"""An unknown value as frequent as both of these is a code; a rarer one is damage."""
SHOWN_VALUES = 12
STATUS_WORDS = set().union(*STATUSES.values()) - STATUSES["missing"]


def status_key(value: str) -> str:
    """A status without what varies between exports: 'On trip' is 'ontrip', and 1.0 is '1'."""
    number = re.fullmatch(r"(-?\d+)([.,]0+)?", value.strip())
    return str(int(number[1])) if number else plain(value)


def listed_keys(option: str | None) -> set[str]:
    """The keys of the values in an option such as '1,3'."""
    return set(map(status_key, option.split(","))) if option else set()


class Values:
    """The distinct values in some cells, each under its `status_key`. Empty cells have none."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        self.distinct, counts = cells.drop_nulls().rename("value").value_counts()
        texts = as_text(self.distinct).fill_null("")
        self.keys = [status_key(text) for text in texts]
        self.spellings = dict(zip(self.keys, texts, strict=True))
        self.counts = Counter[str]()
        for key, count in zip(self.keys, counts, strict=True):
            if key not in STATUSES["missing"]:
                self.counts[key] += count

    def codes(self, known: Container[str]) -> set[str]:
        """The keys that are `known`, or too frequent to be damage."""
        rows = self.cells.count()
        if sum(count for key, count in self.counts.items() if key not in known) > rows / 3:
            return set(self.counts)
        enough = max(CODE_ROWS, CODE_SHARE * rows)
        return {key for key, count in self.counts.items() if key in known or count >= enough}

    def read(self, meanings: Mapping[str, int], dtype: type[pl.DataType]) -> pl.Series:
        """Each cell's meaning, or null."""
        found = pl.Series([meanings.get(key) for key in self.keys], dtype=dtype)
        return self.cells.replace_strict(self.distinct, found, default=None, return_dtype=dtype)

    def listed(self, keys: set[str]) -> str:
        """Some keys as the cells spell them, for a message."""
        shown = [repr(self.spellings.get(key, key)) for key in sorted(keys)[:SHOWN_VALUES]]
        return ", ".join(shown) + (" and more" if len(keys) > SHOWN_VALUES else "")


Where = Callable[[pl.Series], str]
"""Names the file and the column for a message, given which rows are at fault."""


@dataclass(frozen=True)
class StatusCodes:
    """How to read a status column.

    Attributes:
        named: The keys that the user gave a status.
        inverted: Whether the column answers "is the cab vacant?".
        seen: The codes in the column's first rows. Some meanings depend on the other codes, so
            later rows that would change the meaning of one of these are refused.
    """

    named: tuple[tuple[str, Status], ...] = ()
    inverted: bool = False
    seen: frozenset[str] = frozenset()

    @classmethod
    def of(cls, settings: Content, inverted: bool) -> Self:
        named: dict[str, Status] = {}
        for status in Status:
            for key in sorted(listed_keys(getattr(settings, status.name.lower()))):
                if (first := named.setdefault(key, status)) != status:
                    raise InputError(
                        f"--{first.name.lower()} and --{status.name.lower()} both name {key!r}. "
                        "Give each value one status."
                    )
        return cls(tuple(named.items()), inverted)

    def having_seen(self, values: Values) -> Self:
        """With the codes among these values added to `seen`."""
        named = dict(self.named)
        codes = values.codes(STATUS_WORDS | named.keys() | self.seen)
        others = (self.seen | values.counts.keys()) - named.keys()
        if Status.OCCUPIED in named.values() and len(others) == 1:
            codes |= others  # The only other value is a code, however rare.
        return replace(self, seen=self.seen | codes)

    def meanings(self) -> dict[str, Status]:
        """The status of each code in `seen`, but for those that are in doubt."""
        named = dict(self.named)
        yes, no = Status.OCCUPIED, Status.VACANT
        if self.inverted:
            yes, no = no, yes
        usual = {word: status for status in Status for word in STATUSES[status.name.lower()]}
        usual |= dict.fromkeys(STATUSES["yes"], yes) | dict.fromkeys(STATUSES["no"], no)
        # --occupied and --vacant each list all the values of their status.
        complete = {Status.OCCUPIED, Status.VACANT} & set(named.values())
        known = {word: status for word, status in usual.items() if status not in complete} | named
        found = {key: known[key] for key in self.seen if key in known}

        others = self.seen - named.keys()
        is_meter = no not in complete and ("on" in self.seen or no not in found.values())
        found |= dict.fromkeys(others & STATUSES["vacant_or_off"], no if is_meter else Status.OFF)
        if Status.OCCUPIED not in {*complete, *found.values()}:
            found |= dict.fromkeys(others & STATUSES["occupied_or_off"], Status.OCCUPIED)
        if complete == {Status.OCCUPIED} and len(others) == 1:
            (other,) = others
            if other not in known:
                found[other] = Status.VACANT
        return found

    def as_options(self) -> str:
        """The options that give every code in `seen` a status, with those in doubt as off."""
        meanings = self.meanings()
        if not {Status.OCCUPIED, Status.VACANT} <= set(meanings.values()):
            return "--occupied VALUES --vacant VALUES"
        keys: dict[Status, list[str]] = {}
        for key in sorted(self.seen):
            keys.setdefault(meanings.get(key, Status.OFF), []).append(key)
        return " ".join(f"--{s.name.lower()} {','.join(keys[s])}" for s in sorted(keys))

    def read(self, cells: pl.Series, where: Where) -> pl.Series:
        """Each cell's `Status`, or null for damage. A code whose meaning is in doubt is refused."""
        only_flags = not self.named and self.seen <= {"0", "1"}
        if only_flags and cells.dtype.is_numeric() and ((cells == 0) | (cells == 1)).all():
            return (cells == int(not self.inverted)).cast(pl.UInt8)
        values = Values(cells)
        now = self.having_seen(values)
        earlier, meanings = self.meanings(), now.meanings()
        changed = {key for key in earlier if meanings.get(key) != earlier[key]}
        if doubtful := (now.seen - meanings.keys()) | changed:
            new = values.read(dict.fromkeys(now.seen - earlier.keys(), True), pl.Boolean)
            raise InputError(
                f"{where(new)} holds {values.listed(set(now.seen))}: cannot tell the status of "
                f"{values.listed(set(doubtful))}. List the values of each status with --occupied, "
                "--vacant, --booked (on the way to a job) and --off, with commas between them: "
                f"{now.as_options()}."
            )
        return values.read(meanings, pl.UInt8)
