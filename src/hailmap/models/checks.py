"""Checking a scorer as soon as it is fitted, since a broken one would rank without complaint."""

import numpy as np

from hailmap.arrays import Floats
from hailmap.errors import InputError
from hailmap.features.task import Task
from hailmap.models.scorer import Rows, Scorer
from hailmap.progress import Progress, silent
from hailmap.settings import Learning

PROBED_PLACES = 500


def fitted(
    kind: type[Scorer], task: Task, settings: Learning, progress: Progress = silent
) -> Scorer:
    scorer = kind.fit(task, settings, progress)
    scores = _probed(scorer, task, 0)
    if not (np.isfinite(scores) & (scores >= 0)).all():
        raise InputError(
            f"{kind.__name__}.score gave negative, infinite or NaN scores. Return numbers from 0 "
            "up, also at 0 metres: for logs or logits, their exponential."
        )
    return scorer


def needs_a_cab(scorer: Scorer, task: Task) -> bool:
    return not np.array_equal(_probed(scorer, task, 0), _probed(scorer, task, 1))


def _probed(scorer: Scorer, task: Task, turn: int) -> Floats:
    """Scores for a few cabs, which stand elsewhere in each turn."""
    place = np.arange(0, len(task.places), len(task.places) // PROBED_PLACES + 1)[None]
    driver, slot = np.arange(3)[:, None] % task.drivers, np.array([[0], [8], [42]])
    metres = (100.0 * (np.arange(3)[:, None] + place % 30) + 700 * turn).astype(np.float32)
    with np.errstate(all="ignore"):
        scores = scorer.score(Rows(driver, slot, place, place[:, [-turn]], metres))
    if np.shape(scores) not in {metres.shape, place.shape, slot.shape, ()}:
        raise InputError(
            f"{type(scorer).__name__}.score gave the shape {np.shape(scores)} for rows of "
            f"{metres.shape}. Return a score for each row, as in table[rows.slot, rows.place]."
        )
    return np.asarray(scores)
