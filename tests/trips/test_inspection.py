import hashlib
from datetime import date

import polars as pl
import pytest

import hailmap
from hailmap.evaluation.manifest import manifest
from hailmap.settings import AskingMany, Extraction, Judging

EIGHT = 1715958000  # 08:00 on 17 May 2024 in San Francisco


@pytest.fixture
def fleet(tmp_path):
    def fixes(day):
        return [(EIGHT + day * 86400 + 60 * i, 37.7511 + i / 500, i // 5 % 2) for i in range(15)]

    folder = tmp_path / "fleet"
    folder.mkdir()
    for cab in "12":
        rows = "".join(f"{t},{lat:.4f},-122.4213,{on}\n" for t, lat, on in fixes(0))
        (folder / f"cab{cab}.csv").write_text(f"time,lat,lon,occupied\n{rows}{EIGHT},0,0,0\n")
    rows = "".join(f"X;-122.4213;{lat:.4f};{t};{on}\n" for t, lat, on in fixes(2))
    (folder / "other.txt").write_text(rows)
    (folder / "empty.csv").touch()
    return folder


def test_findings(fleet):
    pois = pl.DataFrame({"lat": 37.7611, "lon": -122.4213, "category": ["bakery", "xyzzy"]})
    found = hailmap.inspect(fleet, pois)
    assert [len(group.names) for group in found.groups] == [2, 1]
    assert found.groups[1].settings["columns"] == "time=4,lat=3,lon=2,driver=1,occupied=5"
    assert [*found.examples.values()] == [[(str(fleet / f"cab{cab}.csv"), 17) for cab in "12"]]
    assert (found.tally.rows, found.tally.kept, found.pickups_by_hour[8]) == (47, 45, 3)
    assert (found.missing_days, found.interval_s) == ([date(2024, 5, 18)], 60)
    assert (found.pois.classed, found.pois.pickups_near) == (1, 1)
    assert found.pois.unmapped == {"xyzzy": 1}


def test_no_trip_is_a_finding():
    fixes = pl.DataFrame({"time": EIGHT, "lat": 0.0, "lon": 0.0, "occupied": [0, 1]})
    found = hailmap.inspect(fixes, timezone="UTC")
    assert (found.tally.rows, found.tally.kept, found.trips, found.missing_days) == (2, 0, 0, [])


def test_written_decisions_repeat_the_reading(fleet, tmp_path, run):
    config, out = tmp_path / "city.toml", tmp_path / "trips.csv"
    done = run("inspect", fleet, "--gap-s", 10, "--write", config)
    assert "--separator ';'" in done.stdout
    assert 'match = "cab*.csv"' in config.read_text()
    again = hailmap.inspect(fleet, config=config)
    assert (again.groups, again.trips) == (hailmap.inspect(fleet).groups, 0)
    done = run("trips", fleet, "--config", config, "--gap-s", 600, "--out", out)
    assert "3 trips" in done.stdout


def test_each_command_takes_its_own_keys(tmp_path):
    config = tmp_path / "city.toml"
    config.write_text('top = 2\nseparator = ";"\n[[files]]\nmatch = "a*"\ndatum = "bd09"\n')
    asking = AskingMany.of({"config": config})
    assert (asking.top, asking.separator) == (2, None)
    assert Extraction.of({"config": config}).for_file("x/a.csv").datum == "bd09"
    assert Extraction.of({"config": config, "datum": "wgs84"}).for_file("a.csv").datum == "wgs84"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gap = 5", "Unknown setting gap"),
        ('gap_s = "60"', "a whole number"),
        ("[[files]]\ndatum = 'bd09'", "match"),
        ("[[files]]\nmatch = '*'\ngap_s = 60", "Unknown setting gap_s"),
        ("gap_s", "not UTF-8 TOML"),
    ],
)
def test_faulty_config_files_are_refused(tmp_path, text, message):
    (tmp_path / "city.toml").write_text(text)
    with pytest.raises(hailmap.InputError, match=message):
        Extraction.of({"config": tmp_path / "city.toml"})


def test_the_manifest_identifies_inputs(fleet):
    record = manifest(fleet / "cab1.csv", pl.DataFrame({"lat": [1.0, 2.0]}), Judging())
    digest = hashlib.sha256((fleet / "cab1.csv").read_bytes()).hexdigest()
    assert record["inputs"] == [{"name": "cab1.csv", "sha256": digest}]
    assert record["pois"][0]["rows"] == 2
