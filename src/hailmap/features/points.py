"""Candidate points by spatio-temporal analysis: where an area's pick-ups gather, band by band."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints
from hailmap.features.task import Places, Task
from hailmap.geo.distance import DEGREE_M, east_of
from hailmap.geo.slots import HOURS, hour_of
from hailmap.settings import Learning

BAND_HOURS = 4
"""Each band of the day is clustered apart, so that a point of the night is not drowned out."""
POINTS_AN_AREA = 12
BINS_A_RADIUS = 3
"""Density is counted on square bins, this many to a point's radius."""
APART_M = 1e7
"""Groups are set this far apart along a third axis, so that one tree keeps them separate."""


def point_task(areas: Task, settings: Learning) -> Task:
    """Turn the choice among areas into one among points. A point's group is its area.

    A point is a real pick-up. Each pick-up goes to the nearest point of its area within
    `point_radius_m`, or is left out, and a point needs `min_point_pickups` of them.
    """
    pickups, radius_m = areas.pickups, settings.point_radius_m
    east = east_of(pickups.lon, pickups.lon[0]) * np.cos(np.radians(np.median(pickups.lat)))
    xy = np.column_stack([east, pickups.lat - pickups.lat[0]]) * DEGREE_M

    area_and_band = pickups.place * (HOURS // BAND_HOURS) + hour_of(pickups.slot) // BAND_HOURS
    medoids, sizes = _clusters(xy, area_and_band, np.ones(len(xy)), radius_m)
    # The same point shows up in several bands, so cluster the clusters.
    distinct, _ = _clusters(xy[medoids], pickups.place[medoids], sizes, radius_m)
    medoids = medoids[distinct]

    # A pick-up with no medoid in reach gets the index one past the last.
    xyz = np.column_stack([xy, pickups.place * APART_M])
    _, nearest = KDTree(xyz[medoids]).query(xyz, distance_upper_bound=radius_m, workers=-1)
    support = np.bincount(nearest, minlength=len(medoids) + 1)[:-1]
    kept = np.flatnonzero(support >= settings.min_point_pickups)
    kept = kept[np.argsort(pickups.place[medoids[kept]], kind="stable")]
    point_of_medoid = np.full(len(medoids) + 1, -1)
    point_of_medoid[kept] = np.arange(len(kept))
    point = point_of_medoid[nearest]

    at = pickups.where(medoids[kept])
    places = Places(at.lat, at.lon, group=at.place, pois=np.zeros((len(at), 1)))
    unknown = np.broadcast_to(np.int32(-1), len(point))
    pickups = replace(pickups, place=point, origin=unknown, end_place=unknown)
    return Task(pickups.where(point >= 0), places, areas.drivers)


def _clusters(xy: Floats, group: Ints, weight: Floats, radius_m: float) -> tuple[Ints, Floats]:
    """Cluster weighted positions within each group. Gives each cluster's medoid row and weight."""
    bins, bin_of_row = _bins(xy, group, radius_m / BINS_A_RADIUS)
    cluster = _densest_discs(bins, np.bincount(bin_of_row, weight).astype(float))[bin_of_row]

    rows = np.flatnonzero(cluster >= 0)
    rows = rows[np.argsort(cluster[rows], kind="stable")]
    cluster, xy, weight = cluster[rows], xy[rows], weight[rows]
    size = np.bincount(cluster, weight).astype(float)
    mean = np.column_stack([np.bincount(cluster, axis * weight) / size for axis in xy.T])
    # The member nearest the mean is the medoid under squared distance.
    squared_m = ((xy - mean[cluster]) ** 2).sum(1)
    return rows[_least(squared_m, cluster)], size


def _bins(xy: Floats, group: Ints, side_m: float) -> tuple[Ints, Ints]:
    """The distinct (x, y, group) bins, sorted by group, and the bin of each row."""
    keys = np.column_stack([np.floor(xy / side_m).astype(np.int64), group])
    order = np.lexsort((keys[:, 1], keys[:, 0], group))
    keys = keys[order]
    is_new = np.r_[True, (keys[1:] != keys[:-1]).any(1)]
    bin_of_row = np.empty(len(xy), np.int64)
    bin_of_row[order] = np.cumsum(is_new) - 1
    return keys[is_new], bin_of_row


def _densest_discs(bins: Ints, weight: Floats) -> Ints:
    """Each bin's cluster, or -1. Every round, each group's densest disc of free bins becomes one.

    Unlike DBSCAN, this does not chain a busy street into one cluster.
    """
    pairs = KDTree(bins * [1, 1, APART_M]).query_pairs(BINS_A_RADIUS, output_type="ndarray")
    near = coo_array((np.ones(len(pairs), np.float32), pairs.T), (len(bins),) * 2).tocsr()

    def disc_sums(values: Floats) -> Floats:
        return values + near @ values + near.T @ values

    cluster = np.full(len(bins), -1)
    count = 0
    for _ in range(POINTS_AN_AREA):
        free = cluster < 0
        density = disc_sums(weight * free) * free
        peaks = _least(-density, bins[:, 2])
        peaks = peaks[density[peaks] > 0]
        # A group has one peak, so summing over discs hands its label, from 1, to the bins around.
        peak_label = np.zeros(len(bins))
        peak_label[peaks] = 1 + np.arange(len(peaks))
        label = disc_sums(peak_label)
        taken = free & (label > 0)
        cluster[taken] = count + label[taken] - 1
        count += len(peaks)
    return cluster


def _least(values: Floats, group: Ints) -> Ints:
    """The first row with the least value in each run of a sorted `group`."""
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(group)))
    rows = np.flatnonzero(values == least)
    return rows[np.diff(group[rows], prepend=-1) > 0]
