"""The fields that are known only online, as linear terms beside a network's logit.

    logit = w[0] x the network's logit + sum over fields f of  w[f] x field f

A count enters as its lift, log((seen + prior) / (expected + prior)). The weights are those of a
softmax over the validation days' choices. They are fitted with a network and counts that have not
seen those days, so they show how far each can be trusted on days to come.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from hailmap.arrays import Floats, Ints, Positions
from hailmap.features.situation import RECENT_S, RecentPickups, Situation
from hailmap.features.task import Task
from hailmap.geo.clock import DAY_S, HOUR_S
from hailmap.geo.plane import Plane, as_xy
from hailmap.geo.slots import SLOT_WEIGHTS, hour_of, is_day_off, slot_of, slot_sums
from hailmap.models.choices import Choices, softmax_weights
from hailmap.models.scorer import Rows

SPANS_S = (RECENT_S // 4, RECENT_S)
PRIOR, RECENT_PRIOR = 3, 1
"""In pick-ups."""
SECTORS, NEAR_M = 8, 600
"""A cab approaches a place from one of these directions, and from nearer or further than this."""
MIN_CHOICES = 200
"""With fewer searches on the validation days, the fields are not used."""

Logits = Callable[[Rows], Floats]


@dataclass(frozen=True, eq=False)
class OnlineFields:
    """The counts behind the fields, and the fields' weights."""

    lat: Floats
    lon: Floats
    """Of the places."""
    within_m: float
    """A recent pick-up counts for the nearest place within this distance."""
    by_slot: Floats
    """Slots x places: the pick-ups."""
    by_weekday: Floats
    by_approach: Floats
    """Lifts, with a column for each place."""
    weights: dict[str, float]

    @classmethod
    def fit(cls, task: Task, of_earlier_days: Logits, within_m: float) -> Self | None:
        """Learn from a task, given a network that knows only the earlier days of its split."""
        earlier, later = task.split()
        choices = Choices.of(later, known=earlier, recent=task)
        if len(choices.chosen) < MIN_CHOICES:
            return None
        rows = choices.rows
        fields = cls._counted(earlier, within_m).fields(rows, of_earlier_days(rows))
        weights = softmax_weights(fields, choices, start={"network": 1})
        del earlier, later, choices, rows, fields  # They would add to the peak of memory.
        return replace(cls._counted(task, within_m), weights=weights)

    def logits(self, rows: Rows, of_network: Floats) -> Floats:
        """The network's logits, corrected. Rows without a `situation` keep them."""
        if rows.situation is None:
            return of_network
        fields = self.fields(rows, of_network)
        return reduce(np.add, (self.weights.get(name, 0) * field for name, field in fields.items()))

    def fields(self, rows: Rows, of_network: Floats) -> dict[str, Floats]:
        """Each field's values. Those that need a feed or a last trip are left out without one."""
        now = rows.situation
        assert now is not None
        at, cab = self._at[rows.place], self._plane.metres(now.lat, now.lon).astype(np.complex64)
        way = at - cab
        metres = np.abs(way)
        fields = {
            "network": of_network,
            **self._of_time(rows, now),
            "distance": np.log(metres + 50),
            "at hand": np.exp(metres * (-1 / 60)),
            "near": np.exp(metres * (-1 / 300)),
            "approach": self.by_approach[_approach(way, metres), rows.place],
        }
        if not np.isnan(now.hired_lat).all():
            hired = self._plane.metres(now.hired_lat, now.hired_lon).astype(np.complex64)
            fields |= _of_last_trip(at, cab, hired, way, metres)
        if now.recent is not None:
            fields |= self._of_recent(rows, now.time, now.recent)
        return fields

    def _of_time(self, rows: Rows, now: Situation) -> dict[str, Floats]:
        """The place's pick-ups: in all, in the slot, in the nearer hour, and on the weekday."""
        total, adjacent, similar = self._log_counts
        past_half = (now.local_s % HOUR_S / HOUR_S - 0.5).astype(np.float32)
        beside = slot_of(hour_of(rows.slot + np.where(past_half > 0, 1, -1)), is_day_off(rows.slot))
        in_slot = adjacent[rows.slot, rows.place]
        return {
            "pick-ups": total[rows.place],
            "slot": in_slot,
            "similar slots": similar[rows.slot, rows.place],
            "minute": np.abs(past_half) * (adjacent[beside, rows.place] - in_slot),
            "weekday": self.by_weekday[now.local_s // DAY_S % 7, rows.place],
        }

    def _of_recent(self, rows: Rows, time: Ints, recent: RecentPickups) -> dict[str, Floats]:
        """The lift of each place's recent pick-ups over its usual share of all recent ones."""
        index, share = recent.by_place(self, self._locate), self._share[rows.slot, rows.place]
        counts = zip(
            index.at(rows.place, time, SPANS_S), index.anywhere(time, SPANS_S), strict=True
        )
        return {
            f"last {span_s // 60} minutes": _lift(here, share * anywhere, RECENT_PRIOR)
            for span_s, (here, anywhere) in zip(SPANS_S, counts, strict=True)
        }

    @classmethod
    def _counted(cls, task: Task, within_m: float) -> Self:
        """The counts of a task, as yet without weights."""
        pickups, places = task.pickups, task.places
        plane = _plane_of(places.lat, places.lon)
        searched = pickups.view(np.isfinite(pickups.from_lat))
        cab = plane.metres(searched.from_lat, searched.from_lon)
        way = plane.metres(places.lat, places.lon)[searched.place] - cab
        approach = _approach(way, np.abs(way))
        return cls(
            places.lat,
            places.lon,
            within_m,
            by_slot=slot_sums(pickups.slot, pickups.place, len(places)).astype(np.float32),
            by_weekday=_lifts(pickups.day % 7, 7, pickups.place, places.group),
            by_approach=_lifts(approach, 2 * SECTORS, searched.place, places.group),
            weights={},
        )

    def _locate(self, lat: Floats, lon: Floats) -> Ints:
        at = as_xy(self._plane.metres(lat, lon))
        metres, place = self._tree.query(at, distance_upper_bound=self.within_m)
        return np.where(np.isfinite(metres), place, -1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # Only here, as an answer without a feed needs no SciPy.

        return KDTree(as_xy(self._at))

    @cached_property
    def _plane(self) -> Plane:
        return _plane_of(self.lat, self.lon)

    @cached_property
    def _at(self) -> Positions:
        return self._plane.metres(self.lat, self.lon).astype(np.complex64)

    @cached_property
    def _log_counts(self) -> tuple[Floats, Floats, Floats]:
        """The log of each place's pick-ups, and by slot their lifts over two spans of hours."""
        total = self.by_slot.sum(0)
        pooled = (
            SLOT_WEIGHTS[span].astype(np.float32) @ self.by_slot for span in ("adjacent", "similar")
        )
        adjacent, similar = (
            _lift(counts, counts.sum(1, keepdims=True) * total / total.sum(), PRIOR)
            for counts in pooled
        )
        return np.log(total + 0.5), adjacent, similar

    @cached_property
    def _share(self) -> Floats:
        """Slots x places: each place's usual share of a slot's pick-ups."""
        total, adjacent, _ = self._log_counts
        counts = np.exp(total + adjacent)
        return counts / counts.sum(1, keepdims=True)


def _plane_of(lat: Floats, lon: Floats) -> Plane:
    return Plane(float(lat[len(lat) // 2]), float(lon[len(lon) // 2]))


def _approach(way: Positions, metres: Floats) -> Ints:
    """The sector of each way's direction, counted on from `SECTORS` for the longer ways."""
    sector = ((np.angle(way) / (2 * np.pi) + 1) * SECTORS).astype(np.int32) % SECTORS
    return sector + SECTORS * (metres > NEAR_M)


def _of_last_trip(
    at: Positions, cab: Positions, hired: Positions, way: Positions, metres: Floats
) -> dict[str, Floats]:
    """Whether each place lies where the last trip began, or on in its direction. 0 if unknown."""
    known = ~np.isnan(hired)
    hired = np.where(known, hired, cab)
    trip, back_m = cab - hired, np.abs(at - hired)
    trip_m = np.abs(trip)
    onward = (way * trip.conj()).real / ((metres + 100) * (trip_m + 100))
    return {
        "last pick-up": known * np.exp(back_m * (-1 / 150)),
        "way back": known * np.log(back_m + 200),
        "onward": onward,
        "onward nearby": onward * np.exp(metres * (-1 / 400)),
    }


def _lift(seen: Floats | Ints, expected: Floats, prior: float) -> Floats:
    return np.log((seen + prior) / (expected + prior), dtype=np.float32)


def _lifts(kind: Ints, kinds: int, place: Ints, group: Ints) -> Floats:
    """Kinds x places: the lift of a place's pick-ups of each kind, over its group's mix."""
    seen = np.bincount(kind * len(group) + place, minlength=kinds * len(group)).reshape(kinds, -1)
    of_group = np.array([np.bincount(group, counts) for counts in seen])
    mix = of_group / np.maximum(of_group.sum(0), 1)
    return _lift(seen, mix[:, group] * seen.sum(0), PRIOR)
