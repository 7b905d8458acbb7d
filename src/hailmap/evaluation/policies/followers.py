"""The judge of followers: real cabs that happened to head for the advice, against their peers."""

import numpy as np
import polars as pl
from polars import col

from hailmap.arrays import Floats, Positions
from hailmap.evaluation.policies.tracks import MINUTE_S, Tracks
from hailmap.geo.clock import Clock

SETTLED_MIN = 3
"""By this time into a search, a cab has shown where it is heading."""
PEER_SQUARE_M = 330
"""Peers dropped off in the same such square of the flat map, which is no model's grid."""
MIN_PEERS = 8
FOLLOWER_SHARE = 0.25


def followers(tracks: Tracks, clock: Clock, target: Positions) -> tuple[Floats, Floats]:
    """Compare the quarter of peers that came nearest to their `target` with all of them.

    Peers dropped off at the same place in the same slot, and were vacant after `SETTLED_MIN`.

    Returns:
        For each follower, the minutes that it still searched and the mean of its peers. Both are
        0 for the other searches.
    """
    settled = tracks.at(np.arange(len(tracks)), tracks.start_s + SETTLED_MIN * MINUTE_S)
    left_min = tracks.search_min - SETTLED_MIN
    searches = pl.DataFrame(
        {
            "east": tracks.start.real // PEER_SQUARE_M,
            "north": tracks.start.imag // PEER_SQUARE_M,
            "slot": clock.slot(tracks.start_s),
            "vacant": left_min > 0,
            "left_min": left_min,
            "away_m": np.abs(settled - target),
        }
    )
    peers = ("east", "north", "slot", "vacant")
    count = pl.len().over(peers)
    nearest = col("away_m").rank().over(peers) <= FOLLOWER_SHARE * count
    follows = col("vacant") & (count >= MIN_PEERS) & nearest
    own, usual = searches.select(
        own=col("left_min") * follows, usual=col("left_min").mean().over(peers) * follows
    )
    return own.to_numpy(), usual.to_numpy()
