"""Training to a given validation loss, and the search for the quickest way there.

Every side goes through this code. A side is a function `start(rate, batch)`, which gives an
iterator that trains for one epoch and yields a function from rows to logits.
"""

import math
import sys
import time
from itertools import product

FIRST_RATE, FIRST_BATCH = 0.015, 1024
RATES, BATCHES = (0.015, 0.005, 0.045), (1024, 4096, 256)
MIN_GAIN = 3e-4
"""Training has stalled when an epoch gains less."""
LOSS_SLACK = 0.002
"""The loss to reach is this far above the one at which the worst side stalls."""

TUNED = {
    ("cabspotting", "cpu"): {
        "loss": 1.8925,
        "hailmap": (0.015, 1024),
        "torch-rechub": (0.015, 1024),
        "DeepCTR-Torch": (0.015, 1024),
    },
    ("tiny", "cpu"): {"loss": 9.0},
}
"""By city and device: the loss to reach, and each side's rate and batch. `--stages tuning` prints
an entry. A city that has none is tuned before it is timed."""


def train_to(start, validation, loss, rate, batch, most_cpu_s=math.inf):
    """Train until the loss is reached, or it stalls. The clocks stop while it is checked."""
    found = {"seconds": 0.0, "cpu_s": 0.0, "epochs": 0, "loss": math.inf}
    epochs = start(rate, batch)
    while found["loss"] > loss and found["cpu_s"] < most_cpu_s:
        began, cpu_began = time.perf_counter(), time.process_time()
        logits_of = next(epochs)
        found["seconds"] += time.perf_counter() - began
        found["cpu_s"] += time.process_time() - cpu_began
        found["epochs"] += 1
        before, now = found["loss"], validation.loss(logits_of)
        found["loss"] = min(before, now)
        if not now < before - MIN_GAIN:
            break
    return found


def quickest(start, validation, loss):
    """The rate and batch that reach the loss in the least CPU time. Compilation does not count."""
    best, best_s = (FIRST_RATE, FIRST_BATCH), math.inf
    for batch, rate in product(BATCHES, RATES):
        if rate == RATES[0] and getattr(start, "compiles", False):
            next(start(rate, batch))
        found = train_to(start, validation, loss, rate, batch, best_s)
        print(f"rate {rate}, batch {batch}: {found}", file=sys.stderr)
        if found["loss"] <= loss and found["cpu_s"] < best_s:
            best, best_s = (rate, batch), found["cpu_s"]
    return {"best": best}


def run(start, validation, loss, rate=None, batch=None):
    """A side's training stage, from the words of its command line. Without a rate, it searches."""
    if rate is None:
        return quickest(start, validation, float(loss))
    return train_to(start, validation, float(loss), float(rate), int(batch))
