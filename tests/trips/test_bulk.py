from collections import Counter

import numpy as np
import pytest

from hailmap.trips.bulk import is_full
from hailmap.trips.extent import ExtentCounter

DAY = 19_860


@pytest.mark.parametrize(
    ("counts", "full"),
    [
        ([1, 1500, 1400, 30, 30], [0, 1, 1, 0, 0]),
        ([1500, 400], [1, 1]),
        ([20, 25, 1], [1, 1, 1]),
        ([1000, 1000, *[50] * 30, 1], [1, 1, *[1] * 30, 0]),
    ],
    ids=["wrong clocks", "a quiet day", "one driver", "a fleet that shrank"],
)
def test_full_days(counts, full):
    assert is_full(np.array(counts)).tolist() == full


@pytest.mark.parametrize(
    ("rows", "stray"),
    [
        ({DAY - 7168: 71, DAY: 583}, [DAY - 7168]),
        ({DAY - 7168: 900, DAY: 300}, [DAY - 7168]),
        ({DAY - 7168: 900, DAY: 1}, [DAY]),
        ({DAY - 8000: 200, DAY: 600}, [DAY - 8000]),
        ({DAY - 730: 200, DAY: 600}, []),
    ],
    ids=["rollover", "rollover of most", "one late row", "a reset clock", "two years' samples"],
)
def test_stray_days(rows, stray):
    hours = Counter({24 * day: count for day, count in rows.items()})
    counter = ExtentCounter(hours, {hour: 3600 * hour for hour in hours}, places=Counter([0]))
    assert counter.extent().stray_days == stray
