import bz2
import gzip
import io
import lzma
import zipfile

import polars as pl
import pytest
from xopen import xopen

from hailmap.errors import InputError
from hailmap.reading.inputs import open_inputs
from hailmap.settings import Reading

TRACE = b"time,lat,lon,occupied\n1700000000,37.771,-122.411,1\n"


def drivers(source):
    return pl.concat(open_inputs(source, Reading()).batches())["driver"].to_list()


def test_folders_globs_and_lists(tmp_path):
    for name in ("a.csv", "may/b.csv", "may/.c.csv", ".git/d.csv", "[e].txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(TRACE)
    assert drivers(tmp_path) == ["[e]", "a", "b"]
    assert drivers(f"{tmp_path}/**/*.csv") == ["a", "b"]
    assert drivers([tmp_path / "[e].txt", tmp_path / "may", tmp_path / "may/b.csv"]) == ["[e]", "b"]


def test_archives_are_known_by_content(tmp_path):
    (tmp_path / "a.csv").write_bytes(gzip.compress(TRACE))
    with zipfile.ZipFile(tmp_path / "fleet", "w") as archive:
        archive.writestr("may/b.csv", TRACE)
        archive.writestr("may/c.csv.gz", gzip.compress(TRACE))
        archive.writestr("__MACOSX/may/b.csv", b"\0\1")
    assert drivers(tmp_path) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "content", [gzip.compress(TRACE, mtime=0)[:-12], b"PK\3\4 cut", b"PAR1 cut"]
)
def test_a_damaged_file_is_refused_and_not_skipped(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(TRACE)
    (tmp_path / "b").write_bytes(content)
    with pytest.raises(InputError, match="b: cannot be read"):
        drivers(tmp_path)


def test_a_missing_path(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        drivers(tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("suffix", "level"), [*(("bz2", level) for level in range(1, 10)), ("xz", 6), ("zst", 3)]
)
def test_each_compression(tmp_path, suffix, level):
    (tmp_path / "a.csv").write_bytes(TRACE)
    with xopen(tmp_path / f"b.csv.{suffix}", "wb", level, threads=0) as file:
        file.write(TRACE)
    assert drivers(tmp_path) == ["a", "b"]


def test_a_wrong_extension_does_not_matter(tmp_path):
    (tmp_path / "a.gz").write_bytes(TRACE)
    (tmp_path / "b.gz").write_bytes(bz2.compress(lzma.compress(TRACE)))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("c.xz", TRACE)
    (tmp_path / "fleet.bz2").write_bytes(gzip.compress(packed.getvalue()))
    assert drivers(tmp_path) == ["a", "b", "c"]


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_damage_inside_a_compressed_file_is_refused(tmp_path, codec):
    packed = codec.compress(TRACE * 100)
    (tmp_path / "a").write_bytes(packed[:10] + b"\xff" * 20 + packed[30:])
    with pytest.raises(InputError, match="a: cannot be read"):
        drivers(tmp_path)
