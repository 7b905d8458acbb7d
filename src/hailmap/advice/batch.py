"""A table of queries in, a table of answers out."""

import hashlib
import json
from typing import Any

import numpy as np
import polars as pl
from polars import col

from hailmap import limits
from hailmap.advice.formatting import Labels, figures
from hailmap.advice.notes import note_texts
from hailmap.advice.respond import Answers
from hailmap.arrays import Ints
from hailmap.fleet.queries import Queries
from hailmap.geo.clock import LAST_QUERY_S, UNREADABLE_TIME
from hailmap.reading.formats.sources import Input
from hailmap.reading.queries import read_queries
from hailmap.settings import AskingMany


def table_queries(source: Input, timezone: str, asking: AskingMany) -> Queries:
    """Read a file or frame of queries. Positions are in `query_datum`."""
    most = min(limits.QUERIES, limits.ANSWERS // asking.top)
    table = read_queries(source, timezone, asking, most, asking.query_datum)
    readable = col("time").is_between(0, LAST_QUERY_S)
    lat, lon, time, driver = table.select(
        col("lat", "lon").fill_null(np.nan),
        pl.when(readable).then("time").otherwise(UNREADABLE_TIME),
        "driver",
    )
    return Queries(lat.to_numpy(), lon.to_numpy(), time.to_numpy(), driver.to_numpy())


def as_table(answers: Answers, labels: Labels) -> pl.DataFrame:
    """A row for each advised area. A query with no area gets one row, for its note."""
    listed = answers.ranked.area >= 0
    listed[:, 0] = True
    query, rank = np.nonzero(listed)
    area = answers.ranked.area[query, rank]
    point = answers.points[query, rank, 0]
    place = labels.places.number(answers, query, rank)
    found = figures(answers, query, rank)
    flags, note = np.unique(answers.notes[query], return_inverse=True)
    texts = [" ".join(note_texts(one)) or None for one in flags.tolist()]
    table = pl.DataFrame(
        {
            "query": query,
            "rank": rank + 1,
            "area": _gather(labels.of_area["area"].tolist(), area, pl.String),
            "lat": _gather(labels.of_area["lat"], area),
            "lon": _gather(labels.of_area["lon"], area),
            "score": found.pop("score"),
            "wait_min": found.pop("wait_min"),
            "point_lat": _gather(labels.point_lat, point),
            "point_lon": _gather(labels.point_lon, point),
            "note": _gather(texts, note, pl.String),
            "name": pl.Series(labels.places.names(answers, query, place).tolist(), dtype=pl.String),
            **found,
            "ask_again_min": answers.ranked.ask_again_min[query],
            "address": _gather(labels.places.address.tolist(), place, pl.String),
        }
    ).with_columns(advice_id=pl.format(f"{_digest(answers)}-{{}}", "query"))
    with_area = pl.when(col("area").is_not_null()).then(col("rank", "pickups"))
    return table.with_columns(with_area).fill_nan(None)


def _digest(answers: Answers) -> str:
    """Text that is the same only for the same queries with the same areas and waits."""
    asked, ranked = answers.queries, answers.ranked
    digest = hashlib.sha256(json.dumps(asked.driver.tolist(), default=str).encode())
    for values in (asked.lat, asked.lon, asked.time, ranked.area, ranked.wait_min.round(2)):
        digest.update(values.tobytes())
    return digest.hexdigest()[:20]


def _gather(values: Any, rows: Ints, kind: Any = pl.Float64) -> pl.Series:
    """The values in some rows, and null for row -1."""
    return pl.Series(values, dtype=kind).gather(pl.Series(rows).replace(-1, None))
