import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hailmap
from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table
from hailmap.trips.engines import partition


@pytest.mark.parametrize("kind", ["flag", "stay", "records"])
def test_a_dominant_driver_is_taken_in_windows_with_the_same_result(kind, monkeypatch):
    city = generate(cabs=2, days=6)
    rows = {"flag": city.fixes, "stay": city.fixes.drop("occupied"), "records": city.trips}[kind]
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    whole = hailmap.extract_trips(rows)
    monkeypatch.setattr(partition, "BUCKET_ROWS", rows.height // 40)
    windowed = hailmap.extract_trips(rows)
    assert_frame_equal(windowed.trips, whole.trips)
    assert_frame_equal(windowed.searches, whole.searches)
    assert windowed.tally.rejected == whole.tally.rejected


def test_temporary_files_go_where_asked_and_never_stay(tmp_path):
    write_table(generate(cabs=2, days=1).fixes, tmp_path / "traces.csv")
    (scratch := tmp_path / "scratch").mkdir()

    def fail(stage, done, total):
        if stage == "Finding trips":
            assert any(path.is_file() for path in scratch.rglob("*"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hailmap.extract_trips(tmp_path / "traces.csv", temp_dir=str(scratch), progress=fail)
    assert list(scratch.iterdir()) == []
    with pytest.raises(hailmap.InputError, match="--temp-dir"):
        hailmap.extract_trips(tmp_path / "traces.csv", temp_dir=str(tmp_path / "none"))


def test_many_small_files_are_one_fleet(tmp_path):
    fixes = generate(cabs=3, days=1).fixes
    for number, part in enumerate(fixes.iter_slices(fixes.height // 200)):
        part.with_columns(pl.col("time").dt.epoch("s")).write_csv(tmp_path / f"{number}.csv")
    assert_frame_equal(hailmap.extract_trips(tmp_path).trips, hailmap.extract_trips(fixes).trips)
