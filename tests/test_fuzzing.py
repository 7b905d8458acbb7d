"""Damaged input gives a result that accounts for its rows, or an `InputError`, and nothing else."""

import json
import tomllib
from collections import Counter
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import hailmap
from hailmap.advice.model_file import container
from hailmap.demo.generate import generate
from hailmap.reading.inputs import open_inputs
from hailmap.reading.parse.positions import LON_FIRST, pairs, polylines
from hailmap.reading.parse.times import DATE_ORDERS, read_times
from hailmap.reading.parse.values import as_amount, as_degrees, as_seconds
from hailmap.reading.pois import read_pois
from hailmap.reading.queries import read_queries
from hailmap.settings import Classing, Format, Reading, Settings

ROUNDS = 40
PIECES = [
    b"",
    *b'\n \r \r\n " , ; \t \0 \xff \xef\xbb\xbf - . : e99 NaN [ { = 99999999999'.split(b" "),
]
CITY = generate(cabs=2, days=1)
FEATURE = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [143.9, -24]}}
TABLES = {
    "fixes": (CITY.fixes[:150], lambda path: pl.concat(open_inputs(path, Reading()).batches())),
    "trips": (CITY.trips[:30], lambda path: pl.concat(open_inputs(path, Reading()).batches())),
    "queries": (CITY.fixes[:30], lambda path: read_queries(path, "UTC", Format())),
    "pois": (CITY.pois[:30], lambda path: read_pois(path, Classing())),
}


def damaged(content, rng):
    for _ in range(rng.integers(1, 6)):
        at = int(rng.random() ** 2 * len(content))
        content = content[:at] + PIECES[rng.integers(len(PIECES))] + content[at + rng.poisson(2) :]
    return content


@pytest.mark.parametrize("kind", TABLES)
def test_damage_to_some_lines_leaves_every_other_row_as_it_was(kind, tmp_path):
    (table, read), rng, path = TABLES[kind], np.random.default_rng(0), tmp_path / "input"
    header, *lines = table.write_csv().encode().splitlines(keepends=True)

    def rows(lines):
        path.write_bytes(header + b"".join(lines))
        return read(path).drop("line", strict=False).rows()

    clean = rows(lines)
    assert len(clean) == table.height
    refused = 0
    for _ in range(ROUNDS):
        hit = set(rng.choice(len(lines), 3))
        spoilt = [damaged(x[:-1], rng) + b"\n" if at in hit else x for at, x in enumerate(lines)]
        intact = Counter(row for at, row in enumerate(clean) if at not in hit)
        try:
            assert not intact - Counter(rows(spoilt))
        except hailmap.InputError:
            refused += 1
    assert refused < ROUNDS / 4


@pytest.mark.parametrize("kind", ["fixes", "trips"])
def test_damage_anywhere_leaves_every_line_in_the_account(kind, tmp_path):
    rng, path, read = np.random.default_rng(0), tmp_path / "input", 0
    for _ in range(ROUNDS):
        content = damaged(TABLES[kind][0].write_csv().encode(), rng)
        path.write_bytes(content)
        with suppress(hailmap.InputError):
            tally = hailmap.extract_trips(path).tally
            read += 1
            assert tally.rows == len(content.splitlines()) - 1
    assert read > ROUNDS / 4


def test_damaged_geojson_is_refused_or_gives_each_feature(tmp_path):
    rng, path, read = np.random.default_rng(0), tmp_path / "input", 0
    features = [FEATURE | {"properties": {"name": "x" * 900, "tags": "{'shop': 'bakery'}"}}] * 2
    for _ in range(2 * ROUNDS):
        path.write_bytes(damaged(json.dumps({"features": features}).encode(), rng))
        with suppress(hailmap.InputError):
            pois = read_pois(path, Classing())
            read += 1
            assert pois.height == len(json.loads(path.read_bytes())["features"])
    assert read


def test_a_damaged_config_is_refused_or_gives_what_it_says(tmp_path):
    rng, path, read = np.random.default_rng(0), tmp_path / "input", 0
    config = f'# {"x" * 60}\ngap_s = 700\n[[files]]\nmatch = "*.csv"\ndatum = "bd09"\n'
    for _ in range(5 * ROUNDS):
        path.write_bytes(damaged(config.encode(), rng))
        with suppress(hailmap.InputError):
            found = Settings.of({"config": path}).for_file("a.csv")
            read += 1
            written = tomllib.loads(path.read_text("utf-8-sig"))
            assert found.gap_s == written.get("gap_s", Settings().gap_s)
    assert read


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
        header = {
            "version": 2,
            "sha256": container._checksum(manifest, arrays),
            "manifest": manifest,
        }
        save_file(arrays, path, {container.KEY: json.dumps(header)})
        with pytest.raises(hailmap.InputError, match=r"not a hailmap model|not registered"):
            hailmap.load(path)
