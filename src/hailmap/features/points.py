"""Candidate points by spatio-temporal analysis: where an area's pick-ups gather, band by band."""

from dataclasses import replace

import numpy as np
import polars as pl
from polars import col
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from hailmap.arrays import Bools, Floats, Ints
from hailmap.features.cabs import Cabs
from hailmap.features.task import Pickups, Places, Task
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


def point_task(areas: Task, cabs: Cabs, settings: Learning) -> Task:
    """Turn the choice among areas into one among points. A point's group is its area.

    A point is a real pick-up amid those of several cabs. Each pick-up goes to the nearest point
    of its area within `point_radius_m`, or is left out.

    Args:
        areas: The pick-ups, placed in areas.
        cabs: Who made each of them.
        settings: How near and how many the pick-ups and cabs of a point must be.
    """
    medoids, point = _points(areas.pickups, cabs, settings)
    at = areas.pickups.where(medoids)
    places = Places(at.lat, at.lon, group=at.place, pois=np.zeros((len(at), 1)))
    pickups = replace(areas.pickups, place=point).where(point >= 0)
    unknown = np.broadcast_to(np.int32(-1), len(pickups))
    pickups = replace(pickups, origin=unknown, end_place=unknown)
    if context := areas.context and areas.context.over_points(places.lat, places.lon):
        pickups = replace(pickups, context=context.at(pickups.time, pickups.place))
    return Task(pickups, places, areas.drivers, areas.clock, context)


def _points(pickups: Pickups, cabs: Cabs, settings: Learning) -> tuple[Ints, Ints]:
    """The pick-up that gives each point its position, and each pick-up's point, or -1."""
    radius_m, xyz = settings.point_radius_m, _positions(pickups)
    xy = xyz[:, :2]

    area_and_band = pickups.place * (HOURS // BAND_HOURS) + hour_of(pickups.slot) // BAND_HOURS
    medoids, sizes = _clusters(xy, area_and_band, np.ones(len(xy)), radius_m)
    # The same point shows up in several bands, so cluster the clusters.
    distinct, _ = _clusters(xy[medoids], pickups.place[medoids], sizes, radius_m)
    cluster, metres = _nearest(xyz, medoids[distinct], radius_m)

    # Nearest first, so that a daily rider's changing IDs all get the same cab number.
    members = np.flatnonzero(cluster >= 0)
    members = members[np.lexsort((metres[members], cluster[members]))]
    cab = cabs.where(members).numbers(cluster[members])
    members = members[_may_be_shown(cluster[members], cab, settings)]
    medoids = members[_medoids(xy[members], cluster[members], np.ones(len(members)))]
    medoids = medoids[np.argsort(pickups.place[medoids], kind="stable")]
    return medoids, _nearest(xyz, medoids, radius_m)[0]


def _positions(pickups: Pickups) -> Floats:
    """Metres east and north of the first pick-up, and the area along a third axis."""
    east = east_of(pickups.lon, pickups.lon[0]) * np.cos(np.radians(np.median(pickups.lat)))
    north = pickups.lat - pickups.lat[0]
    return np.column_stack([east * DEGREE_M, north * DEGREE_M, pickups.place * APART_M])


def _nearest(xyz: Floats, medoids: Ints, radius_m: float) -> tuple[Ints, Floats]:
    """For each row, which of the rows `medoids` is nearest within a radius, or -1, and how far."""
    metres, nearest = KDTree(xyz[medoids]).query(xyz, distance_upper_bound=radius_m, workers=-1)
    return np.where(np.isfinite(metres), nearest, -1), metres


def _may_be_shown(cluster: Ints, cab: Ints, settings: Learning) -> Bools:
    """Mark the pick-ups that may give a point its position.

    With `min_cabs` = 3, no cab counts for more pick-ups in a cluster than the third busiest there.
    So counted, the cluster needs `min_point_pickups`. Cabs above that limit may be collecting a
    regular rider, so their pick-ups are never marked.
    """
    pickups = pl.DataFrame({"cluster": cluster, "cab": cab})
    by_cab = pickups.group_by("cluster", "cab").len("count")
    count = col("count")
    limits = by_cab.group_by("cluster").agg(
        limit=count.top_k(settings.min_cabs).min(), cabs=pl.len()
    )
    support = pl.min_horizontal(count, "limit").sum().over("cluster")
    by_cab = by_cab.join(limits, "cluster").with_columns(
        marked=(col("cabs") >= settings.min_cabs)
        & (support >= settings.min_point_pickups)
        & (count <= col("limit"))
    )
    marked = pickups.join(by_cab, ["cluster", "cab"], "left", maintain_order="left")["marked"]
    return marked.to_numpy()


def _clusters(xy: Floats, group: Ints, weight: Floats, radius_m: float) -> tuple[Ints, Floats]:
    """Cluster weighted positions within each group. Gives each cluster's medoid row and weight."""
    bins, bin_of_row = _bins(xy, group, radius_m / BINS_A_RADIUS)
    cluster = _densest_discs(bins, np.bincount(bin_of_row, weight).astype(float))[bin_of_row]

    rows = np.flatnonzero(cluster >= 0)
    rows = rows[np.argsort(cluster[rows], kind="stable")]
    cluster, xy, weight = cluster[rows], xy[rows], weight[rows]
    return rows[_medoids(xy, cluster, weight)], np.bincount(cluster, weight).astype(float)


def _medoids(xy: Floats, cluster: Ints, weight: Floats) -> Ints:
    """The row nearest to the weighted mean of each run of a sorted `cluster`."""
    size = np.bincount(cluster, weight)[cluster]
    mean = np.column_stack([np.bincount(cluster, axis * weight)[cluster] / size for axis in xy.T])
    squared_m = ((xy - mean) ** 2).sum(1)
    return _least(squared_m, cluster)


def _bins(xy: Floats, group: Ints, side_m: float) -> tuple[Ints, Ints]:
    """The distinct (x, y, group) bins, sorted by group, and the bin of each row."""
    keys = np.column_stack([np.floor(xy / side_m).astype(np.int32), group.astype(np.int32)])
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
