"""The market: cabs that follow a policy compete with the real cabs for the real passengers."""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hailmap.arrays import Bools, Floats, Ints
from hailmap.evaluation.policies.driving import LONGEST_MIN, Driving
from hailmap.evaluation.policies.tracks import MINUTE_S, Tracks, along
from hailmap.evaluation.policies.weights import LEAD_S, Weights, distances
from hailmap.fleet.state import FleetState
from hailmap.geo.plane import Plane
from hailmap.status import Status

NO_FARE = -1
OUTCOME = pl.Schema(
    {
        "search": pl.Int64,
        "passenger": pl.Int64,
        "search_min": pl.Float64,
        "empty_km": pl.Float64,
        "promised_min": pl.Float64,
        "promised_low_min": pl.Float64,
        "promised_high_min": pl.Float64,
    }
)
"""A row for each replayed search. The promise is the first that the cab was given."""


@dataclass(frozen=True)
class Market:
    """The held-out days, with some of their searches taken out to be searched again."""

    tracks: Tracks
    plane: Plane
    weights: Weights
    replaced: Bools
    rival_weight: Floats
    """For each passenger: the weight of the real cabs that stay, and of nobody coming."""
    lots: Floats
    """For each passenger, from 0 to 1. Every policy meets the same, which pairs their results."""

    @classmethod
    def of(
        cls, tracks: Tracks, plane: Plane, weights: Weights, replaced: Bools, seed: int
    ) -> "Market":
        rival_weight = np.full(len(tracks), weights.nobody)
        for passengers, searches, metres in distances(tracks):
            weight = weights.of(metres)
            weight[passengers[:, None] == searches] *= weights.real_cab
            rival_weight[passengers] += weight @ ~replaced[searches]
        lots = np.random.default_rng(seed).random(len(tracks))
        return cls(tracks, plane, weights, replaced, rival_weight, lots)

    def run(
        self,
        driving: Driving,
        feed: bool = True,
        whole_shifts: bool = False,
        fleet: FleetState | None = None,
    ) -> pl.DataFrame:
        """Replay the days minute by minute, and give the `OUTCOME` of each search.

        Args:
            driving: How the replaced cabs move.
            feed: Whether the fleet state gets every cab's fixes, or only the queries.
            whole_shifts: Whether a cab goes on from where its passenger leaves it until its real
                shift ends, rather than starting each search from the real drop-off.
            fleet: The state that gets the fixes and the advice. Default: a new one.
        """
        return _Run(self, driving, fleet or FleetState(), feed, whole_shifts).outcome()

    def shifts(self) -> tuple[Ints, Ints]:
        """The first and the last search of each unbroken chain of replaced searches and trips."""
        tracks, rows = self.tracks, np.flatnonzero(self.replaced)
        rows = rows[np.argsort(tracks.driver[rows], kind="stable")]
        before, after = rows[:-1], rows[1:]
        goes_on = tracks.driver[before] == tracks.driver[after]
        goes_on &= tracks.end_s[before] + tracks.trip_s[before] == tracks.start_s[after]
        return rows[np.append(True, ~goes_on)], rows[np.append(~goes_on, True)]


class _Run:
    """One replay. Its arrays have a row for each replaced search, or for each shift."""

    def __init__(
        self, market: Market, driving: Driving, fleet: FleetState, feed: bool, whole_shifts: bool
    ) -> None:
        self.market, self.tracks, self.driving, self.feed = market, market.tracks, driving, feed
        self.fleet = fleet
        self.search: Ints = np.flatnonzero(market.replaced)
        self.last_start_s = np.zeros(len(self.search), int)
        """After a fare, a cab searches on if it is free by this time."""
        if whole_shifts:
            self.search, last = market.shifts()
            self.last_start_s = self.tracks.end_s[last]
        # A driver's replayed searches may overlap, so each is a cab of its own.
        self.name = np.array([f"{self.tracks.driver[n]}/{n}" for n in self.search], object)
        self.start_s = self.tracks.start_s[self.search]
        self.trail = np.zeros((len(self.search), LONGEST_MIN + 2), np.complex64)
        """Where each cab is after each minute of its search."""
        self.trail[:, 0] = self.tracks.start[self.search]
        self.decided_min = np.zeros(len(self.search), int)
        """How far its trail is filled in."""
        self.promise = np.zeros((len(self.search), 3))
        self.upcoming = sorted(zip(self.start_s.tolist(), range(len(self.search)), strict=True))
        self.just_hired: list[tuple[int, int, int]] = []
        """Since the last report: each cab with a fare, its passenger, and its search's start."""
        self.ended: list[tuple[Any, ...]] = []

    def outcome(self) -> pl.DataFrame:
        real = self.tracks.minutes()
        real_s, real_searches, _ = next(real)
        now_s, vacant = real_s, np.zeros(0, int)
        while len(vacant) or self.upcoming:
            vacant = np.concatenate([vacant, self._starting(now_s)])
            if self.feed:
                self._report(now_s, vacant, real_searches[: None if real_s == now_s else 0])
            if len(vacant):
                self._decide(now_s, vacant)
                vacant = self._draw_lots(now_s, vacant)
                vacant = self._give_up(now_s, vacant)
            now_s += MINUTE_S
            if real_s < now_s:
                real_s, real_searches, _ = next(real, (2**62, real_searches, None))
            if not len(vacant) and self.upcoming:
                now_s = min(real_s, self.upcoming[0][0] // MINUTE_S * MINUTE_S)
        return (
            pl.DataFrame(self.ended, OUTCOME, orient="row")
            .fill_nan(None)
            .sort("search", maintain_order=True)
        )

    def _starting(self, now_s: int) -> Ints:
        cabs = []
        while self.upcoming and self.upcoming[0][0] < now_s + MINUTE_S:
            cabs.append(heapq.heappop(self.upcoming)[1])
        return np.array(cabs, int)

    def _at(self, cabs: Ints, time_s: Any) -> Any:
        minutes = (time_s - self.start_s[cabs]) / MINUTE_S
        return along(self.trail.ravel(), cabs * self.trail.shape[1], minutes)

    def _report(self, now_s: int, vacant: Ints, real: Ints) -> None:
        """Feed the fleet state the last minute's drop-offs and pick-ups, and the vacant cabs."""
        tracks, replaced, start_s = self.tracks, self.market.replaced, self.start_s
        vacant = vacant[start_s[vacant] <= now_s]
        real = real[
            ~replaced[real] & (tracks.start_s[real] <= now_s) & (now_s < tracks.end_s[real])
        ]
        hired = tracks.pickups_in(now_s - MINUTE_S)
        hired = hired[~replaced[hired]]
        winners, won, winner_start_s = np.array(self.just_hired, int).reshape(-1, 3).T
        self.just_hired.clear()
        # A cab's first fix is that of its drop-off, even if it has a new fare already.
        since_s = now_s - MINUTE_S
        real = np.concatenate([real, hired[tracks.start_s[hired] > since_s]])
        real_s = np.where(tracks.start_s[real] > since_s, tracks.start_s[real], now_s)
        vacant_s = np.where(start_s[vacant] > since_s, start_s[vacant], now_s)
        quick = winner_start_s > since_s
        fixes = [
            (tracks.driver[real], tracks.at(real, real_s), real_s),
            (self.name[vacant], self._at(vacant, vacant_s), vacant_s),
            (self.name[winners[quick]], tracks.end[won[quick]], winner_start_s[quick]),
            (tracks.driver[hired], tracks.end[hired], tracks.end_s[hired]),
            (self.name[winners], tracks.end[won], tracks.end_s[won]),
        ]
        names, at, time_s = map(np.concatenate, zip(*fixes, strict=True))
        status = np.full(len(names), Status.VACANT)
        status[len(names) - len(hired) - len(won) :] = Status.OCCUPIED
        self.fleet.observe(names.tolist(), *self.market.plane.degrees(at), time_s, status)

    def _decide(self, now_s: int, vacant: Ints) -> None:
        """Extend the trails of the cabs that reach the end of theirs in this minute."""
        due_s = self.start_s[vacant] + MINUTE_S * self.decided_min[vacant]
        is_due = (due_s < now_s + MINUTE_S) & (self.decided_min[vacant] < LONGEST_MIN)
        if not is_due.any():
            return
        order = np.argsort(due_s[is_due], kind="stable")
        cabs, due_s = vacant[is_due][order], due_s[is_due][order]
        minute = self.decided_min[cabs]
        moves = self.driving.move(self.name[cabs], self.trail[cabs, minute], due_s, self.fleet)
        ahead = minute[:, None] + np.arange(1, moves.path.shape[1] + 1)
        self.trail[cabs[:, None], np.minimum(ahead, LONGEST_MIN + 1)] = moves.path
        self.promise[cabs[minute == 0]] = moves.promise[minute == 0]
        self.decided_min[cabs] += moves.minutes

    def _draw_lots(self, now_s: int, vacant: Ints) -> Ints:
        """Give each of this minute's passengers to one cab at most. Returns those still vacant."""
        market, passengers = self.market, self.tracks.pickups_in(now_s)
        time_s = self.tracks.end_s[passengers, None]
        searched_s = time_s - self.start_s[vacant]
        metres = np.abs(self._at(vacant, time_s - LEAD_S) - self.tracks.end[passengers, None])
        weight = market.weights.of(metres)
        weight *= (searched_s > 0) & (searched_s <= LONGEST_MIN * MINUTE_S)
        still = np.ones(len(vacant), bool)
        for row, passenger in enumerate(passengers.tolist()):
            tickets = (weight[row] * still).cumsum()
            drawn = market.lots[passenger] * (tickets[-1] + market.rival_weight[passenger])
            if drawn < tickets[-1]:
                winner = tickets.searchsorted(drawn, "right")
                still[winner], cab = False, vacant[winner]
                self.just_hired.append((cab, passenger, self.start_s[cab]))
                self._end(cab, passenger, metres[row, winner])
        return vacant[still]

    def _give_up(self, now_s: int, vacant: Ints) -> Ints:
        """End the searches that reach `LONGEST_MIN` in this minute. Returns the others."""
        over = self.start_s[vacant] + LONGEST_MIN * MINUTE_S < now_s + MINUTE_S
        for cab in vacant[over].tolist():
            self._end(cab, NO_FARE, 0)
        return vacant[~over]

    def _end(self, cab: int, passenger: int, fetch_m: float) -> None:
        """Note a search's outcome, and start the cab's next if its shift goes on."""
        tracks, start_s = self.tracks, self.start_s[cab]
        if passenger == NO_FARE:
            search_min = driven_min = float(LONGEST_MIN)
            free_s, free_at = start_s + LONGEST_MIN * MINUTE_S, self.trail[cab, LONGEST_MIN]
        else:
            search_min = (tracks.end_s[passenger] - start_s) / MINUTE_S
            driven_min = max(search_min - LEAD_S / MINUTE_S, 0)
            free_s = tracks.end_s[passenger] + tracks.trip_s[passenger]
            free_at = tracks.trip_end[passenger]
        whole = int(driven_min)
        legs_m = np.abs(self.trail[cab, 1 : whole + 2] - self.trail[cab, : whole + 1])
        empty_m = legs_m[:-1].sum() + (driven_min - whole) * legs_m[-1] + fetch_m
        self.ended.append(
            (self.search[cab], passenger, search_min, empty_m / 1000, *self.promise[cab])
        )
        if free_s < self.last_start_s[cab]:
            self.start_s[cab], self.trail[cab, 0], self.decided_min[cab] = free_s, free_at, 0
            heapq.heappush(self.upcoming, (int(free_s), int(cab)))
