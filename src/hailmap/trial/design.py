"""Who gets advice in a trial, and when. The same file gives the same arms in every process."""

import datetime
import hashlib
import os
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
import tomli_w
from numpy.typing import ArrayLike, NDArray

from hailmap.arrays import Bools, Ints
from hailmap.atomic_write import replacing
from hailmap.config import read_toml
from hailmap.errors import InputError
from hailmap.geo.clock import DAY_S, day_number
from hailmap.geo.timezones import checked_timezone
from hailmap.geo.zone_rules import offsets_s, zone_named
from hailmap.ids import unpadded
from hailmap.settings import Assignment, DesignName
from hailmap.validation import validated

DAY_MIN = DAY_S // 60
WEEK_DAYS = 7
REMEDY = "Give a file that `hailmap trial plan` wrote."
HEADER = "# Keep this file from the drivers, and do not change it once the trial has begun.\n"


@dataclass(frozen=True, kw_only=True)
class Design:
    """A trial's dates, and the rule that assigns its two arms.

    Attributes:
        design: `drivers` gives each driver one arm, by the toss of a coin. `switchback` gives the
            whole fleet one arm in each block of time. Blocks come in pairs, of which a coin picks
            one for advice, and every second week swaps the arms of the week before. So each day,
            and each hour of the week in a fortnight, is half in each arm.
        seed: The key of the hash that tosses the coins.
        timezone: The city's IANA time zone. Days and blocks follow its wall clock.
        start: The first day.
        days: How many days the trial runs.
        block_min: The length of a switchback's blocks.
        margin_min: The start of each block that is left out of the comparison.
    """

    design: DesignName
    seed: int
    timezone: str
    start: datetime.date
    days: int
    block_min: int = Assignment.block_min
    margin_min: int = Assignment.margin_min

    def __post_init__(self) -> None:
        checked_timezone(self.timezone)
        object.__setattr__(self, "start", first_day(self.start))
        if DAY_MIN % (2 * self.block_min):
            raise InputError(
                f"block_min is {self.block_min}: give a length that divides 12 hours, "
                "such as 60, 120 or 180, so that each day holds whole pairs of blocks."
            )
        if self.margin_min >= self.block_min:
            raise InputError(
                f"margin_min is {self.margin_min}, which leaves nothing of a block of "
                f"{self.block_min} minutes. Give a shorter margin or a longer block."
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a trial's TOML file. A key that is missing or unknown is refused."""
        values = read_toml(path, REMEDY)
        names = {item.name for item in fields(cls)}
        for fault, keys in ("unknown", values.keys() - names), ("missing", names - values.keys()):
            if keys:
                raise InputError(f"{path}: {fault} key {', '.join(sorted(keys))}. {REMEDY}")
        timezone, start = str(values.pop("timezone")), values.pop("start")
        values = validated(values, Assignment, file=path)
        try:
            return cls(timezone=timezone, start=start, **values)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trial's TOML file."""
        with replacing(path) as file:
            file.write((HEADER + tomli_w.dumps(asdict(self))).encode())

    @property
    def start_s(self) -> int:
        """When the trial begins, in Unix seconds."""
        return self._moment_s(day_number(self.start))

    @property
    def stop_s(self) -> int:
        """The first Unix second after the trial."""
        return self._moment_s(day_number(self.start) + self.days)

    def is_advised(self, driver: ArrayLike, time_s: ArrayLike) -> Bools:
        """Whether each driver is in the advice arm at each time, were the trial running then."""
        units, which = np.unique(self.unit(driver, time_s), return_inverse=True)
        if self.design == "drivers":
            return self._coins(units)[which]
        week, block = np.divmod(units, WEEK_DAYS * self._blocks_a_day)
        fortnight, second_week = np.divmod(week, 2)
        pair, second_block = np.divmod(block, 2)
        coins = self._coins(fortnight * WEEK_DAYS * self._blocks_a_day + pair)
        return (coins ^ (second_week != second_block))[which]

    def unit(self, driver: ArrayLike, time_s: ArrayLike) -> NDArray[Any]:
        """What was randomised: the driver's unpadded ID, or the block's number.

        Blocks count from 0 at the start, and are negative before it. `unit // 2` is the pair.
        """
        if self.design == "switchback":
            return self._blocks(time_s)[0]
        names, which = np.unique(np.asarray(driver, dtype=str), return_inverse=True)
        return np.array([unpadded(name) for name in names], dtype=str)[which]

    def in_margin(self, time_s: ArrayLike) -> Bools:
        """Whether each time is so early in a switchback's block that the last block still acts."""
        if self.design == "drivers":
            return np.zeros(np.shape(time_s), dtype=bool)
        return self._blocks(time_s)[1] < 60 * self.margin_min

    @property
    def _blocks_a_day(self) -> int:
        return DAY_MIN // self.block_min

    def _coins(self, names: NDArray[Any]) -> Bools:
        """A fair coin for each name, which nobody can foresee without the seed."""
        key = str(self.seed).encode()
        hashes = (hashlib.blake2b(str(name).encode(errors="replace"), key=key) for name in names)
        return np.array([one.digest()[0] & 1 for one in hashes], dtype=bool)

    def _moment_s(self, day: int, minute: int = 0) -> int:
        """The Unix seconds at which the wall clock first shows a minute of a local day."""
        midnight = datetime.datetime(1970, 1, 1, tzinfo=zone_named(self.timezone))
        return int((midnight + datetime.timedelta(days=day, minutes=minute)).timestamp())

    def _blocks(self, time_s: ArrayLike) -> tuple[Ints, Ints]:
        """The block of each time, and the seconds since that block began."""
        seconds = np.asarray(time_s).astype(np.int64)
        days = np.unique((seconds + offsets_s(self.timezone, seconds)) // DAY_S)
        minutes = range(0, DAY_MIN, self.block_min)
        starts = np.array([self._moment_s(day, at) for day in days.tolist() for at in minutes], int)
        # A block in the hour that the clocks skip ends up with no length.
        starts = np.minimum.accumulate(starts[::-1])[::-1]
        index = np.searchsorted(starts, seconds, side="right") - 1
        which_day, block = np.divmod(index, self._blocks_a_day)
        day = days[which_day] - day_number(self.start)
        return day * self._blocks_a_day + block, seconds - starts[index]


def first_day(start: datetime.date | str) -> datetime.date:
    """Read the date on which a trial starts."""
    try:
        return datetime.date.fromisoformat(str(start))
    except ValueError:
        raise InputError(f"start is '{start}': give a date, as in 2024-05-20.") from None
