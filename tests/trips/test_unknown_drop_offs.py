import numpy as np
import polars as pl
import pytest
from planted_trips import BARS, MONDAY_S, QUICK, town
from polars import col

import hailmap

ENDS = ["end_time", "end_lat", "end_lon"]


def three_trips(**second):
    rows = [
        {
            "driver": "A",
            "start_time": MONDAY_S + 1201 * n,
            "start_lat": 51.5,
            "start_lon": -0.1,
            "end_time": MONDAY_S + 1201 * n + 600,
            "end_lat": 51.51,
            "end_lon": -0.1,
        }
        for n in range(3)
    ]
    rows[1] |= second
    return pl.DataFrame(rows)


@pytest.mark.parametrize(
    "second",
    [
        {"end_lat": None, "end_lon": None},
        {"end_lon": None},
        {"end_lat": 0.0, "end_lon": 0.0},
        {"end_lat": 12.0, "end_lon": 80.0},
        {"end_time": None},
        {"end_time": 0},
    ],
)
def test_a_pick_up_is_kept_and_no_search_spans_or_follows_it(second):
    found = hailmap.extract_trips(three_trips(**second), timezone="UTC")
    assert found.trips.height == 3
    assert not found.tally.rejected
    assert found.tally.no_drop_off == 1
    assert found.trips["end_time" if "end_time" in second else "end_lat"][1] is None
    assert found.searches["end_time"].dt.epoch("s").to_list() == [MONDAY_S + 1201]


@pytest.mark.parametrize("method", ["demand", "ATLA", "RTLR"])
def test_a_model_counts_the_pick_ups_whose_drop_off_is_unknown(method):
    trips = town(3, lambda *_: 10)
    lost = (pl.int_range(pl.len()) % 4 == 0) & (col("start_lon") < -0.09)
    holed = trips.with_columns(pl.when(~lost).then(col(ENDS)))
    whole, model = (hailmap.build(rows, method=method, **QUICK) for rows in (trips, holed))
    assert model.counts.pickups.sum() == whole.counts.pickups.sum()
    for goal in ("wait", "earnings", "demand"):
        best = model.recommend(*BARS, "2024-09-06T12:00", goal=goal).areas[0]
        assert best.lon == pytest.approx(BARS[1], abs=0.004)
        assert np.isfinite(best.score)


def test_o_hare_keeps_all_its_pick_ups(public_data):
    file = public_data / "formats" / "chicago_2022-03-01.parquet"
    recorded = pl.read_parquet(file).filter(col("pickup_centroid_longitude").cast(float) < -87.89)
    found = hailmap.extract_trips(file).trips.filter(col("start_lon") < -87.89)
    assert found["end_lat"].null_count() > 0.2 * found.height
    assert found.height > 0.98 * recorded.height
