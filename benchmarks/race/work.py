"""The work that hailmap and its peers are given. It needs only NumPy, so both can import it.

A city's folder holds `fixes.csv`, `earlier.csv` with the days before the cut, and `city.npz`.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

EMBEDDING, LAYERS, BATCH, SLOTS = 16, (256, 128), 1024, 48
ATTRIBUTES = 18
CHECK_ROWS = 200_000
TABLE_ROWS = 36_000_000
"""Peers score the first drivers only, and are compared by rows a second."""
RADIUS_M, TOP, QUERIES = 3000, 10, 2000


def city(folder):
    return dict(np.load(Path(folder, "city.npz")))


def rows(data, later=False):
    """The paper's balanced target: pick-ups, and as many rows with an area drawn at random."""
    rng, size = np.random.default_rng(later), CHECK_ROWS if later else int(data["rows"])
    chosen = rng.choice(np.flatnonzero(data["later"] == later), size)
    label = rng.random(size) < 0.5
    place = np.where(label, data["place"][chosen], rng.integers(len(data["attributes"]), size=size))
    found = {"driver": data["driver"][chosen], "slot": data["slot"][chosen], "place": place}
    return found, label.astype(np.float32)


def sizes(data):
    drivers, places = int(data["driver"].max()) + 1, len(data["attributes"])
    return {"driver": drivers, "hour": 24, "day": 2, "slot": SLOTS, "place": places}


def fields(found):
    return {**found, "hour": found["slot"] % 24, "day": found["slot"] // 24}


def network(data):
    """Random weights for a DeepFM that all three libraries can hold."""
    rng = np.random.default_rng(0)

    def normal(*shape):
        return (rng.standard_normal(shape) * shape[-1] ** -0.5).astype(np.float32)

    width = len(sizes(data)) * EMBEDDING
    return {
        "embeddings": {name: normal(size, EMBEDDING) for name, size in sizes(data).items()},
        "linear": normal(len(sizes(data)), EMBEDDING),
        "layers": [
            normal(LAYERS[0], width + ATTRIBUTES),
            normal(*LAYERS[::-1]),
            normal(1, LAYERS[1]),
        ],
    }


def table_drivers(data, table_rows):
    count = sizes(data)
    return np.arange(np.clip(table_rows // (SLOTS * count["place"]), 1, count["driver"]))


def metres(lat, lon, lats, lons):
    return 111_195 * np.hypot(lats - lat, (lons - lon) * np.cos(np.radians(lat)))


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def latencies(ask, data):
    """Seconds for each of the later days' first drop-offs."""
    cabs = zip(*(data[f"cab_{x}"][:QUERIES].tolist() for x in ("lat", "lon", "time")), strict=True)
    ask(float(data["cab_lat"][-1]), float(data["cab_lon"][-1]), int(data["cab_time"][-1]))
    seconds = [timed(lambda cab=cab: ask(*cab))[0] for cab in cabs]
    return {"seconds": float(np.median(seconds)), "p99": float(np.quantile(seconds, 0.99))}


def main(stages):
    """Run `STAGE FOLDER OPTION...`, and print its figures as the last line."""
    print(json.dumps(stages[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])))
