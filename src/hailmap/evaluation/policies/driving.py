"""How the market's cabs move: as a policy tells them, or as real cabs did on earlier days."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints, Positions
from hailmap.errors import InputError
from hailmap.evaluation.policies.pace import Pace
from hailmap.evaluation.policies.tracks import Tracks
from hailmap.fleet.queries import Destinations, Queries
from hailmap.fleet.state import FleetState
from hailmap.geo.clock import DAY_S, HOUR_S, Clock
from hailmap.geo.distance import on_earth
from hailmap.geo.plane import Plane
from hailmap.planning.policy import Policy

LONGEST_MIN = 60
"""A search is given up after this long."""
LIKE_SEARCHES = 16
"""A cab of habit copies one of this many earlier searches that began most like its own."""
HOUR_M, DAY_TYPE_M = 400, 800
"""In choosing them, an hour's difference and the other type of day count as so many metres."""


class Moves(NamedTuple):
    """What some cabs do next."""

    path: Positions
    """Cabs x minutes: where each is after 1, 2, ... minutes."""
    minutes: Ints
    """How many of those each drives before it decides again."""
    promise: Floats
    """Cabs x (expected, low, high) minutes to a fare, or NaN."""


class Driving(Protocol):
    def move(self, driver: np.ndarray, at: Positions, time_s: Ints, fleet: FleetState) -> Moves:
        """Decide for the cabs that are due within one minute."""


def checked_advice(policy: Policy, cabs: Queries, fleet: FleetState) -> Destinations:
    """Ask a policy, and name the fault if its answer is unusable. A cab sent to NaN stays."""
    sent, count = policy.advise(cabs, fleet), len(cabs.time)
    try:
        columns = {
            name: np.broadcast_to(np.asarray(values, float), count)
            for name, values in sent._asdict().items()
            if name != "routes"
        }
        sent = Destinations(**columns, routes=sent.routes)
        stays = np.isnan(sent.lat) | np.isnan(sent.lon)
        usable = (stays | on_earth(sent.lat, sent.lon)) & (sent.ask_again_min >= 0)
        if usable.all() and (sent.routes is None or len(sent.routes) == count):
            lat, lon = np.where(stays, [cabs.lat, cabs.lon], [sent.lat, sent.lon])
            return sent._replace(lat=lat, lon=lon)
    except (AttributeError, TypeError, ValueError):
        pass
    raise InputError(
        f"{type(policy).__name__}.advise gave no usable answer for {count} cabs. Return "
        "hailmap.Destinations(lat, lon), with a position on the globe for each cab, and an "
        "ask_again_min from 0 up."
    )


class Following:
    """Cabs ask a policy, drive its route at the local pace, and wait at the end."""

    def __init__(self, policy: Policy, plane: Plane, pace: Pace) -> None:
        self.policy, self.plane, self.pace = policy, plane, pace

    def move(self, driver: np.ndarray, at: Positions, time_s: Ints, fleet: FleetState) -> Moves:
        cabs = Queries(*self.plane.degrees(at), time_s, driver)
        sent = checked_advice(self.policy, cabs, fleet)
        fleet.record(cabs, sent)
        minutes = np.clip(np.rint(sent.ask_again_min), 1, LONGEST_MIN).astype(int)
        driven_m = self.pace.at(at, time_s)[:, None] * np.arange(1, minutes.max() + 1)
        promise = np.column_stack([sent.wait_min, sent.wait_low_min, sent.wait_high_min])
        return Moves(self._driven(at, sent, driven_m), minutes, promise)

    def _driven(self, at: Positions, sent: Destinations, driven_m: Floats) -> Positions:
        """Where each cab is after so many metres of its route. Both are cabs x minutes."""
        routes = [np.zeros((0, 2))] * len(at) if sent.routes is None else sent.routes
        corners = np.concatenate([np.reshape(route, (-1, 2)) for route in routes])
        # All routes are laid end to end, each between its cab and its destination.
        last = np.cumsum([len(route) + 2 for route in routes]) - 1
        first = np.concatenate([[0], last[:-1] + 1])
        between = np.ones(last[-1] + 1, bool)
        between[first] = between[last] = False
        line = np.empty(len(between), complex)
        line[first] = at
        line[between] = self.plane.metres(*corners.T)
        line[last] = self.plane.metres(sent.lat, sent.lon)
        line_m = np.concatenate([[0], np.abs(np.diff(line)).cumsum()])
        return np.interp(
            np.minimum(line_m[first, None] + driven_m, line_m[last, None]), line_m, line
        )


class Habit:
    """Cabs copy a real search of an earlier day from the same place and hour, and then another."""

    def __init__(self, earlier: Tracks, clock: Clock, pace: Pace, seed: int) -> None:
        self.earlier, self.clock, self.pace = earlier, clock, pace
        self.steps = earlier.steps
        self.like = KDTree(self._context(earlier.start, earlier.start_s))
        self.rng = np.random.default_rng(seed)

    def move(self, driver: np.ndarray, at: Positions, time_s: Ints, fleet: FleetState) -> Moves:
        count = min(LIKE_SEARCHES, len(self.earlier))
        _, like = self.like.query(self._context(at, time_s), range(1, count + 1))
        copied = like[np.arange(len(at)), self.rng.integers(count, size=len(at))]
        minutes = np.minimum(self.steps[copied], LONGEST_MIN)
        minute = np.arange(1, minutes.max() + 1)
        path = self.earlier.path.take(self.earlier.first[copied, None] + minute, mode="clip")
        # The cab joins the copied track at half the local pace.
        gap = (at - self.earlier.start[copied])[:, None]
        closed_m = self.pace.at(at, time_s)[:, None] / 2 * minute
        path = path + gap * np.maximum(1 - closed_m / (np.abs(gap) + 1e-9), 0)
        return Moves(path, minutes, np.full((len(at), 3), np.nan))

    def _context(self, at: Positions, time_s: Ints) -> Floats:
        """Place, time of day and type of day as coordinates in metres."""
        day, second = np.divmod(self.clock.local(time_s), DAY_S)
        dial = np.exp(2j * np.pi * second / DAY_S) * HOUR_M * DAY_S / HOUR_S / (2 * np.pi)
        day_type = DAY_TYPE_M * self.clock.is_day_off(day)
        return np.column_stack([at.real, at.imag, dial.real, dial.imag, day_type])
