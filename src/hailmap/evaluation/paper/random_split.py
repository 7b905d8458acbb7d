"""The paper's protocol, as far as it can be recovered: a random split of (driver, slot, area).

Days leak across such a split, and the error figures say little. They are here for comparison.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.isotonic import IsotonicRegression

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.slots import SLOTS
from hailmap.models.checks import fitted
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.network import Network
from hailmap.models.deepfm.stc import DeepFM
from hailmap.models.deepfm.training import TrainingOptions, train
from hailmap.models.scorer import Rows, Scorer
from hailmap.progress import silent
from hailmap.settings import Learning

TRAIN, VALIDATION, TEST = range(3)
SHARES = (0.8, 0.1, 0.1)
TARGETS = ("normalised counts", "balanced 0/1")
SHARE_SAMPLE = 200
"""A score becomes a share of its driver and slot through the mean over this many sampled areas."""


def errors(true: Floats, predicted: Floats) -> dict[str, float]:
    error = true - predicted
    return {
        "mae": float(np.abs(error).mean()),
        "rmse": float(np.sqrt((error**2).mean())),
        "explained_variance": float(1 - error.var() / true.var()) if true.var() else np.nan,
    }


@dataclass(frozen=True)
class Triples:
    """Every observed triple, and for each a sampled one that was never observed."""

    driver: Ints
    slot: Ints
    place: Ints
    count: Ints
    part: Ints
    known: Task
    """The pick-ups of the training triples."""

    @classmethod
    def of(cls, task: Task, seed: int) -> "Triples":
        rng, pickups, places = np.random.default_rng(seed), task.pickups, len(task.places)
        keys = (pickups.driver.astype(np.int64) * SLOTS + pickups.slot) * places + pickups.place
        seen, triple, count = np.unique(keys, return_inverse=True, return_counts=True)
        unseen, busy = seen.copy(), np.flatnonzero(task.counts())
        for _ in range(10):
            again = np.isin(unseen, seen)
            unseen[again] = unseen[again] // places * places + rng.choice(busy, again.sum())
        keys = np.concatenate([seen, unseen[~np.isin(unseen, seen)]])
        part = rng.choice(3, len(keys), p=SHARES)
        known = replace(task, pickups=pickups.where(part[triple] == TRAIN))
        count = np.pad(count, (0, len(keys) - len(seen)))
        return cls(
            keys // places // SLOTS, keys // places % SLOTS, keys % places, count, part, known
        )

    def target(self, name: str) -> tuple[Bools, Floats]:
        """The rows that a target uses, and its value in every row."""
        if name == TARGETS[0]:
            return self.count > 0, (self.count - 1) / max(self.count.max() - 1, 1)
        return self.count >= 0, (self.count > 0) * 1.0

    def results(self, kind: type[Scorer], settings: Learning) -> Iterator[dict[str, Any]]:
        """The networks learn each target itself. Other scores are mapped onto it, in order."""
        shares = None if issubclass(kind, DeepFM) else self._shares(kind, settings)
        for name in TARGETS:
            used, target = self.target(name)
            held, test = (used & (self.part == part) for part in (VALIDATION, TEST))
            if issubclass(kind, DeepFM):
                predicted = self._regressed(kind, used, target, settings)
            else:
                assert shares is not None
                mapping = IsotonicRegression(out_of_bounds="clip").fit(shares[held], target[held])
                predicted = mapping.predict(shares)
            slices = {
                "all": test,
                "weekdays": test & (self.slot < 24),
                "weekends": test & (self.slot >= 24),
            }
            for label, rows in slices.items():
                for metric, value in (
                    errors(target[rows], predicted[rows]).items() if rows.any() else ()
                ):
                    yield {"protocol": name, "slice": label, "metric": metric, "value": value}

    def _shares(self, kind: type[Scorer], settings: Learning) -> Floats:
        """In logs. Triples have no cab, so every distance is 0."""
        scorer, zero = fitted(kind, self.known, settings), np.zeros((1, 1), int)
        counts = self.known.counts() + 1
        sample = np.random.default_rng(0).choice(
            len(counts), (1, SHARE_SAMPLE), p=counts / counts.sum()
        )
        pairs, pair = np.unique(self.driver * SLOTS + self.slot, return_inverse=True)
        rows = Rows(pairs[:, None] // SLOTS, pairs[:, None] % SLOTS, sample, zero, zero * 0.0)
        usual = np.broadcast_to(
            scorer.score(rows) / counts[sample], (len(pairs), SHARE_SAMPLE)
        ).mean(1)
        score = scorer.score(Rows(self.driver, self.slot, self.place, zero[0], zero[0] * 0.0))
        return np.log(score / (usual[pair] + 1e-30) + 1e-30, dtype=float).round(6)

    def _regressed(
        self, kind: type[DeepFM], used: Bools, target: Floats, settings: Learning
    ) -> Floats:
        groups, fields = (
            kind.groups(self.known),
            {"driver": self.driver, "slot": self.slot, "place": self.place},
        )
        training = used & (self.part == TRAIN)
        mean, spread = target[training].mean(), target[training].std() or 1

        def lesson(rows: Ints) -> TrainingSet:
            def draw(chosen: Ints, _: np.random.Generator) -> Examples:
                row = rows[chosen, None]
                entities = {name: values[row] for name, values in fields.items()}
                return Examples(entities, np.zeros(row.shape), (target[row] - mean) / spread)

            return TrainingSet(groups, len(rows), draw)

        learn, check = (
            lesson(np.flatnonzero(training)),
            lesson(np.flatnonzero(used & (self.part == VALIDATION))),
        )
        weights = train(
            learn, check, learn, TrainingOptions.of(settings, "squared", kind.deep), silent
        )
        return (Network.of(weights, groups).logits(fields) * spread + mean).clip(0, 1)
