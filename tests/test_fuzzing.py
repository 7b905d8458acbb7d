"""Damaged input gives a result that accounts for its rows, or an `InputError`, and nothing else."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import hailmap
from hailmap.advice import model_file as store
from hailmap.demo.generate import generate
from hailmap.reading.parse.positions import LON_FIRST, pairs, polylines
from hailmap.reading.parse.times import DATE_ORDERS, read_times
from hailmap.reading.parse.values import as_amount, as_degrees, as_seconds
from hailmap.reading.pois import read_pois
from hailmap.reading.queries import read_queries
from hailmap.settings import Classing, Format, Settings

ROUNDS = 40
PIECES = [
    b"",
    *b'\n \r \r\n " , ; \t \0 \xff \xef\xbb\xbf - . : e99 NaN [ { = 99999999999'.split(b" "),
]
CITY = generate(cabs=2, days=1)
FEATURE = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [143.9, -24]}}
SAMPLES = {
    "fixes": (CITY.fixes[:150].write_csv(), hailmap.extract_trips),
    "trips": (CITY.trips[:8].write_csv(), hailmap.extract_trips),
    "queries": (CITY.fixes[:5].write_csv(), lambda path: read_queries(path, "UTC", Format())),
    "pois": (CITY.pois[:5].write_csv(), lambda path: read_pois(path, Classing())),
    "geojson": (
        json.dumps({"features": [FEATURE | {"properties": {"tags": "{'shop': 'bakery'}"}}]}),
        lambda path: read_pois(path, Classing()),
    ),
    "config": (
        'gap_s = 900\ncell_m = 250\n[[files]]\nmatch = "*.csv"\ndatum = "bd09"\n',
        lambda path: Settings.of({"config": path}).for_file("a.csv"),
    ),
}


def damaged(content, rng):
    for _ in range(rng.integers(1, 6)):
        at = int(rng.random() ** 2 * len(content))
        content = content[:at] + PIECES[rng.integers(len(PIECES))] + content[at + rng.poisson(2) :]
    return content


@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_files(kind, tmp_path):
    (sample, read), rng, survived = SAMPLES[kind], np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        (tmp_path / "input").write_bytes(damaged(sample.encode(), rng))
        with suppress(hailmap.InputError):
            found = read(tmp_path / "input")
            survived += 1
            if kind in ("fixes", "trips"):
                assert found.trips.height <= found.tally.kept <= found.tally.rows
    assert survived or kind in ("config", "geojson")


CELLS = st.lists(
    st.lists(
        st.sampled_from(
            [*"-+.,:/ T([)]°W年", "0", "12", "31", "2024", "1e400", "9" * 20, "may", "pm"]
        ),
        max_size=14,
    ).map("".join)
    | st.text(max_size=12),
    min_size=1,
    max_size=5,
)


@settings(derandomize=True, deadline=None, max_examples=2 * ROUNDS)
@given(CELLS, st.sampled_from(DATE_ORDERS))
def test_any_cell_is_read_or_null(cells, order):
    column = pl.Series(cells)
    read = [
        read_times(column, order)["seconds"],
        as_degrees(column),
        as_amount(column, ","),
        as_seconds(column, ".", 60),
        *pairs(column, LON_FIRST),
        polylines(column, LON_FIRST)["start_lat"],
    ]
    for values in read:
        assert len(values) == len(cells)
        assert values.drop_nulls().is_finite().all()


def test_a_forged_manifest_builds_nothing_but_listed_types(model_file, tmp_path):
    """The checksum is right, so only the loader's own checks stand in the way."""
    arrays, path = load_file(model_file), tmp_path / "forged"
    forgeries = [
        "[]",
        "[" * 100_000,
        '{"array": "none"}',
        '{"type": "eval", "items": {}}',
        '{"type": "Model", "items": {}}',
        '{"type": "Grid", "items": {"cell_m": 1}}',
        '{"items": 3}',
    ]
    for manifest in forgeries:
        header = {"version": 1, "sha256": store._checksum(manifest, arrays), "manifest": manifest}
        save_file(arrays, path, {store.KEY: json.dumps(header)})
        with pytest.raises(hailmap.InputError, match=r"not a hailmap model|not registered"):
            hailmap.load(path)
