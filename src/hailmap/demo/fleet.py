"""Cabs that compete for the passengers, as a discrete-event simulation."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator
from random import Random

import numpy as np

from hailmap.arrays import Bools, Floats
from hailmap.demo.city import HOTSPOTS, HOUR_S
from hailmap.demo.demand import RADIO, Passenger, at_peak, bustle, passengers
from hailmap.demo.streets import Streets

VACANT, OCCUPIED, SILENT = range(3)
SHIFT_STARTS_H = (6, 15, 7, 18, 10, 5, 14, 21, 8, 12)
SHIFT_H, DAY_OFF_SHARE = (8, 10), 0.12
DEPOT_S, BREAK_S, KERB_S = (300, 1200), (1200, 2700), 15
RUSH_HOURS, RUSH_SLOWDOWN = (7, 8, 16, 17, 18), 1.4
RADIO_REACH_S, MAX_QUEUE_S = 240, 2700
HERD_SHARE, HOME_SHARE, HOME_RADIUS_M = 0.5, 0.25, 900
MAX_LAPS = 5


class World:
    """What the cabs share. Tables are lists, which Python indexes far faster than arrays."""

    def __init__(
        self, city: Streets, days: int, rng: np.random.Generator, rain: Bools | None
    ) -> None:
        self.city, self.days = city, days
        self.queues = passengers(city, days, rng, rain)
        self.drive_s, self.towards = city.drive_s.tolist(), city.towards.tolist()
        self.kerbs, self.bustle = city.kerbs.tolist(), bustle(city).cumsum().tolist()
        self.doors = [doors.tolist() for doors in city.doors]
        week = np.arange(7 * 24)
        self.fame = np.array([spot.fame * at_peak(spot, week) for spot in HOTSPOTS]).T.tolist()
        self.slowdown = np.where(np.isin(week % 24, RUSH_HOURS) & (week < 120), RUSH_SLOWDOWN, 1)

    def waiting(self, name: int, now_s: float) -> deque[Passenger]:
        """A queue, less those at its head who have given up."""
        queue = self.queues[name]
        while queue and queue[0].leaves_s < now_s:
            queue.popleft()
        return queue


class Cab:
    """One driver. Its generators yield the time before each look at the shared queues."""

    def __init__(self, number: int, world: World, seed: int) -> None:
        self.world, self.random = world, Random(seed)
        self.start_h = SHIFT_STARTS_H[number % len(SHIFT_STARTS_H)]
        kerbs, points = world.city.kerbs, world.city.points
        home = points[self.random.choice(world.kerbs)]
        self.home = kerbs[abs(points[kerbs] - home) < HOME_RADIUS_M].tolist()
        self.now_s, self.node = 0.0, world.city.depot
        self.log: list[float] = [0.0, self.node, SILENT]
        """Triples of time, node and the state on the way there."""

    def work(self) -> Iterator[float]:
        uniform = self.random.uniform
        for day in range(self.world.days):
            if day and self.random.random() < DAY_OFF_SHARE:
                continue
            start_s = (24 * day + self.start_h + uniform(-0.7, 0.7)) * HOUR_S
            shift_s = uniform(*SHIFT_H) * HOUR_S
            self.stand(start_s - self.now_s, SILENT)
            self.stand(uniform(*DEPOT_S), VACANT)
            yield from self.hunt(start_s + uniform(0.35, 0.65) * shift_s)
            self.stand(uniform(*BREAK_S), SILENT)
            yield from self.hunt(start_s + shift_s)
            self.drive(self.world.city.depot, VACANT)
            self.stand(uniform(*DEPOT_S), VACANT)

    def hunt(self, until_s: float) -> Iterator[float]:
        while self.now_s < until_s:
            for goal in self.plan():
                passenger = yield from self.cruise(goal)
                if passenger:
                    yield from self.carry(passenger)
                    break

    def plan(self) -> list[int]:
        """Where to look next: laps of a well-known place, the home district, or downtown."""
        world, random = self.world, self.random
        fame, habit = world.fame[self.hour_of_week()], random.random()
        if habit < HERD_SHARE and any(fame):
            return random.choices(world.doors, fame)[0] * random.randint(1, MAX_LAPS)
        if habit > 1 - HOME_SHARE:
            return random.choices(self.home, k=2)
        return random.choices(world.kerbs, cum_weights=world.bustle)

    def cruise(self, goal: int) -> Generator[float, None, Passenger | None]:
        """Drive towards `goal`, and stop for the first passenger met or radio call heard."""
        world = self.world
        for _ in self.legs(goal, VACANT):
            yield self.now_s
            kerb = world.waiting(self.node, self.now_s)
            if kerb and kerb[0].arrives_s <= self.now_s:
                return kerb.popleft()
            calls = world.waiting(RADIO, self.now_s)
            ringing = calls and calls[0].arrives_s <= self.now_s
            if ringing and world.drive_s[self.node][calls[0].origin] < RADIO_REACH_S:
                return calls.popleft()
        return None

    def carry(self, passenger: Passenger) -> Iterator[float]:
        self.drive(passenger.origin, VACANT)
        self.stand(max(passenger.arrives_s - self.now_s, 0) + KERB_S, VACANT)
        self.stand(KERB_S, OCCUPIED)
        self.drive(passenger.destination, OCCUPIED)
        self.stand(KERB_S, VACANT)
        if self.node == self.world.city.airport:
            # Claiming the next passenger still to land is the same as joining the rank's tail.
            yield self.now_s
            rank = self.world.waiting(self.node, self.now_s)
            if rank and rank[0].arrives_s < self.now_s + MAX_QUEUE_S:
                yield from self.carry(rank.popleft())

    def legs(self, goal: int, state: int) -> Iterator[None]:
        """Move to `goal` by the quickest way, pausing at each node."""
        towards, drive_s = self.world.towards[goal], self.world.drive_s[goal]
        pace = self.world.slowdown[self.hour_of_week()].item() * self.random.uniform(0.9, 1.3)
        while (node := self.node) != goal:
            self.node = towards[node]
            self.now_s += pace * (drive_s[node] - drive_s[self.node])
            self.log += self.now_s, self.node, state
            yield

    def drive(self, goal: int, state: int) -> None:
        for _ in self.legs(goal, state):
            pass

    def stand(self, duration_s: float, state: int) -> None:
        self.now_s += duration_s
        self.log += self.now_s, self.node, state

    def hour_of_week(self) -> int:
        return int(self.now_s // HOUR_S) % (7 * 24)


def simulate(
    city: Streets, cabs: int, days: int, rng: np.random.Generator, rain: Bools | None = None
) -> list[Floats]:
    """Each cab's log, as rows of seconds from the start, node, and state on the way there."""
    world = World(city, days, rng, rain)
    fleet = [Cab(number, world, int(rng.integers(2**32))) for number in range(cabs)]
    # Merging by time resumes whichever cab is furthest behind, so the first to pass gets the fare.
    for _ in heapq.merge(*(cab.work() for cab in fleet)):
        pass
    return [np.array(cab.log).reshape(-1, 3) for cab in fleet]
