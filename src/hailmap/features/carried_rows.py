"""The rows that a folder of prepared days keeps as they were read, for its next additions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from polars import col

from hailmap.features.prepared_index import Index, read_file, write_file
from hailmap.geo.clock import DAY_S
from hailmap.reading.inputs import Inputs
from hailmap.trips.tally import CARRIED, TIME

IDENTITY = cs.matches("^(driver|(start_|end_)?(time|lat|lon)|distance_m|fare)$")
"""Rows that agree in these columns are the same row."""


def read_carried(folder: Path, index: Index, start_s: int) -> Iterator[pl.DataFrame]:
    """The carried rows from `start_s` on. Files that end earlier are not opened."""
    for name in index.carried:
        if index.carried_until_s[name] >= start_s:
            yield read_file(folder, name).filter(start_s <= TIME)


def carry(folder: Path, index: Index, rows: pl.DataFrame) -> None:
    """Write rows as a file for each day, so that each day can be dropped in its turn."""
    rows = rows.with_columns(file=pl.lit(CARRIED, pl.UInt32), _day=TIME // DAY_S)
    for part in rows.partition_by("_day", include_key=False):
        name = write_file(folder, "carried", "rows", part)
        index.carried.append(name)
        index.carried_until_s[name] = part.select(TIME.max()).item()


def drop_carried(index: Index, before_s: int) -> None:
    """Take the files that end before a time off the index."""
    index.carried = [name for name in index.carried if index.carried_until_s[name] >= before_s]
    index.carried_until_s = {name: index.carried_until_s[name] for name in index.carried}


class KnownRows:
    """The hashes of some rows, by which the same rows are recognised when they come again."""

    def __init__(self, batches: Iterable[pl.DataFrame]) -> None:
        self._sorted = np.concatenate([np.zeros(0, np.uint64), *map(_hashes, batches)])
        self._sorted.sort()

    def holds(self, rows: pl.DataFrame) -> pl.Expr:
        """Whether each of these rows is known."""
        if not len(self._sorted):
            return pl.lit(False)
        hashes = _hashes(rows)
        nearest = self._sorted.take(self._sorted.searchsorted(hashes), mode="clip")
        return pl.lit(pl.Series(nearest == hashes))


def _hashes(rows: pl.DataFrame) -> np.ndarray:
    identity = rows.select(IDENTITY).cast({"driver": pl.String})
    return identity.select(sorted(identity.columns)).hash_rows().to_numpy()


def upgrade_carried(folder: Path, index: Index, inputs: Inputs) -> None:
    """Write again the files of earlier releases, with order IDs that match those of `inputs`."""
    hashes = _format_1_orders(inputs) if index.order_hash == "polars" else {}
    for name in [name for name in index.carried if name not in index.carried_until_s]:
        rows = read_file(folder, name)
        if "occupied" in rows:  # Format 1 knew only two statuses.
            rows = rows.cast({"occupied": pl.UInt8}).rename({"occupied": "status"})
        if hashes and "order" in rows:
            rows = rows.with_columns(col("order").replace(hashes))
        index.carried.remove(name)
        carry(folder, index, rows)
    index.order_hash = "blake2b"


def _format_1_orders(inputs: Inputs) -> dict[int, int]:
    """For each order in the inputs, the hash of its ID in format 1, and the present one.

    Batches keep only the present hash, so they are read again with the order's ID as the driver.
    """
    files = []
    for file in inputs.files:
        if "order" in file.layout.roles:
            roles = file.layout.roles | {"driver": file.layout.roles["order"]}
            files.append(replace(file, layout=replace(file.layout, columns=tuple(roles.items()))))
    hashes: dict[int, int] = {}
    for batch in replace(inputs, files=files).batches() if files else []:
        orders = batch.filter(col("order") != 0).unique("order")
        hashes.update(orders.select(col("driver").hash() | 1, "order").rows())
    return hashes
