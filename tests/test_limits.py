"""Past a limit, the refusal is quick and clear, within a cap on memory."""

import gzip
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

import hailmap
from hailmap import limits
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate

HEADER, ROW = b"driver,time,lat,lon,occupied\n", b"a,1716000000,37.77121,-122.41234,1\n"
TOP = HEADER + ROW * 3000
CPU_S, MEMORY_BYTES = 20, 2**30


def endless_line(path):
    with path.open("wb") as file:
        file.write(TOP)
        file.truncate(2**33)


def long_line(path):
    path.write_bytes(TOP + b"x" * 2 * limits.LINE_BYTES + b"\n" + ROW)


def wide_text(path):
    path.write_bytes((b"1," * 5000 + b"1\n") * 3)


def wide_parquet(path):
    pl.DataFrame({str(n): [n] for n in range(3000)}).write_parquet(path)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(TOP) + gzip.compress(ROW * 10**6) * 2)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", TOP + ROW * 2 * 10**6)


def nested(path):
    path.write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(TOP)))))


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER.decode().split(","))
        sheet.write(1_000_000, 16_000, "x")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (endless_line, "line 3002 is over 1,048,576 bytes"),
        (long_line, "line 3002 is over 1,048,576 bytes"),
        (wide_text, "over 2,000 columns"),
        (wide_parquet, "over 2,000 columns"),
        (gzip_bomb, "over 200 times its size"),
        (zip_bomb, "over 200 times its size"),
        (nested, "packed over 3 times"),
        (stray_cell, "reaches to WQK1000001"),
    ],
)
def test_a_file_past_a_limit_is_refused(write, message, tmp_path):
    write(tmp_path / "input")
    peak = "import atexit, resource, runpy; "
    peak += "atexit.register(lambda: print(open('/proc/self/status').read())); "
    peak += f"resource.setrlimit(resource.RLIMIT_CPU, ({CPU_S}, {CPU_S})); "
    peak += "runpy.run_module('hailmap', run_name='__main__')"
    command = [sys.executable, "-c", peak, "trips", "input", "--out", "trips.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert message in done.stderr
    assert int(done.stdout.partition("VmHWM:")[2].split()[0]) * 1024 < MEMORY_BYTES


def test_too_many_areas_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "AREAS", 50)
    with pytest.raises(hailmap.InputError, match="larger --cell-m"):
        hailmap.build(generate(cabs=2, days=1).fixes)


def test_too_many_answers_are_refused(model):
    queries = pl.select(lat=pl.repeat(CENTRE[0], 250_001), lon=CENTRE[1], time=1_716_000_000)
    with pytest.raises(hailmap.InputError, match="over 250,000 queries"):
        model.recommend_many(queries, top=100)


def test_a_fix_on_another_continent_does_not_grow_the_grid():
    fixes = generate(cabs=2, days=1).fixes
    stray = fixes[500].with_columns(pl.col("time") + pl.duration(seconds=1), lat=48.85, lon=2.35)
    plain = {"method": "busiest", "point_method": "Top-k"}
    clean, spoilt = (hailmap.build(rows, **plain) for rows in (fixes, pl.concat([fixes, stray])))
    assert spoilt.areas.keys.tolist() == clean.areas.keys.tolist()
    assert spoilt.facts["rejected"]["far from the city"] == 1
