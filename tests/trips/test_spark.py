import shutil
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java 17")
FRAME = """
import hailmap
from pyspark.sql import SparkSession
builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
with builder.getOrCreate() as spark:
    frame = spark.read.parquet("traces/*.parquet")
    hailmap.extract_trips(frame).trips.write_parquet("frame.parquet")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run):
    folder, fixes = tmp_path_factory.mktemp("spark"), generate(cabs=8, days=2).fixes
    for number, part in enumerate(fixes.iter_slices(fixes.height // 3 + 1)):
        write_table(part, folder / "traces" / f"{number}.parquet")
    assert run("trips", "traces", "--out", "local.parquet", cwd=folder).returncode == 0
    return folder


@needs_java
def test_spark_gives_the_local_trips_and_counts(folder, run):
    arguments = ("trips", "traces", "--out", "trips.parquet")
    local = run(*arguments, cwd=folder)
    spark = run(*arguments, "--engine", "spark", "--master", "local[2]", cwd=folder)
    assert spark.stdout == local.stdout, spark.stderr
    assert_frame_equal(*(pl.read_parquet(folder / f"{n}.parquet") for n in ("trips", "local")))


@needs_java
def test_a_spark_frame_is_valid_input(folder, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    subprocess.run([sys.executable, "-c", FRAME], cwd=folder, check=True)
    assert_frame_equal(*(pl.read_parquet(folder / f"{n}.parquet") for n in ("frame", "local")))


def test_without_java_the_message_says_what_to_install(folder, run, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    refused = run("trips", "traces", "--out", "none.csv", "--engine", "spark", cwd=folder)
    assert (refused.returncode, "Java 17" in refused.stderr) == (2, True)
