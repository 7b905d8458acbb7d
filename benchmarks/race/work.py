"""The work that hailmap and its peers are given. It needs only NumPy, so both can import it.

A city's folder holds:

- `fixes.csv`, and the same rows in many `files/`. Real traces are repeated up to 11 million fixes.
- `once.csv`, the traces as they are, and `tenfold.csv`, ten copies of them.
- `earlier.csv` and `later.csv`, the two sides of a cut in time.
- `queries.csv`, the last drop-offs in order of time.
- `city.npz`, the pick-ups and the areas' attributes, for the networks.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

SLOTS, ATTRIBUTES = 48, 18
NEGATIVES, NEGATIVE_POWER, ID_PENALTY = 7, 0.75, 20.0
"""As in hailmap's own training."""
DRAWS = 6
"""Each pick-up has this many sets of negatives, drawn before the clock starts."""
RADIUS_M, SCORED_CABS = 3000, 2000


def city(folder):
    return dict(np.load(Path(folder, "city.npz")))


def sizes(data):
    drivers, places = int(data["driver"].max()) + 1, len(data["attributes"])
    return {"driver": drivers, "hour": 24, "day": 2, "slot": SLOTS, "place": places}


def fields(rows):
    return {**rows, "hour": rows["slot"] % 24, "day": rows["slot"] // 24}


class Choices:
    """The pick-ups of the earlier or the validation days, each among sampled negatives."""

    def __init__(self, data, later=False):
        used, rng = data["later"] == later, np.random.default_rng(later)
        counts = np.bincount(data["place"][~data["later"]], minlength=sizes(data)["place"])
        chance = (counts + 0.5) ** NEGATIVE_POWER
        self.size = int(used.sum())
        self.driver, self.slot = data["driver"][used, None], data["slot"][used, None]
        shape = 1 if later else DRAWS, self.size, 1 + NEGATIVES
        self.place = rng.choice(len(chance), shape, p=chance / chance.sum()).astype(np.int32)
        self.place[..., 0] = data["place"][used]
        self.offset = -np.log(chance, dtype=np.float32)

    def draw(self, chosen, rng):
        """The rows of some pick-ups, as examples x candidates, and what to add to their logits."""
        place = self.place[rng.integers(len(self.place), size=len(chosen)), chosen]
        rows = {"driver": self.driver[chosen], "slot": self.slot[chosen], "place": place}
        return rows, self.offset[place]

    def loss(self, logits_of):
        """The mean sampled softmax loss of a function from rows to logits."""
        rows, offset = self.draw(np.arange(self.size), np.random.default_rng(0))
        logits = logits_of(rows).astype(float) + offset
        return float(np.mean(np.logaddexp.reduce(logits, axis=1) - logits[:, 0]))


def network(data):
    """Random weights for a DeepFM that all three libraries can hold."""
    rng, embedding, (first, second) = np.random.default_rng(0), data["embedding"], data["layers"]

    def normal(*shape):
        return (rng.standard_normal(shape) * shape[-1] ** -0.5).astype(np.float32)

    width = len(sizes(data)) * embedding
    return {
        "embeddings": {name: normal(size, embedding) for name, size in sizes(data).items()},
        "linear": normal(len(sizes(data)), embedding),
        "layers": [normal(first, width + ATTRIBUTES), normal(second, first), normal(1, second)],
    }


def candidates(data):
    """For each of some cabs, the rows that an answer scores: the areas within reach."""
    lat, lon, cabs = data["lat"], data["lon"], []
    for pickup in np.random.default_rng(0).integers(len(data["place"]), size=SCORED_CABS):
        at = data["place"][pickup]
        metres = 111_195 * np.hypot(lat - lat[at], (lon - lon[at]) * np.cos(np.radians(lat[at])))
        place = np.flatnonzero(metres <= RADIUS_M)
        cabs.append({"driver": data["driver"][[pickup]], "slot": data["slot"][[pickup]]})
        cabs[-1]["place"] = place
    return cabs


def score_each(score, cabs, path):
    """Time one call for each cab, and keep all the logits at `path`."""
    score(cabs[0])
    seconds, logits = zip(*(timed(score, cab) for cab in cabs), strict=True)
    np.save(path, np.concatenate(logits))
    return {"median_s": float(np.median(seconds))}


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def main(stages):
    """Run `STAGE FOLDER OPTION...`, and print its figures as the last line."""
    print(json.dumps(stages[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])))
