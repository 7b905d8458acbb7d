"""Trip records of a small town whose searches have known lengths."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

MONDAY_S = int(datetime(2024, 9, 2, tzinfo=UTC).timestamp())
BARS, OFFICES, AIRPORT = (51.5, -0.1), (51.5, -0.07), (51.55, -0.1)
QUICK = {"timezone": "UTC", "point_method": "Top-k", "max_epochs": 2}


def town(days, search_min, places=(BARS, OFFICES), cabs=8):
    """Cabs keep to a place. `search_min(place, day, hour)` is the mean search, or None for none."""
    rng, rows = np.random.default_rng(0), []
    for cab in range(cabs * len(places)):
        place, time = places[cab % len(places)], MONDAY_S
        while time < MONDAY_S + 86_400 * days:
            mean = search_min(place, *divmod((time - MONDAY_S) // 3600, 24))
            if mean is None:
                time += 3 * 3600
                continue
            time += int(60 * mean * rng.uniform(0.5, 1.5))
            (lat, lon), (end_lat, end_lon) = place + rng.normal(0, [[1e-4], [1e-3]], (2, 2))
            rows.append((f"cab{cab}", time, lat, lon, time := time + 1200, end_lat, end_lon))
    names = ["driver", "start_time", "start_lat", "start_lon", "end_time", "end_lat", "end_lon"]
    return pl.DataFrame(rows, names, orient="row")
