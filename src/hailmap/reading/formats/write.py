"""Writing a table as Parquet or CSV."""

import io
import os
from pathlib import Path

import polars as pl
import polars.selectors as cs

from hailmap.atomic_write import replacing
from hailmap.errors import InputError
from hailmap.reading.parse.daylight_saving import iso_text
from hailmap.reading.parse.values import FORMULA


def table_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: unknown format. End the name in .parquet or .csv.")
    return suffix


def write_table(table: pl.DataFrame, path: str | os.PathLike[str], private: bool = False) -> None:
    suffix = table_format(path)
    with replacing(path, private) as file:
        if suffix == ".parquet":
            # Polars would turn a full disk into an error of its own.
            table.write_parquet(buffer := io.BytesIO())
            file.write(buffer.getbuffer())
        else:
            text = cs.by_dtype(pl.String, pl.Categorical).cast(pl.String)
            times = map(iso_text, table.select(cs.datetime(time_zone="*")))
            table.with_columns(text.str.replace(f"^{FORMULA}", "'$1"), *times).write_csv(file)
