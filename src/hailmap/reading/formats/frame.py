"""A frame, a Parquet file or a sheet as a table."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property

import polars as pl

from hailmap import limits
from hailmap.errors import InputError
from hailmap.reading.formats.table import (
    BATCH_ROWS,
    SAMPLE_ROWS,
    check_width,
    column_numbers,
    no_rows,
    not_empty,
    tidy,
)


class FrameTable:
    """A table that is already in columns: a frame, a Parquet file or a sheet."""

    encoding: str | None = None
    separator: str | None = None
    utc_columns: Collection[str] = ()
    """The names of the columns whose plain times the file's format defines as UTC."""

    def __init__(
        self, name: str, frame: pl.LazyFrame, header: tuple[str, ...] | None, skip: int = 0
    ) -> None:
        self.name, self.header, self.skip = name, header, skip
        with reporting_damage(name):
            check_width(name, width := frame.collect_schema().len())
            names = column_numbers(width)
            self.frame = frame.select(pl.nth(at).alias(name) for at, name in enumerate(names))
            self.rows_estimate: int = frame.select(pl.len()).collect().item()
            if not self.rows_estimate:
                raise no_rows(header)
        if self.rows_estimate > limits.FILE_ROWS:
            raise InputError(f"{name}: has over {limits.FILE_ROWS:,} rows. Split it.")
        self.likeness: Hashable = self

    @cached_property
    def sample(self) -> pl.DataFrame:
        with reporting_damage(self.name):
            return not_empty(tidy(self.frame.head(SAMPLE_ROWS).collect(), self.header))

    def chunks(self, columns: Collection[str], numeric: Collection[str]) -> Iterator[pl.DataFrame]:
        rows = self.frame.select(*columns).with_row_index("line", self.skip + 1)
        with reporting_damage(self.name):
            for chunk in rows.collect_batches(chunk_size=BATCH_ROWS):
                yield tidy(chunk, self.header)


@contextmanager
def reporting_damage(
    name: str, damage: type[Exception] = pl.exceptions.PolarsError
) -> Iterator[None]:
    """Turn a reader's error into an `InputError` that names the file."""
    try:
        yield
    except (damage, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot be read ({cause}). Copy or export it again.") from error
