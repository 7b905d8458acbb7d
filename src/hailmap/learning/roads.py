"""Learning the road graph from the fleet's own movement, with no map."""

import numpy as np
import polars as pl
from polars import col
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from hailmap.arrays import Floats, Ints
from hailmap.features.city import City
from hailmap.features.movement import trip_ends
from hailmap.geo.distance import distance_m, in_space
from hailmap.geo.grid import Grid
from hailmap.geo.roads import Roads
from hailmap.geo.slots import SLOT_WEIGHTS, SLOTS
from hailmap.reading.parse.positions import position

MIN_CROSSINGS = 2
PRIOR_M = 2000
"""An area's pace is the city's until cabs have driven about this far in it."""
USUAL_MIN_A_M = 1 / 300
"""18 km/h, for data whose trips all take no time."""
KERB_M = 100
"""Without tracks, two areas join where trips ended in touching squares of this size."""
HOPS = 6
CHECK_ORIGINS = 100
CHECK_M = (700, 5000)
"""Trips of about the length of an advised drive set the pace of each slot."""
PRIOR_TRIPS = 30


def learn_roads(city: City) -> Roads:
    areas = city.areas
    lats, lons = areas.centres
    rides = pl.DataFrame(
        {
            "a": city.task.pickups.place,
            "b": city.task.pickups.end_place,
            "minutes": city.task.pickups.trip_s / 60,
            "slot": city.task.pickups.slot,
        }
    ).filter(col("a") != col("b"), col("b") >= 0)
    a, b = rides["a"].to_numpy(), rides["b"].to_numpy()
    rides = rides.with_columns(metres=distance_m(lats[a], lons[a], lats[b], lons[b]))
    short = rides.filter(col("metres").is_between(*CHECK_M))
    minutes, metres = short.select(pl.sum("minutes", "metres")).row(0)
    min_a_m = minutes / metres if minutes else USUAL_MIN_A_M

    a, b, pace = _crossings(city) if city.activity.traffic.height else _touching(city)
    minutes = distance_m(lats[a], lons[a], lats[b], lons[b]) * pace * min_a_m
    edges = _both_ways(pl.DataFrame([a, b, minutes], rides[:, :3].schema, orient="col"))
    graph = _graph(_with_hops(edges, rides, len(areas), min_a_m), len(areas))
    return Roads(graph.indptr, graph.indices, graph.data, _pace(graph, short), min_a_m)


def _crossings(city: City) -> tuple[Ints, Ints, Floats]:
    """Neighbouring areas that cabs drove between, and their pace relative to the city's."""
    traffic = city.activity.traffic.drop("day").group_by("key", "to").sum().sort("key", "to")
    a, b = (city.areas.number(traffic[name].to_numpy()) for name in ("key", "to"))
    seconds, metres = (
        np.bincount(a[a >= 0], traffic[name].to_numpy()[a >= 0], len(city.areas))
        for name in ("seconds", "metres")
    )
    usual = (seconds.sum() + 1) / (metres.sum() + 1)
    pace = (seconds / usual + PRIOR_M) / (metres + PRIOR_M)
    pairs = pl.DataFrame({"a": np.minimum(a, b), "b": np.maximum(a, b), "steps": traffic["steps"]})
    pairs = pairs.group_by("a", "b").sum().filter(col("steps") >= MIN_CROSSINGS)
    pairs = pairs.filter(col("a") >= 0, col("a") != col("b"))
    a, b = pairs["a"].to_numpy(), pairs["b"].to_numpy()
    return a, b, (pace[a] + pace[b]) / 2


def _touching(city: City) -> tuple[Ints, Ints, Floats]:
    kerbs = Grid(KERB_M)
    lat, lon = position(trip_ends(city.activity.trips))
    square, first = np.unique(kerbs.locate(lat, lon), return_index=True)
    area = city.areas.at(lat[first], lon[first])
    pairs = KDTree(in_space(*kerbs.centre(square))).query_pairs(1.5 * KERB_M, output_type="ndarray")
    a, b = area[pairs].T
    joined = (a != b) & (a >= 0) & (b >= 0)
    return a[joined], b[joined], np.ones(joined.sum())


def _both_ways(edges: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([edges, edges.with_columns(a="b", b="a")])


def _graph(edges: pl.DataFrame, size: int) -> csr_array:
    edges = edges.group_by("a", "b").agg(pl.min("minutes")).sort("a", "b")
    a, b = (edges[name].to_numpy().astype(np.int32) for name in "ab")
    return csr_array((edges["minutes"].to_numpy(), (a, b)), (size, size))


def _with_hops(edges: pl.DataFrame, rides: pl.DataFrame, size: int, min_a_m: float) -> pl.DataFrame:
    """Join what the graph leaves apart by the shortest trips that really led there."""
    parts = connected_components(_graph(edges, size))[1]
    rides = rides.filter(parts[rides["a"]] != parts[rides["b"]])
    hops = _both_ways(rides).group_by("a", "b").agg(pl.median("minutes"), pl.first("metres"))
    hops = hops.with_columns(col("minutes").clip(col("metres") * min_a_m / 2))
    hops = hops.sort("metres", "a", "b").drop("metres")
    while True:
        part = pl.Series(connected_components(_graph(edges, size))[1])
        here, there = pl.lit(part).gather(col("a")), pl.lit(part).gather(col("b"))
        hops = hops.with_columns(part=here).filter(here != there)
        main = np.bincount(part).argmax()
        if hops.is_empty():
            return edges
        joining = hops.filter(col("part") != main).group_by("part").head(HOPS).drop("part")
        edges = pl.concat([edges, _both_ways(joining)])


def _pace(graph: csr_array, rides: pl.DataFrame) -> Floats:
    """Real minutes for each minute on the graph, by slot."""
    origins = np.sort(
        np.argsort(-np.bincount(rides["a"], minlength=1), kind="stable")[:CHECK_ORIGINS]
    )
    rides = rides.filter(col("a").is_in(origins.tolist()))
    planned = dijkstra(graph, indices=origins)[origins.searchsorted(rides["a"]), rides["b"]]
    # Trips with a stop or a detour say nothing about the way.
    real = np.minimum(rides["minutes"].to_numpy(), 3 * planned)
    real, planned = (
        SLOT_WEIGHTS["adjacent"] @ np.bincount(rides["slot"], minutes, SLOTS)
        for minutes in (real, planned)
    )
    if not real.any():
        return np.ones(SLOTS)
    prior = PRIOR_TRIPS * planned.sum() / rides.height
    return (real + prior * real.sum() / planned.sum()) / (planned + prior)
