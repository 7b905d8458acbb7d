"""Real pick-ups as choices among candidates, and the softmax that explains them best."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.plane import Plane
from hailmap.models.scorer import Rows

CANDIDATES = 48
"""Of a larger group, only so many compete: the busiest, by pick-ups / (metres + `NEAR_M`)^2."""
NEAR_M = 200
MAX_ROWS, MAX_PAIRS = 1_000_000, 30_000_000
"""Choices are sampled so that choices x candidates, and choices x a group's places, stay under."""
RIDGE = 10
"""The precision of a Gaussian prior on each weight, around where it starts."""
STEPS = 8
BLOCK_ROWS = 16_384
"""The Hessian is summed over so many rows at a time, which stay in the processor's cache."""


@dataclass(frozen=True)
class Choices:
    """Arrays of choices x candidates."""

    rows: Rows
    offered: Bools
    chosen: Ints
    """The column of each real pick-up."""

    @classmethod
    def of(cls, task: Task, known: Task, recent: Task) -> Self:
        """The task's searches as they were at their start.

        Args:
            task: Its pick-ups that ended a search are the choices.
            known: The places with pick-ups here are the candidates.
            recent: Its pick-ups are those that a feed would have shown.
        """
        places, counts, pickups = task.places, known.counts(), task.pickups
        members = places.members(np.flatnonzero(counts) if counts.any() else np.zeros(1, int))
        width = min(members.shape[1], CANDIDATES)
        searched = np.random.default_rng(0).permutation(np.flatnonzero(pickups.from_s >= 0))
        pickups = pickups.where(searched[: min(MAX_ROWS // width, MAX_PAIRS // members.shape[1])])

        plane = Plane(places.lat[0], places.lon[0])
        at = plane.metres(places.lat, places.lon).astype(np.complex64)
        cab = plane.metres(pickups.from_lat, pickups.from_lon).astype(np.complex64)[:, None]
        place = np.empty((len(pickups), width), np.int32)
        for block in np.array_split(np.arange(len(pickups)), len(pickups) // 500 + 1):
            group = members[places.group[pickups.place[block]]]
            pull = (
                (group >= 0) * (counts[group] + 5) / (np.abs(at[group] - cab[block]) + NEAR_M) ** 2
            )
            best = np.argpartition(-pull, width - 1)[:, :width]
            place[block] = np.take_along_axis(group, best, 1)

        is_chosen = place == pickups.place[:, None]
        kept = is_chosen.any(1)
        pickups, place, cab = pickups.where(kept), place[kept], cab[kept]
        rows = Rows(
            driver=pickups.driver[:, None],
            slot=task.clock.slot(pickups.from_s)[:, None],
            place=np.maximum(place, 0),
            origin=np.maximum(pickups.origin, 0)[:, None],
            metres=np.abs(at[place] - cab),
            situation=recent.situation(pickups),
        )
        return cls(rows, place >= 0, is_chosen[kept].argmax(1))


def softmax_weights(
    fields: dict[str, Floats], choices: Choices, start: dict[str, float]
) -> dict[str, float]:
    """Fit a conditional logit by Newton's method. A weight that `start` lacks starts at 0."""
    values = np.stack(np.broadcast_arrays(*fields.values()), -1, dtype=np.float32)
    # Taking off the chosen candidate's values changes no chance, and makes its logit 0.
    values -= values[np.arange(len(values)), choices.chosen, None]
    flat = values.reshape(-1, len(fields))
    prior = np.array([start.get(name, 0) for name in fields], float)

    def loss_and_chances(weights: Floats) -> tuple[float, Floats]:
        logit = np.where(choices.offered, values @ weights.astype(np.float32), -np.inf)
        most = logit.max(1, keepdims=True)
        odds = np.exp(logit - most)
        total = odds.sum(1, keepdims=True)
        penalty = RIDGE / 2 * ((weights - prior) ** 2).sum()
        return (np.log(total) + most).sum(dtype=float) + penalty, odds / total

    weights = prior
    loss, chance = loss_and_chances(weights)
    share = 1.0
    for _ in range(STEPS):
        mean = (chance[:, None] @ values)[:, 0]
        gradient = mean.sum(0) + RIDGE * (weights - prior)
        hessian = RIDGE * np.eye(len(prior)) - mean.T @ mean
        for first in range(0, len(flat), BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            hessian += (flat[block] * chance.reshape(-1, 1)[block]).T @ flat[block]
        tried = weights - share * np.linalg.solve(hessian, gradient)
        new_loss, new_chance = loss_and_chances(tried)
        if abs(loss - new_loss) < 1:
            break
        if new_loss < loss:
            weights, loss, chance, share = tried, new_loss, new_chance, 1.0
        else:
            share /= 3
    return dict(zip(fields, weights.tolist(), strict=True))
