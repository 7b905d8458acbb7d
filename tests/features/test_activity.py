import polars as pl

from hailmap.features import activity


def test_sums_are_merged_along_the_way_as_at_the_end(monkeypatch):
    monkeypatch.setattr(activity, "MERGE_ROWS", 2)
    buckets = [
        {"streets": pl.DataFrame({"key": [7, 8], "fixes": [1, 10], "cab_bits": [1, 1 << cab]})}
        for cab in range(6)
    ]
    streets = activity.join_summaries(buckets)["streets"]
    assert streets.select("key", "fixes", "cab_bits").rows() == [(7, 6, 1), (8, 60, 63)]
