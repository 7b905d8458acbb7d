"""Real searches as minute-by-minute tracks on a flat map, which all three judges work from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from polars import col
from scipy.spatial import KDTree

from hailmap.arrays import Bools, Floats, Ints, Positions
from hailmap.features.activity import Activity
from hailmap.features.fares import TRIP_S, takings
from hailmap.geo.plane import Plane, as_xy
from hailmap.reading.parse.positions import position
from hailmap.settings import Tariff

MINUTE_S = 60
QUEUE_WAIT_MIN, QUEUE_REACH_M = 20, 1000
"""A cab queued if it fell silent, or was this near to its pick-up this long before it."""
QUEUE_SITE_M, QUEUE_SHARE, QUEUE_FARES_A_DAY = 300, 0.4, 10
"""A queue is a spot of this radius where this share of fares, and this many, were queued for."""


@dataclass(frozen=True)
class Tracks:
    """A row for each search, in the order of their pick-ups. So row n is passenger n too."""

    driver: np.ndarray
    start_s: Ints
    end_s: Ints
    first: Ints
    """Where each search begins in `path`."""
    path: Positions
    """For each search its start, its position after each whole minute, and its end."""
    start: Positions
    end: Positions
    trip_s: Ints
    trip_end: Positions
    takings: Floats
    """The last three are of the trip that the search found."""

    @classmethod
    def of(
        cls, activity: Activity, plane: Plane, queues: Positions, tariff: Tariff | None = None
    ) -> "Tracks":
        """The searches that had no silence and did not end at one of the `queues`."""
        trips = activity.trips.select(
            "driver",
            end_time="start_time",
            trip_s=TRIP_S,
            # Where the drop-off is unknown, the cab is back where it picked up.
            trip_lat=pl.coalesce("end_lat", "start_lat"),
            trip_lon=pl.coalesce("end_lon", "start_lon"),
            takings=takings(activity.trips, tariff)[0],
        ).unique(["driver", "end_time"], keep="first")
        searches = activity.searches.filter(queue_s=0).join(trips, ["driver", "end_time"])
        searches = searches.filter(~near(queues, plane.metres(*position(searches, "end_"))))
        searches = searches.sort("end_time", col("driver").cast(pl.String))
        paths = searches.select(
            pl.concat_list(f"start_{axis}", f"path_{axis}").alias(axis) for axis in ("lat", "lon")
        )
        length = paths["lat"].list.len().to_numpy().astype(int)
        return cls(
            driver=searches["driver"].cast(pl.String).to_numpy(),
            start_s=searches["start_time"].to_numpy(),
            end_s=searches["end_time"].to_numpy(),
            first=np.cumsum(length) - length,
            path=plane.metres(*position(paths.explode("lat", "lon"))),
            start=plane.metres(*position(searches, "start_")),
            end=plane.metres(*position(searches, "end_")),
            trip_s=searches["trip_s"].to_numpy(),
            trip_end=plane.metres(*position(searches, "trip_")),
            takings=searches["takings"].to_numpy(),
        )

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def search_min(self) -> Floats:
        return (self.end_s - self.start_s) / MINUTE_S

    @property
    def steps(self) -> Ints:
        """How many positions follow each search's start."""
        return np.diff(self.first, append=len(self.path)) - 1

    def at(self, search: Ints, time_s: Any) -> Positions:
        """Where the cabs of some searches were at some times. The two broadcast."""
        minutes = (time_s - self.start_s[search]) / MINUTE_S
        return along(self.path, self.first[search], minutes)

    def minutes(self) -> Iterator[tuple[int, Ints, Ints]]:
        """For each minute with a search: its start, the searches under way, and the pick-ups."""
        by_start = np.argsort(self.start_s, kind="stable")
        starts, begun, under_way, now_s = self.start_s[by_start], 0, by_start[:0], 0
        while begun < len(self) or len(under_way):
            if not len(under_way):
                now_s = int(starts[begun]) // MINUTE_S * MINUTE_S
            until = starts.searchsorted(now_s + MINUTE_S)
            under_way, begun = np.concatenate([under_way, by_start[begun:until]]), int(until)
            yield now_s, under_way, self.pickups_in(now_s)
            now_s += MINUTE_S
            under_way = under_way[self.end_s[under_way] >= now_s]

    def pickups_in(self, minute_s: int) -> Ints:
        """The passengers of the minute that starts then."""
        return np.arange(*self.end_s.searchsorted([minute_s, minute_s + MINUTE_S]))


def along(path: Positions, first: Ints, minutes: Floats) -> Positions:
    """Interpolate tracks that start at `first` in `path`. Before its start, a cab is there."""
    minutes = np.maximum(minutes, 0)
    whole = minutes.astype(int)
    before = path.take(first + whole, mode="clip")
    after = path.take(first + whole + 1, mode="clip")
    return before + (minutes - whole) * (after - before)


def queue_sites(activity: Activity, plane: Plane) -> Positions:
    """Where cabs are served in order rather than by chance, as at an airport."""
    searches = activity.searches
    end = plane.metres(*position(searches, "end_"))
    earlier = searches.select(
        col("path_lat", "path_lon").list.get(-QUEUE_WAIT_MIN - 1, null_on_oob=True)
    )
    waited = np.abs(plane.metres(*position(earlier, "path_")) - end) < QUEUE_REACH_M
    queued = end[waited | (searches["queue_s"] > 0).to_numpy()]
    fares, queued_fares = (
        KDTree(as_xy(ends)).query_ball_point(as_xy(queued), QUEUE_SITE_M, return_length=True)
        for ends in (end, queued)
    )
    days = len(activity.full_days)
    return queued[queued_fares >= np.maximum(QUEUE_SHARE * fares, QUEUE_FARES_A_DAY * days)]


def near(queues: Positions, places: Positions) -> Bools:
    """Which places are within reach of a queue."""
    metres, _ = KDTree(as_xy(queues)).query(as_xy(places), distance_upper_bound=QUEUE_REACH_M)
    return np.isfinite(metres)
