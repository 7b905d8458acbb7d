"""The two kinds of Parquet timestamp that Polars does not read as they are meant."""

from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet

from hailmap.reading.formats.geometry import typed_geometries

FIXED_OFFSET_ZONE = "Etc/UTC"
"""Stands in for a zone such as '+05:30'. It is not 'UTC', which the file does not claim."""


def scan_parquet(source: Path | bytes) -> tuple[pl.LazyFrame, pa.parquet.FileMetaData]:
    """A Parquet file's rows and metadata. Arrow reads a file whose types Polars does not know."""
    parquet = ds.ParquetFileFormat()
    if isinstance(source, bytes):
        file = parquet.make_fragment(pa.py_buffer(source))
    else:
        file = parquet.make_fragment(str(source.absolute()), pa.fs.LocalFileSystem())
    schema = pa.schema(map(_without_fixed_offset, file.physical_schema))
    if schema.equals(file.physical_schema) and not typed_geometries(file.metadata):
        rows = pl.scan_parquet(source, glob=False)
    else:
        rows = pl.scan_pyarrow_dataset(ds.FileSystemDataset([file], schema, parquet))
    return rows, file.metadata


def _without_fixed_offset(field: pa.Field) -> pa.Field:
    """Polars knows only named zones. The values are in UTC whatever the zone is."""
    if pa.types.is_timestamp(field.type) and (field.type.tz or "").startswith(("+", "-")):
        return field.with_type(pa.timestamp(field.type.unit, FIXED_OFFSET_ZONE))
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_without_fixed_offset, field.type)))
    return field


def utc_columns(metadata: pa.parquet.FileMetaData) -> frozenset[str]:
    """The columns whose plain times are in UTC.

    Spark and Hive write instants as INT96. Arrow also writes local times so, and says which.
    """
    keys = metadata.metadata or {}
    if b"ARROW:schema" in keys and not any(key.startswith(b"org.apache.spark") for key in keys):
        return frozenset()
    columns = map(metadata.schema.column, range(metadata.num_columns))
    return frozenset(column.path for column in columns if column.physical_type == "INT96")
