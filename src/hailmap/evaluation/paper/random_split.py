"""The paper's protocol, as far as it can be recovered: a random split of (driver, slot, area).

Days leak across such a split, and the error figures say little. They are here for comparison.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.slots import SLOTS, is_day_off
from hailmap.models.checks import fitted
from hailmap.models.scorer import Regressor, Rows, Scorer
from hailmap.settings import Learning

TRAIN, VALIDATION, TEST = range(3)
SHARES = (0.8, 0.1, 0.1)
RESAMPLINGS = 10
"""How often an unobserved triple is drawn again, if the draw was an observed one."""
SHARE_SAMPLE = 200
"""A score becomes a share of its driver and slot through the mean over this many sampled areas."""
TINY = 1e-30


def errors(true: Floats, predicted: Floats) -> dict[str, float]:
    # A constant target has no variance to explain.
    explained = metrics.explained_variance_score(true, predicted) if true.var() else np.nan
    return {
        "mae": metrics.mean_absolute_error(true, predicted),
        "rmse": metrics.root_mean_squared_error(true, predicted),
        "explained_variance": explained,
    }


@dataclass(frozen=True)
class Triples:
    """Every observed triple, and for each a sampled one that was never observed."""

    driver: Ints
    slot: Ints
    place: Ints
    count: Ints
    part: Ints
    """TRAIN, VALIDATION or TEST."""
    known: Task
    """The pick-ups of the training triples."""

    @classmethod
    def of(cls, task: Task, seed: int) -> "Triples":
        rng = np.random.default_rng(seed)
        pickups = task.pickups
        shape = task.drivers, SLOTS, len(task.places)
        keys = np.ravel_multi_index((pickups.driver, pickups.slot, pickups.place), shape)
        seen, triple_of_pickup, count = np.unique(keys, return_inverse=True, return_counts=True)

        # Keep each observed triple's driver and slot, and draw another place.
        busy = np.flatnonzero(task.counts())
        unseen = seen.copy()
        for _ in range(RESAMPLINGS):
            again = np.isin(unseen, seen)
            unseen[again] += rng.choice(busy, again.sum()) - unseen[again] % len(task.places)
        unseen = unseen[~np.isin(unseen, seen)]

        driver, slot, place = np.unravel_index(np.concatenate([seen, unseen]), shape)
        part = rng.choice(len(SHARES), len(place), p=SHARES)
        known = replace(task, pickups=pickups.where(part[triple_of_pickup] == TRAIN))
        return cls(driver, slot, place, np.pad(count, (0, len(unseen))), part, known)

    def results(self, kind: type[Scorer], settings: Learning) -> Iterator[dict[str, Any]]:
        """Result rows for one method: its errors on the test triples, for each target."""
        observed = self.count > 0
        targets = {
            "normalised counts": (observed, (self.count - 1) / max(self.count.max() - 1, 1)),
            "balanced 0/1": (np.ones_like(observed), observed.astype(float)),
        }
        day_off = is_day_off(self.slot)
        predict = self._predictor(kind, settings)
        for protocol, (used, target) in targets.items():
            training = used & (self.part == TRAIN)
            validation = used & (self.part == VALIDATION)
            test = used & (self.part == TEST)
            predicted = predict(target, training, validation).clip(0, 1)
            slices = {"all": test, "weekdays": test & ~day_off, "weekends": test & day_off}
            for name, rows in slices.items():
                if rows.any():
                    for metric, value in errors(target[rows], predicted[rows]).items():
                        yield {
                            "protocol": protocol,
                            "slice": name,
                            "metric": metric,
                            "value": value,
                        }

    def _predictor(
        self, kind: type[Scorer], settings: Learning
    ) -> Callable[[Floats, Bools, Bools], Floats]:
        """Make a function from a target and its training and validation rows to predictions.

        A `Regressor` learns the target itself. Other scores are mapped onto it in their order.
        """
        rows = _without_cab(self.driver, self.slot, self.place)
        if isinstance(kind, Regressor):
            return partial(kind.regress, self.known, rows, settings=settings)
        scorer = fitted(kind, self.known, settings)
        share = scorer.score(rows) / (self._total_scores(scorer) + TINY)
        log_share = np.log(share + TINY, dtype=float).round(6)

        def predict(target: Floats, training: Bools, validation: Bools) -> Floats:
            mapping = IsotonicRegression(out_of_bounds="clip")
            return mapping.fit(log_share[validation], target[validation]).predict(log_share)

        return predict

    def _total_scores(self, scorer: Scorer) -> Floats:
        """For each triple, its driver's and slot's scores summed over places, up to a factor.

        The sum is estimated by importance sampling, with places drawn by their pick-ups.
        """
        counts = self.known.counts() + 1
        rng = np.random.default_rng(0)
        sample = rng.choice(len(counts), (1, SHARE_SAMPLE), p=counts / counts.sum())
        pairs, pair_of_triple = np.unique(self.driver * SLOTS + self.slot, return_inverse=True)
        driver, slot = np.divmod(pairs[:, None], SLOTS)
        weighted = scorer.score(_without_cab(driver, slot, sample)) / counts[sample]
        return np.broadcast_to(weighted, (len(pairs), SHARE_SAMPLE)).mean(1)[pair_of_triple]


def _without_cab(driver: Ints, slot: Ints, place: Ints) -> Rows:
    """Triples have no cab, so every origin and distance is 0."""
    shape = (1,) * place.ndim
    return Rows(driver, slot, place, np.zeros(shape, int), np.zeros(shape))
