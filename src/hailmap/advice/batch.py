"""A table of queries in, a table of answers out."""

from typing import Any

import numpy as np
import polars as pl
from polars import col

from hailmap import limits
from hailmap.advice.answers import Queries
from hailmap.advice.model import YEARS, Model, datums_of
from hailmap.advice.notes import spelled
from hailmap.advice.ranking import answer
from hailmap.geo.clock import DAY_S
from hailmap.geo.datums import to_wgs84
from hailmap.planning.candidates import BLOCK_ROWS
from hailmap.reading.formats.sources import Input
from hailmap.reading.queries import read_queries
from hailmap.settings import AskingMany


def answer_table(model: Model, source: Input, options: dict[str, Any]) -> pl.DataFrame:
    asking = AskingMany.of(options)
    most = min(limits.QUERIES, limits.ANSWERS // asking.top)
    table = read_queries(source, model.clock.timezone, asking, most)
    time = col("time")
    numbers = {name: model.driver_number(name) for name in table["driver"].drop_nulls().unique()}
    table = table.select(
        col("lat", "lon").fill_null(np.nan),
        pl.when(time.is_between(0, len(YEARS) * 365 * DAY_S)).then(time).otherwise(-1),
        col("driver").replace_strict(numbers, default=0, return_dtype=pl.Int64),
    )
    lat, lon, seconds, drivers = (column.to_numpy() for column in table)
    query_datum, datum = datums_of(asking)
    queries = Queries(*to_wgs84(lat, lon, query_datum), seconds, drivers)
    answers = answer(model, queries, asking, np.zeros(len(model.areas)) if asking.spread else None)

    query, column = np.nonzero((answers.area >= 0) | (np.arange(asking.top) == 0))
    area = answers.area[query, column]
    driver, slot = np.maximum(queries.driver, 0)[query], answers.slot[query]
    point = np.full(len(area), -1)
    for start in range(0, len(area), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        point[block] = model.points.ranked(driver[block], slot[block], area[block])[:, 0]
    point[area < 0] = -1

    def gather(values: Any, rows: Any, kind: Any = pl.Float64) -> pl.Series:
        return pl.Series(values, dtype=kind).gather(pl.Series(rows).replace(-1, None))

    lats, lons, point_lats, point_lons = model.positions(datum)
    figures = {name: values[query, column] for name, values in answers.figures.items()}
    notes, note = np.unique(answers.notes[query], return_inverse=True)
    return pl.DataFrame(
        {
            "query": query,
            "rank": pl.Series(np.where(area < 0, 0, column + 1)).replace(0, None),
            "area": gather(model.areas.names(np.arange(len(lats))), area, pl.String),
            "lat": gather(lats, area),
            "lon": gather(lons, area),
            "score": figures.pop("score"),
            "wait_min": figures.pop("wait_min"),
            "point_lat": gather(point_lats, point),
            "point_lon": gather(point_lons, point),
            "note": gather([" ".join(spelled(n)) or None for n in notes.tolist()], note, pl.String),
            "name": gather([name or None for name in model.map_info.names], area, pl.String),
            **figures,
            "pickups": pl.Series(np.where(area < 0, -1, figures["pickups"])).replace(-1, None),
        }
    ).fill_nan(None)
