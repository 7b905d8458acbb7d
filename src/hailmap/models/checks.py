"""Checking a scorer as soon as it is fitted, since a broken one would rank without complaint."""

import numpy as np

from hailmap.arrays import Floats
from hailmap.errors import InputError
from hailmap.features.task import Task
from hailmap.geo.slots import SLOTS
from hailmap.models.scorer import Rows, Scorer
from hailmap.progress import Progress, silent
from hailmap.settings import Learning

SAMPLE_PLACES = 500


def fitted(
    kind: type[Scorer], task: Task, settings: Learning, progress: Progress = silent
) -> Scorer:
    """Fit a scorer, and refuse it if its scores have the wrong shape or range."""
    scorer = kind.fit(task, settings, progress)
    scores = _sample_scores(scorer, task, moved=False)
    if not (np.isfinite(scores) & (scores >= 0)).all():
        raise InputError(
            f"{kind.__name__}.score gave negative, infinite or NaN scores. Return numbers from 0 "
            "up, also at 0 metres: for logs or logits, their exponential."
        )
    return scorer


def needs_a_cab(scorer: Scorer, task: Task) -> bool:
    """Whether the scores depend on where the cab is, or on when exactly it asks."""
    before = _sample_scores(scorer, task, moved=False)
    return not np.array_equal(before, _sample_scores(scorer, task, moved=True))


def _sample_scores(scorer: Scorer, task: Task, moved: bool) -> Floats:
    """Score three made-up cabs x some places. `moved` changes only where and when they ask."""
    cab = np.arange(3)[:, None]
    slot = np.array([[0], [8], [SLOTS - 6]])
    place = np.arange(0, len(task.places), len(task.places) // SAMPLE_PLACES + 1)[None]
    origin = place[:, -1:] if moved else place[:, :1]
    metres = (100 * (cab + place % 30) + (700 if moved else 0)).astype(np.float32)
    pickups = task.pickups.where(np.full(len(cab), -1 if moved else 0))
    lat, lon = (np.full(cab.shape, x[origin.item()]) for x in (task.places.lat, task.places.lon))
    situation = task.situation(pickups)._replace(lat=lat, lon=lon)
    with np.errstate(all="ignore"):
        scores = scorer.score(Rows(cab % task.drivers, slot, place, origin, metres, situation))
    if np.shape(scores) not in {metres.shape, place.shape, slot.shape, ()}:
        raise InputError(
            f"{type(scorer).__name__}.score gave the shape {np.shape(scores)} for rows of "
            f"{metres.shape}. Return a score for each row, as in table[rows.slot, rows.place]."
        )
    return np.asarray(scores)
