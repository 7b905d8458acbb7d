"""A binary heap in a given array, for the compiled search. `heapq` would allocate as it goes.

Numba's cache sees only changes to `wait_search.py`, so touch that file after changing this one.
"""

from typing import Any

import numpy as np

ENTRY = np.dtype([("priority", float), ("area", np.int64)])


def push(heap: Any, size: int, priority: float, area: int) -> int:
    """Add an entry, and return the heap's new size."""
    hole = size
    while hole and heap[(hole - 1) // 2]["priority"] > priority:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole]["priority"], heap[hole]["area"] = priority, area
    return size + 1


def pop(heap: Any, size: int) -> int:
    """Remove the heap's first entry, and return its new size."""
    last, hole, child = size - 1, 0, 1
    while child < last:
        child += heap[child + 1]["priority"] < heap[child]["priority"]
        if heap[child]["priority"] >= heap[last]["priority"]:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = heap[last]
    return last
