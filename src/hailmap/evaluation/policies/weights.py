"""Which vacant cab gets a passenger: a conditional logit, fitted on which cab really did."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hailmap.arrays import Floats, Ints
from hailmap.evaluation.policies.tracks import Tracks

LEAD_S = 120
"""Distances are those this long before the pick-up, when the cab had not yet seen its fare."""
BAND_EDGES_M = np.array([0, 75, 250, 400, 600, 800, 1100, 1500, 2000, 3000])
NOBODY_SHARE = 0.02
"""A passenger gives up as readily as on a cab so far away that only this share came further."""
ROUNDS = 200


@dataclass(frozen=True)
class Weights:
    """A cab's chance of a passenger is its weight over that of all vacant cabs and `nobody`."""

    metres: Floats
    log_weight: Floats
    """At those distances. It is interpolated between them, and there is no weight beyond."""
    nobody: float
    real_cab: float = 1
    """A factor on the weight of the cab that really got the passenger."""

    def of(self, metres: Floats) -> Floats:
        """The weight of a cab that was so far away."""
        return np.exp(np.interp(metres, self.metres, self.log_weight, right=-np.inf))


def distances(tracks: Tracks) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Minute by minute: passengers, searches, and the metres between each pair at `LEAD_S`.

    The metres are infinite where the cab was not vacant at the pick-up.
    """
    for _, searches, passengers in tracks.minutes():
        if len(passengers):
            time_s = tracks.end_s[passengers, None]
            metres = np.abs(tracks.at(searches, time_s - LEAD_S) - tracks.end[passengers, None])
            vacant = (tracks.start_s[searches] < time_s) & (time_s <= tracks.end_s[searches])
            yield passengers, searches, np.where(vacant, metres, np.inf)


def fit_weights(tracks: Tracks) -> Weights:
    """Fit a weight for each band of distance, by maximum likelihood.

    With n[p, b] vacant cabs in band b around passenger p, the update
    w[b] = wins[b] / sum over p of n[p, b] / (n[p] . w) raises the likelihood until it is highest.
    """
    bands = len(BAND_EDGES_M) - 1
    cabs = np.zeros((len(tracks), bands + 1))
    for passengers, _, metres in distances(tracks):
        np.add.at(cabs, (passengers[:, None], _band(metres)), 1)
    winner_m = np.abs(tracks.at(np.arange(len(tracks)), tracks.end_s - LEAD_S) - tracks.end)
    in_reach = (_band(winner_m) < bands) & (tracks.start_s < tracks.end_s)
    cabs = cabs[in_reach, :bands]
    wins = np.bincount(_band(winner_m[in_reach]), minlength=bands)
    weight = np.ones(bands)
    for _ in range(ROUNDS):
        # Half a win in each band keeps a weight finite where a small fleet has none.
        weight = (wins + 0.5) / ((1 / (cabs @ weight)) @ cabs + 0.5)
        weight /= weight[1]
    # The first band is inflated by cabs that already stood waiting for their passenger.
    log_weight = np.log(np.minimum.accumulate(weight[1:]))
    middle_m = (BAND_EDGES_M[1:-1] + BAND_EDGES_M[2:]) / 2
    furthest_m = np.quantile(winner_m[in_reach], 1 - NOBODY_SHARE)
    return Weights(middle_m, log_weight, float(np.exp(np.interp(furthest_m, middle_m, log_weight))))


def _band(metres: Floats) -> Ints:
    return BAND_EDGES_M.searchsorted(metres, "right") - 1
