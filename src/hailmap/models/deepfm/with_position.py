"""Beyond the paper: STC_DeepFM that also knows where the cab is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.distance import distance_m, in_space
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.negatives import NegativeSampler
from hailmap.models.deepfm.network import Network, field_group
from hailmap.models.deepfm.stc import DeepFM, asking_rows
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning

CANDIDATES = 400
"""A cab's next pick-up is learned among this many areas around its drop-off."""
PAIRS = 2_000_000
"""In a very large city there are fewer, so that origins x candidates stays under this."""
RINGS = 40
RING_M = 100
NEAR_M = 200
DECAY = 1.5
"""The network corrects this power law, which also carries it beyond the rings."""
MIN_SEARCHES = 100
MAX_BATCH, MIN_GAIN = 2048, 1e-3
"""Beyond this gain the loss still falls, but the ranking no longer improves."""


def ring(metres: Floats) -> Ints:
    """Rounded, since a grid puts many centres exactly a whole number of rings apart."""
    return np.minimum(metres * (1 / RING_M) + 0.499, RINGS - 1).astype(np.int32)


def log_decay(metres: Floats) -> Floats:
    return -DECAY * np.log1p(metres * (1 / NEAR_M), dtype=np.float32)


@dataclass(frozen=True)
class PositionedDeepFM:
    """Adds the origin area and the distance as fields. Without searches it is the paper's model."""

    network: Network
    lat: Floats
    lon: Floats

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        from hailmap.models.deepfm.training import TrainingOptions, train

        places = task.places
        if (task.pickups.origin >= 0).sum() < MIN_SEARCHES:
            return cls(DeepFM.fit(task, settings, progress).network, places.lat, places.lon)
        earlier, later = task.split()
        before, after = _lessons(earlier, earlier, later)
        (whole,) = _lessons(task, task)
        options = replace(
            TrainingOptions.of(settings, "choice"), max_batch=MAX_BATCH, min_gain=MIN_GAIN
        )
        weights = train(before, after, whole, options, progress)
        return cls(Network.of(weights, whole.groups), places.lat, places.lon)

    def score(self, rows: Rows) -> Floats:
        fields = rows._asdict()
        if "ring" not in self.network.codes:
            return np.exp(self.network.logits(fields))
        # Rings count from the origin's centre, so all cabs in an area share them.
        lat, lon = self.lat, self.lon
        apart_m = distance_m(lat[rows.origin], lon[rows.origin], lat[rows.place], lon[rows.place])
        return np.exp(
            self.network.logits(fields | {"ring": ring(apart_m)}) + log_decay(rows.metres)
        )


def _lessons(known: Task, *tasks: Task) -> list[TrainingSet]:
    """A lesson for each task, with features and rivals from `known` alone."""
    from scipy.spatial import KDTree

    places, counts = known.places, known.counts()
    where, busy = in_space(places.lat, places.lon), np.flatnonzero(counts)
    origins = np.unique(np.concatenate([task.pickups.origin for task in tasks]))
    origins = origins[origins >= 0]
    width = min(CANDIDATES, len(busy), PAIRS // max(len(origins), 1) + 1)
    _, near = KDTree(where[busy]).query(where[origins], range(1, width + 1), workers=-1)
    near, group = busy[np.sort(near)].ravel(), np.repeat(np.arange(len(origins)), width)
    lat, lon, start = places.lat, places.lon, origins[group]
    apart_m = distance_m(lat[start], lon[start], lat[near], lon[near])
    pair_keys, rings = group * len(places) + near, ring(apart_m)
    sampler = NegativeSampler.of(group, counts[near] * np.exp(log_decay(apart_m)))
    groups = DeepFM.groups(known)
    groups["origin"] = groups["place"]
    groups["ring"] = field_group(np.arange(RINGS), numbers=np.linspace(-1.5, 1.5, RINGS)[:, None])

    def lesson(task: Task) -> TrainingSet:
        start = origins.searchsorted(task.pickups.origin)
        keys = start * len(places) + task.pickups.place
        pair = pair_keys.searchsorted(keys).clip(max=len(pair_keys) - 1)
        usable = (task.pickups.origin >= 0) & (pair_keys[pair] == keys)
        pickups, examples = task.pickups, np.flatnonzero(usable).astype(np.int32)

        def draw(chosen: Ints, rng: np.random.Generator) -> Examples:
            chosen = examples[chosen]
            rivals = sampler.draw(group[pair[chosen]], DeepFM.rivals, rng)
            pairs = np.column_stack([pair[chosen], rivals])
            place, cab = (
                near[pairs],
                (pickups.from_lat[chosen, None], pickups.from_lon[chosen, None]),
            )
            rows = {"origin": pickups.origin[chosen, None], "place": place, "ring": rings[pairs]}
            decay = log_decay(distance_m(*cab, places.lat[place], places.lon[place]))
            offset = decay - sampler.log_chance[pairs]
            return Examples(
                asking_rows(pickups, chosen, rng) | rows, offset, np.zeros((len(pairs), 0))
            )

        return TrainingSet(groups, len(examples), draw)

    return list(map(lesson, tasks))
