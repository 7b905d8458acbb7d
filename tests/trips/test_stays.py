import polars as pl

import hailmap


def trace(moves):
    """A fix every 30 s: '>' is 300 m further north, and '.' is a stop."""
    north = pl.Series([move == ">" for move in moves]).cum_sum()
    return pl.DataFrame({"lat": 41.1 + 0.0027 * north}).with_columns(
        driver=pl.lit("A"), time=1_715_000_000 + 30 * pl.int_range(len(moves)), lon=-8.6
    )


def spans(found):
    return found.trips.select(
        (pl.col("start_time", "end_time").dt.epoch("s") - 1_715_000_000) // 30
    ).rows()


def test_a_trip_runs_from_a_stay_to_the_next_and_is_labelled_inferred():
    found = hailmap.extract_trips(trace(">>>..>>>>..>>>"))
    assert spans(found) == [(4, 8), (10, 13)]
    assert found.trips["inferred"].all()
    assert found.searches.is_empty()


def test_parking_and_edging_forward_are_no_pickups():
    found = hailmap.extract_trips(trace(">" + "." * 40 + ">>>.>.>>>."))
    assert spans(found) == [(46, 49)]
    assert found.tally.stretches == {"parking": 1, "stay with no trip after it": 1}
