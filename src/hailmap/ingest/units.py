"""The unit of a column of trip distances."""

from math import log

import polars as pl

from hailmap.geo.distance import distance_m
from hailmap.ingest.cells import Table, title
from hailmap.ingest.roles import Roles
from hailmap.ingest.values import as_amount, as_degrees
from hailmap.ingest.vocabulary import UNITS_M, words_of

ENDS = ("start_lat", "start_lon", "end_lat", "end_lon")
DETOUR = 1.3
"""A ride's usual length over the straight line. It parts kilometres from miles."""
SHORTEST_LINE_M = 300


def distance_unit_m(decimals: dict[Table, str], roles: Roles) -> float | None:
    """Metres in the unit, by the column's name or else by the straight lines of sampled trips.

    `decimals` holds some tables with the same columns, and the decimal mark of each.
    """
    column = roles["distance"]
    for word in words_of(title(next(iter(decimals)), column)):
        if word in UNITS_M:
            return UNITS_M[word]
    ratios = []
    for table, decimal in decimals.items():
        line_m = distance_m(*(as_degrees(table.sample[roles[role]]) for role in ENDS))
        distance = as_amount(table.sample[column], decimal)
        ratios.append((line_m / distance).filter((line_m > SHORTEST_LINE_M) & (distance > 0)))
    ratio = pl.concat(ratios).median()
    if not isinstance(ratio, float):
        return None
    return min(set(UNITS_M.values()), key=lambda unit_m: abs(log(unit_m / ratio / DETOUR)))
