"""Candidate points by spatio-temporal analysis: where an area's pick-ups gather, band by band."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Places, Task
from hailmap.geo.distance import DEGREE_M, east_of
from hailmap.settings import Learning

BAND_HOURS = 4
POINTS_AN_AREA = 12
BINS_A_RADIUS = 3
APART_M = 1e7
"""Groups are set this far apart along a third axis, so that one tree keeps them separate."""


def point_task(areas: Task, settings: Learning) -> Task:
    """The choice among points. A point's group is its area."""
    pickups, radius_m = areas.pickups, settings.point_radius_m
    east = east_of(pickups.lon, pickups.lon[0]) * np.cos(np.radians(np.median(pickups.lat)))
    xy = np.column_stack([east, pickups.lat - pickups.lat[0]]) * DEGREE_M
    bands = 24 // BAND_HOURS
    band = pickups.place * bands + pickups.slot % 24 // BAND_HOURS
    medoid, size = _clusters(xy, band, np.ones(len(xy)), radius_m)
    # The same door shows up in several bands: keep it once.
    medoid = medoid[_clusters(xy[medoid], pickups.place[medoid], size, radius_m)[0]]

    where = np.column_stack([xy, pickups.place * APART_M])
    _, nearest = KDTree(where[medoid]).query(where, distance_upper_bound=radius_m, workers=-1)
    backing = np.bincount(nearest, minlength=len(medoid) + 1)[:-1]
    kept = np.flatnonzero(backing >= settings.min_point_pickups)
    kept = kept[np.argsort(pickups.place[medoid[kept]], kind="stable")]
    number = np.full(len(medoid) + 1, -1)
    number[kept] = np.arange(len(kept))
    point, chosen = number[nearest], medoid[kept]
    places = Places(
        pickups.lat[chosen], pickups.lon[chosen], pickups.place[chosen], np.zeros((len(kept), 1))
    )
    none = np.broadcast_to(np.int32(-1), len(point))
    pickups = replace(pickups, place=point, origin=none, end_place=none)
    return Task(pickups.where(point >= 0), places, areas.drivers)


def _clusters(xy: Floats, group: Ints, weight: Floats, radius_m: float) -> tuple[Ints, Floats]:
    """In every group at once, take the densest disc again and again: its medoid row and weight.

    Unlike DBSCAN, this does not chain a busy street into one cluster.
    """
    cell = np.floor(xy * (BINS_A_RADIUS / radius_m)).astype(np.int64)
    order = np.lexsort((cell[:, 1], cell[:, 0], group))
    keys = np.column_stack([cell, group])[order]
    opens = np.r_[True, (keys[1:] != keys[:-1]).any(1)]
    bin_of = np.empty(len(xy), np.int64)
    bin_of[order] = np.cumsum(opens) - 1
    bins, left = keys[opens], np.bincount(bin_of, weight)
    pairs = KDTree(bins * [1, 1, APART_M]).query_pairs(BINS_A_RADIUS, output_type="ndarray")
    near = coo_array((np.ones(len(pairs), np.float32), pairs.T), (len(bins),) * 2).tocsr()

    cluster, count = np.full(len(bins), -1), 0
    for _ in range(POINTS_AN_AREA):
        density = (left + near @ left + near.T @ left) * (left > 0)
        peaks = _least(-density, bins[:, 2])
        peaks = peaks[density[peaks] > 0]
        label = np.zeros(len(bins))
        label[peaks] = count + 1 + np.arange(len(peaks))
        label = (label + near @ label + near.T @ label) * (left > 0)
        cluster[label > 0], left[label > 0] = label[label > 0] - 1, 0
        count += len(peaks)

    rows = np.flatnonzero(cluster[bin_of] >= 0)
    rows = rows[np.argsort(cluster[bin_of[rows]], kind="stable")]
    member = cluster[bin_of[rows]]
    size = np.bincount(member, weight[rows]).astype(float)
    centre = np.column_stack([np.bincount(member, x * weight[rows]) / size for x in xy[rows].T])
    # The member nearest the mean is the medoid under squared distance.
    return rows[_least(((xy[rows] - centre[member]) ** 2).sum(1), member)], size


def _least(values: Floats, group: Ints) -> Ints:
    """The first row with the least value in each run of a sorted `group`."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(group)))
    rows = np.flatnonzero(values == least)
    return rows[np.diff(group[rows], prepend=-1) > 0]
