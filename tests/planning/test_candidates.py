import tracemalloc

import numpy as np

from hailmap.fleet.queries import Queries
from hailmap.planning import candidates


def test_the_cache_of_reaches_is_bounded_in_bytes(model, monkeypatch):
    monkeypatch.setattr(candidates, "CACHE_BYTES", 200_000)
    surroundings = candidates.Surroundings(model.areas, model.advisable)
    lats, lons = model.areas.centres
    everywhere = Queries(lats, lons, np.zeros(len(lats), int), np.full(len(lats), None))
    tracemalloc.start()
    found = sum(reach.size_bytes() for reach, _, _ in surroundings.blocks(everywhere, 50_000))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found > 2_000_000
    assert kept < 500_000
