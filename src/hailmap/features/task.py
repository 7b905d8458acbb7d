"""What a scorer learns from: pick-ups, and the places that they were chosen among."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.context import Context, Values
from hailmap.features.situation import RecentPickups, Situation
from hailmap.geo.clock import Clock
from hailmap.geo.distance import east_of

ANYONE = 0
"""The number of the unknown driver. Known drivers count from 1."""
VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Pickups:
    """Parallel arrays, with one entry a pick-up."""

    driver: Ints
    slot: Ints
    place: Ints
    time: Ints
    day: Ints
    lat: Floats
    lon: Floats
    trip_s: Ints
    trip_m: Floats
    """The trip's length, or that of the median trip where it is unknown."""
    from_lat: Floats
    from_lon: Floats
    origin: Ints
    """Where the search for it began: a position and its place, or NaN and -1."""
    from_s: Ints
    """When that search began, or -1."""
    hired_lat: Floats
    hired_lon: Floats
    """Where the trip before that search began, or NaN."""
    end_lat: Floats
    end_lon: Floats
    end_place: Ints
    end_slot: Ints
    """Where and when the trip ended. An unknown position is NaN, and its place -1."""
    context: Values = field(default_factory=dict)
    """By column of `--context`: its value at the pick-up. Missing is NaN, or for words empty."""

    def __len__(self) -> int:
        return len(self.place)

    def where(self, chosen: Bools | Ints) -> Self:
        names = (one.name for one in fields(self) if one.name != "context")
        context = {name: values[chosen] for name, values in self.context.items()}
        return replace(self, context=context, **{n: getattr(self, n)[chosen] for n in names})

    def view(self, chosen: Bools) -> "Pickups":
        """As `where`, but a column is only copied when it is first read, which saves memory."""
        view = object.__new__(_View)
        context = {name: values[chosen] for name, values in self.context.items()}
        vars(view).update(context=context, _whole=self, _chosen=chosen)
        return view


class _View(Pickups):
    def __getattr__(self, name: str) -> np.ndarray:
        if name not in self.__dataclass_fields__:
            raise AttributeError(f"Pickups have no {name!r}")
        vars(self)[name] = column = getattr(self._whole, name)[self._chosen]
        return column


@dataclass(frozen=True)
class Places:
    """Areas or points."""

    lat: Floats
    lon: Floats
    group: Ints
    """Sorted. Places compete within a group: all areas of the city, or the points of one area."""
    pois: Floats
    """Places x classes counts, with a last column for POIs of no class."""

    def __len__(self) -> int:
        return len(self.lat)

    def members(self, places: Ints, groups: int = 0) -> Ints:
        """Lay some sorted places out as groups x members, padded with -1."""
        group = self.group[places]
        column = np.arange(len(group)) - group.searchsorted(group)
        table = np.full((max(groups, self.group[-1] + 1), column.max() + 1), -1, np.int32)
        table[group, column] = places
        return table


@dataclass(frozen=True, eq=False)
class Task:
    """Tasks compare by identity, so `functools.cache` can keep what is fitted on one."""

    pickups: Pickups
    places: Places
    drivers: int
    """How many driver numbers there are, `ANYONE` included."""
    clock: Clock
    context: Context | None = None

    def split(self) -> tuple[Self, Self]:
        """Earlier days to learn from, and later ones to validate on."""
        later = is_later(self.pickups.day, self.pickups.time)
        return (
            replace(self, pickups=self.pickups.view(~later)),
            replace(self, pickups=self.pickups.view(later)),
        )

    def situation(self, some: Pickups) -> Situation:
        """The cabs of some pick-ups as their searches began, in arrays of pick-ups x 1.

        The feed holds this task's pick-ups. Without a search, the time is that of the pick-up.
        """
        time = np.where(some.from_s < 0, some.time, some.from_s)
        positions = some.from_lat, some.from_lon, some.hired_lat, some.hired_lon
        feed = RecentPickups(self.pickups.lat, self.pickups.lon, self.pickups.time)
        return Situation(time, self.clock.local(time), *positions, feed, self.context).column(
            np.arange(len(some))
        )

    def counts(self) -> Floats:
        """The pick-ups at each place."""
        return np.bincount(self.pickups.place, minlength=len(self.places)).astype(float)

    def attributes(self) -> Floats:
        """The paper's 18 attributes of each place (section 3.2), standardised."""
        pickups, places, counts = self.pickups, self.places, self.counts()

        def mean(values: Floats | Ints) -> Floats:
            """Equations 1 and 2. A place with no pick-up takes the city's mean."""
            totals = np.bincount(pickups.place, values, len(places))
            return np.where(counts > 0, totals / np.maximum(counts, 1), values.mean())

        classed = places.pois[:, :-1]
        columns = np.column_stack(
            [
                np.log1p(counts),
                np.log1p(mean(pickups.trip_s)),
                np.log1p(mean(pickups.trip_m)),
                np.log1p(places.pois.sum(1)),
                classed / np.maximum(classed.sum(1, keepdims=True), 1),  # Equation 3.
                places.lat,
                east_of(places.lon, places.lon[0]),
            ]
        )
        return standardised(columns)


def standardised(columns: Floats) -> Floats:
    """Each column as (x - mean) / standard deviation, clipped to 5 either way."""
    spread = columns.std(0)
    scaled = (columns - columns.mean(0)) / np.where(spread > 1e-9, spread, 1)
    return scaled.clip(-5, 5).astype(np.float32)


def is_later(day: Ints, time: Ints) -> Bools:
    """Mark the last whole days, or the last hours where whole days would take too much."""
    cut = np.quantile(time, 1 - VALIDATION_SHARE)
    whole_days = day >= day[time >= cut].min()
    return whole_days if whole_days.mean() <= 2.5 * VALIDATION_SHARE else time > cut
