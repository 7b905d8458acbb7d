"""Beyond the paper: STC_DeepFM that also knows where the cab is.

    score = exp(network(driver, slot, place, origin, ring)) x (1 + metres / NEAR_M) ** -DECAY

The origin is the cab's area, and the ring is the distance from its centre to the place, in steps.
`OnlineFields` then correct the logarithm of that score.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Task
from hailmap.geo.distance import distance_m, in_space
from hailmap.models.deepfm.examples import Examples, TrainingSet
from hailmap.models.deepfm.negatives import NegativeSampler
from hailmap.models.deepfm.network import Network, field_group
from hailmap.models.deepfm.online_fields import OnlineFields
from hailmap.models.deepfm.stc import DeepFM, driver_and_slot
from hailmap.models.scorer import Rows
from hailmap.progress import Progress
from hailmap.settings import Learning

CANDIDATES = 400
"""A cab's next pick-up is learned among this many areas around its drop-off."""
MAX_PAIRS = 2_000_000
"""In a very large city there are fewer, so that origins x candidates stays under this."""
RINGS = 40
RING_M = 100
NEAR_M = 200
DECAY = 1.5
"""The network corrects this power law, which also carries it beyond the rings."""
MIN_SEARCHES = 100
"""With fewer, the position is not learned, and the scorer is the paper's."""
MAX_BATCH = 2048
MIN_GAIN = 1e-3
"""Below this gain the loss still falls, but the ranking no longer improves."""


def ring(metres: Floats) -> Ints:
    """The nearest ring. Flooring would be unstable: many centres are whole rings apart."""
    return np.minimum(metres * (1 / RING_M) + 0.499, RINGS - 1).astype(np.int32)


def log_decay(metres: Floats) -> Floats:
    return -DECAY * np.log1p(metres * (1 / NEAR_M), dtype=np.float32)


@dataclass(frozen=True)
class PositionedDeepFM:
    """Adds the origin area and the distance as fields. Without searches it is the paper's model."""

    network: Network
    lat: Floats
    lon: Floats
    """The centres of the places."""
    online: OnlineFields | None = None

    @classmethod
    def fit(cls, task: Task, settings: Learning, progress: Progress) -> Self:
        # Imported here, so that answering never loads JAX.
        from hailmap.models.deepfm.training import TrainingOptions, train

        places = task.places
        if (task.pickups.origin >= 0).sum() < MIN_SEARCHES:
            return cls(DeepFM.fit(task, settings, progress).network, places.lat, places.lon)
        earlier, later = task.split()
        origins = np.unique(task.pickups.origin[task.pickups.origin >= 0])
        pairs = _Pairs(earlier, origins)
        whole = _Pairs(task, origins).training_set(task)
        options = TrainingOptions.of(settings, "choice")
        options = replace(options, max_batch=MAX_BATCH, min_gain=MIN_GAIN)
        trained = train(
            pairs.training_set(earlier), pairs.training_set(later), whole, options, progress
        )
        first = cls(Network.of(trained.of_earlier, pairs.groups), places.lat, places.lon)
        online = OnlineFields.fit(task, first._logits, within_m=RINGS * RING_M)
        return cls(Network.of(trained.weights, whole.groups), places.lat, places.lon, online)

    def score(self, rows: Rows) -> Floats:
        return np.exp(self._logits(rows))

    def _logits(self, rows: Rows) -> Floats:
        entities = rows._asdict()
        if "ring" not in self.network.codes:
            return self.network.logits(entities)
        # Rings count from the origin's centre, so all cabs in an area share them.
        lat, lon = self.lat, self.lon
        apart_m = distance_m(lat[rows.origin], lon[rows.origin], lat[rows.place], lon[rows.place])
        entities["ring"] = ring(apart_m)
        logits = self.network.logits(entities) + log_decay(rows.metres)
        return self.online.logits(rows, logits) if self.online else logits


class _Pairs:
    """The (origin, place) pairs that training chooses among: each origin's nearest busy places.

    Pairs are sorted by origin and then place. Features and negatives come from `known` alone.
    """

    def __init__(self, known: Task, origins: Ints) -> None:
        from scipy.spatial import KDTree

        lat, lon = known.places.lat, known.places.lon
        counts = known.counts()
        busy = np.flatnonzero(counts)
        per_origin = min(CANDIDATES, len(busy), MAX_PAIRS // len(origins) + 1)
        xyz = in_space(lat, lon)
        _, nearest = KDTree(xyz[busy]).query(xyz[origins], range(1, per_origin + 1), workers=-1)

        self.origin = np.repeat(origins.astype(np.int64), per_origin)
        self.place = busy[np.sort(nearest)].ravel()
        apart_m = distance_m(lat[self.origin], lon[self.origin], lat[self.place], lon[self.place])
        self.ring = ring(apart_m)
        weight = counts[self.place] * np.exp(log_decay(apart_m))
        self.sampler = NegativeSampler.of(self.origin, weight)

        self.groups = DeepFM.field_groups(known)
        self.groups["origin"] = self.groups["place"]
        scaled_distance = np.linspace(-1.5, 1.5, RINGS)[:, None]
        self.groups["ring"] = field_group(np.arange(RINGS), numbers=scaled_distance)

    def training_set(self, task: Task) -> TrainingSet:
        """Set each pick-up that is one of the pairs among negatives from the same origin."""
        pickups, places = task.pickups, task.places
        pair_keys = self.origin * len(places) + self.place
        keys = pickups.origin.astype(np.int64) * len(places) + pickups.place
        pair_of = pair_keys.searchsorted(keys).clip(max=len(pair_keys) - 1).astype(np.int32)
        # A pick-up with no origin has a negative key, and so no pair.
        usable = np.flatnonzero(pair_keys[pair_of] == keys).astype(np.int32)

        def draw(numbers: Ints, rng: np.random.Generator) -> Examples:
            chosen = usable[numbers]
            origin = pickups.origin[chosen]
            pair = self.sampler.candidates(pair_of[chosen], origin, rng)
            place = self.place[pair]
            rows = driver_and_slot(pickups, chosen, rng)
            rows |= {"origin": origin[:, None], "place": place, "ring": self.ring[pair]}
            cab = pickups.from_lat[chosen, None], pickups.from_lon[chosen, None]
            metres = distance_m(*cab, places.lat[place], places.lon[place])
            offset = log_decay(metres) - self.sampler.log_chance[pair]
            return Examples(rows, offset, target=np.zeros((len(pair), 0)))

        return TrainingSet(self.groups, len(usable), draw)
