import polars as pl
import pytest

from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading


@pytest.fixture
def write(tmp_path):
    return lambda *lines, name="day.csv": (tmp_path / name).write_text("\n".join(lines), "utf-8")


@pytest.fixture
def read(tmp_path):
    return lambda **options: pl.concat(open_inputs(tmp_path, Reading(**options)).batches())
