import shutil
import socket
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java 17")
FRAME = """
import os, subprocess, sys
import hailmap
from pyspark.sql import SparkSession
port, client = sys.argv[1:]
config = {
    "spark.ui.enabled": "false",
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": port,
}
with SparkSession.builder.master("local[2]").config(map=config).getOrCreate() as spark:
    frame = spark.read.parquet("traces/*.parquet")
    hailmap.extract_trips(frame).trips.write_parquet("frame.parquet")
    remote = os.environ | {"SPARK_REMOTE": f"sc://127.0.0.1:{port}", "PATH": "", "JAVA_HOME": ""}
    subprocess.run([sys.executable, "-c", client], env=remote, check=True)
"""
CONNECT = """
import hailmap
from pyspark.sql import SparkSession
found = hailmap.extract_trips("traces", engine="spark")
assert found.tally.summary() == hailmap.extract_trips("traces").tally.summary()
found.trips.write_parquet("connect-files.parquet")
frame = SparkSession.builder.getOrCreate().read.parquet("traces/*.parquet")
hailmap.extract_trips(frame).trips.write_parquet("connect-frame.parquet")
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run):
    folder, fixes = tmp_path_factory.mktemp("spark"), generate(cabs=8, days=2).fixes
    for number, part in enumerate(fixes.iter_slices(fixes.height // 3 + 1)):
        write_table(part, folder / "traces" / f"{number}.parquet")
    assert run("trips", "traces", "--out", "local.parquet", cwd=folder).returncode == 0
    return folder


@needs_java
def test_a_spark_frame_and_spark_connect_give_the_local_trips_and_counts(folder, monkeypatch):
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    subprocess.run([sys.executable, "-c", FRAME, free_port(), CONNECT], cwd=folder, check=True)
    for name in ("frame", "connect-files", "connect-frame"):
        assert_frame_equal(*(pl.read_parquet(folder / f"{n}.parquet") for n in (name, "local")))


def test_a_connect_server_that_is_not_there_is_reported(folder, run_process, monkeypatch):
    monkeypatch.setenv("SPARK_REMOTE", f"sc://127.0.0.1:{free_port()}")
    refused = run_process("trips", "traces", "--out", "none.csv", "--engine", "spark", cwd=folder)
    assert (refused.returncode, "Connection refused" in refused.stderr) == (2, True), refused.stderr


def test_a_connect_url_is_no_master(folder):
    with pytest.raises(hailmap.InputError, match="put its sc:// URL in SPARK_REMOTE"):
        hailmap.extract_trips(folder / "traces", engine="spark", master="sc://127.0.0.1")


def test_without_java_the_message_says_what_to_install(folder, run_process, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    refused = run_process("trips", "traces", "--out", "none.csv", "--engine", "spark", cwd=folder)
    assert (refused.returncode, "Java 17" in refused.stderr) == (2, True)
