"""Ranking metrics, for queries that each have one right place. Rank 0 is a miss."""

import numpy as np

from hailmap.arrays import Bools, Floats, Ints


def ranks(score: Floats, true: Bools, in_reach: Bools, rng: np.random.Generator) -> Ints:
    """The rank of each query's true place from 1, or 0 if it has none. Ties break at random.

    The arrays are queries x places, and places out of reach rank last.
    """
    score = np.where(in_reach, score, -1)
    true_score = np.where(true, score, -np.inf).max(1, keepdims=True, initial=-np.inf)
    better = (score > true_score).sum(1)
    tied = (score == true_score).sum(1)
    tied_ahead = (rng.random(len(tied)) * tied).astype(int)
    return np.where(true.any(1), 1 + better + tied_ahead, 0)


def hit(rank: Ints, top: float = np.inf) -> Floats:
    """1 within the top, and otherwise 0."""
    return ((rank > 0) & (rank <= top)).astype(float)


def ndcg(rank: Ints, top: float = np.inf) -> Floats:
    """1 / log2(1 + rank) within the top, and otherwise 0."""
    return hit(rank, top) / np.log2(1 + np.maximum(rank, 1))


def reciprocal_rank(rank: Ints) -> Floats:
    return hit(rank) / np.maximum(rank, 1)
