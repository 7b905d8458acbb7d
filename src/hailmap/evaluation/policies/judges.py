"""Two judges of advice, which use the later days alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Floats
from hailmap.evaluation.holdout import Holdout
from hailmap.features.exposure import exposure
from hailmap.geo.areas import Areas
from hailmap.geo.distance import distance_m, east_of
from hailmap.reading.parse.positions import position

JUDGE_PRIOR_MIN = 10
JUDGE_M_A_MIN = 300
"""18 km/h."""
CAP_MIN = 120
STEPS = 20
MIN_PEERS = 8
SETTLED_MIN = 3
"""By this time into a search, a cab has shown where it is heading."""


@dataclass(frozen=True)
class Judges:
    """Each takes the advised position for every later search."""

    holdout: Holdout

    @cached_property
    def real_min(self) -> Floats:
        searches = self.holdout.searches
        return (searches["end_time"] - searches["start_time"]).to_numpy() / 60

    @cached_property
    def _rates(self) -> tuple[Areas, Floats]:
        later = self.holdout.later
        ends = later.tiling.locate(*position(later.searches, "end_"))
        areas = Areas(later.tiling, np.unique(np.concatenate([later.vacancy["key"], ends])))
        # One more column, which number -1 finds: nothing was seen there, so it has the prior.
        rows = exposure(later, areas, queues=False)
        return areas, rows.shrunk_rates(len(areas) + 1, JUDGE_PRIOR_MIN, by_area=True)

    def expected_min(self, lat: Floats, lon: Floats) -> Floats:
        """Held-out rates: the minutes to a fare, driving straight there and circling."""
        (areas, rates), cab = self._rates, self.holdout.queries
        slot = self.holdout.later.clock.slot(cab.time)
        drive_min = distance_m(cab.lat, cab.lon, lat, lon) / JUDGE_M_A_MIN
        drive_min, east = np.minimum(drive_min, CAP_MIN), east_of(lon, cab.lon)
        stages = [((n + 0.5) / STEPS, drive_min / STEPS) for n in range(STEPS)]
        vacant, expected = np.ones(len(lat)), np.zeros(len(lat))
        for share, minutes in [*stages, (1.0, CAP_MIN - drive_min)]:
            rate = rates[slot, areas.at(cab.lat + share * (lat - cab.lat), cab.lon + share * east)]
            found = -np.expm1(-rate * minutes)
            expected += vacant * found / rate
            vacant *= 1 - found
        return expected

    def followers(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Of cabs still vacant from one area and slot, the quarter nearest the advice.

        Gives their remaining minutes and the mean of all their peers, both 0 for other searches.
        """
        later, cab = self.holdout.later, self.holdout.queries
        minute = col("path_lat", "path_lon").list.get(SETTLED_MIN - 1, null_on_oob=True)
        settled = self.holdout.searches.select(minute)
        peers, left = ("key", "slot", "vacant"), col("left")
        table = pl.DataFrame(
            {
                "key": later.tiling.locate(cab.lat, cab.lon),
                "slot": later.clock.slot(cab.time),
                "left": self.real_min - SETTLED_MIN,
                "away": distance_m(*position(settled, "path_"), lat, lon),
            }
        ).with_columns(vacant=left > 0)
        count = pl.len().over(peers)
        follows = (
            col("vacant") & (count >= MIN_PEERS) & (col("away").rank().over(peers) <= count / 4)
        )
        own, usual = table.select(left * follows, usual=left.mean().over(peers) * follows)
        return own.to_numpy(), usual.to_numpy()
