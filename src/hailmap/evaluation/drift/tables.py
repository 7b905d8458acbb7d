"""What a fleet did on some days beside what a model forecast, by period and area."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hailmap.advice.parts import ModelParts
from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.activity import Activity
from hailmap.geo.areas import Areas
from hailmap.geo.clock import HOUR_S
from hailmap.geo.slots import HOURS, SLOT_OF_WEEK_HOUR
from hailmap.reading.parse.positions import position

PART_EDGES_H = (0, 6, 10, 16, 20, 24)
"""A day's parts: night, morning, midday, the evening rush and evening."""
PARTS = len(PART_EDGES_H) - 1


@dataclass(frozen=True)
class Compared:
    """One measure. Both tables are days x parts of the day x areas."""

    seen: Floats
    forecast: Floats
    unit: float = 1
    """How much of the measure comes at once: one pick-up, or the hours of one search."""


class Periods:
    """The local hours that some activity covers, grouped into days and their parts.

    Its first and last hour are left out, as they are incomplete, and so are days without a trip.
    """

    def __init__(self, model: ModelParts, activity: Activity) -> None:
        self.model, self.activity = model, activity
        self.pickups = self._events(activity.trips, "start_")
        # A hotspot may have moved to where the model has no area.
        self.areas = Areas(model.areas.tiling, np.union1d(model.areas.keys, self.pickups["key"]))

        clock, time = model.clock, self.pickups["time"].to_numpy()
        self.days = np.unique(clock.day(time))
        moments = np.arange(time.min(), time.max(), HOUR_S)[1:]
        moments = moments[clock.local(moments) // HOUR_S < clock.local(time).max() // HOUR_S]
        self.moments = moments[np.isin(clock.day(moments), self.days)]
        """One in each covered hour."""

    @property
    def is_day_off(self) -> Bools:
        return self.model.clock.is_day_off(self.days)

    def compare_pickups(self) -> Compared:
        """Street fares against the forecast demand, and elsewhere pick-ups against past counts.

        The forecast leaves out stands, and a model without waits has none.
        """
        counts, waits = self.model.counts, self.model.waits
        usual = (counts.pickups / np.maximum(counts.days, 1)[:, None])[SLOT_OF_WEEK_HOUR]
        if not waits:
            return Compared(self._seen(self.pickups), self._forecast(usual))
        fares = self._events(self.activity.searches.filter(queue_s=0), "end_")
        at_stand = pl.col("key").is_in(self.model.areas.keys[self._stand_areas()])
        events = pl.concat([fares.filter(~at_stand), self.pickups.filter(at_stand)])
        an_hour = np.where(self._stand_areas(), usual, 60 * waits.demand)
        return Compared(self._seen(events), self._forecast(an_hour))

    def compare_vacant_hours(self) -> Compared | None:
        """The hours that searching cabs spent in each area, if both sides have their tracks."""
        waits, searches = self.model.waits, self.activity.searches
        if not (waits and waits.tracked and self.activity.tracked):
            return None
        spent = self.activity.vacancy.select("key", "time", amount=pl.col("seconds") / HOUR_S)
        seen = self._seen(spent)
        return Compared(seen, self._forecast(waits.vacant), seen.sum() / searches.height)

    def _stand_areas(self) -> Bools:
        assert self.model.waits
        stands = self.model.waits.stands
        return stands.grounds | np.isin(np.arange(len(self.model.areas)), stands.area)

    def _events(self, stretches: pl.DataFrame, end: str) -> pl.DataFrame:
        """The area's key and the time at one end of some trips or searches."""
        key = self.model.areas.tiling.locate(*position(stretches, end))
        events = pl.DataFrame({"key": key, "time": stretches[f"{end}time"]})
        return events.filter(key >= 0).with_columns(amount=1.0)

    def _period(self, time: Ints) -> tuple[Ints, Ints]:
        """The number of each moment's day, and of its part of the day."""
        day, hour = np.divmod(self.model.clock.local(time) // HOUR_S, HOURS)
        return self.days.searchsorted(day), np.digitize(hour, PART_EDGES_H) - 1

    def _seen(self, events: pl.DataFrame) -> Floats:
        key, time, amount = (column.to_numpy() for column in events)
        clock, area = self.model.clock, self.areas.number(key)
        covered = np.isin(clock.local(time) // HOUR_S, clock.local(self.moments) // HOUR_S)
        kept = covered & (area >= 0)
        table = np.zeros((len(self.days), PARTS, len(self.areas)))
        np.add.at(table, (*self._period(time[kept]), area[kept]), amount[kept])
        return table

    def _forecast(self, an_hour: Floats) -> Floats:
        """Sum a table of week hours x the model's areas over the covered hours."""
        hours = np.zeros((len(self.days), PARTS, len(an_hour)))
        np.add.at(hours, (*self._period(self.moments), self.model.clock.week_hour(self.moments)), 1)
        table = np.zeros((len(self.days), PARTS, len(self.areas)))
        table[..., self.areas.number(self.model.areas.keys)] = hours @ an_hour
        return table
