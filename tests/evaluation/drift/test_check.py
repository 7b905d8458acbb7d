from dataclasses import replace

import polars as pl
import pytest
from polars import col

import hailmap
from hailmap.demo import demand, fleet, streets
from hailmap.demo.city import HOTSPOTS, to_degrees
from hailmap.demo.generate import generate
from hailmap.geo.distance import distance_m


def next_week(**options):
    """Another draw of the city, on the days after those of the tests' model."""
    return generate(1, days=7, **options).fixes.with_columns(col("time").dt.offset_by("14d"))


def changed(name, **values):
    return tuple(replace(spot, **values) if spot.name == name else spot for spot in HOTSPOTS)


def changes(results):
    return results.filter(kind="change", measure="pick-ups")


@pytest.fixture(scope="module")
def usual_week():
    return next_week()


@pytest.fixture(scope="module")
def dead_station():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demand, "HOTSPOTS", changed("Station", per_hour=0))
        return next_week()


def test_a_usual_week_passes_and_its_total_is_forecast(model, usual_week):
    found = hailmap.check(model, usual_week)
    assert not found.rebuild
    assert changes(found.results).is_empty()
    totals = found.results.filter(kind="total")
    assert totals["measure"].to_list() == ["pick-ups", "vacant hours"]
    assert (totals["seen"] / totals["forecast"]).to_list() == pytest.approx([1, 1], abs=0.06)


def test_half_the_fleet_is_no_change(model):
    found = hailmap.check(model, next_week(cabs=30))
    assert not found.rebuild
    assert "% below the forecast" in found.sections[0].paragraphs[0]


def test_a_dead_hotspot_fails_and_is_named(run, model_file, dead_station, tmp_path):
    dead_station.write_parquet(tmp_path / "week.parquet")
    done = run("check", model_file, "week.parquet", "--out", "out", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    first = changes(pl.read_csv(tmp_path / "out" / "results.csv")).row(0, named=True)
    assert first["place"].startswith("Station")
    assert (first["days"], first["hours"][-5:]) == ("workdays", "10:00")
    assert first["seen"] < first["forecast"] / 3
    for text in done.stdout, (tmp_path / "out" / "report.html").read_text():
        assert "Rebuild the model" in text
        assert first["place"] in text


def test_a_model_without_waits_is_checked_by_its_counts(model, usual_week, dead_station):
    model = replace(model, waits=None)
    assert not hailmap.check(model, usual_week).rebuild
    assert changes(hailmap.check(model, dead_station).results)["place"][0].startswith("Station")


def test_a_moved_hotspot_is_found_at_both_places(model, monkeypatch):
    lat, lon = to_degrees(-1500 - 1200j)
    for module in demand, streets, fleet:
        monkeypatch.setattr(module, "HOTSPOTS", changed("Offices", lat=lat, lon=lon))
    # The streets are cached, and hold each hotspot's doors.
    monkeypatch.setattr("hailmap.demo.generate.streets", streets.streets.__wrapped__)
    found = hailmap.check(model, next_week())
    assert found.rebuild
    largest = changes(found.results).head(2).sort(col("seen") - col("forecast"))
    old, new = largest.to_dicts()
    offices = next(spot for spot in HOTSPOTS if spot.name == "Offices")
    assert distance_m(old["lat"], old["lon"], offices.lat, offices.lon) < 400
    assert distance_m(new["lat"], new["lon"], lat, lon) < 400


def test_one_odd_day_is_no_change(model, usual_week, dead_station):
    is_odd = col("time").dt.weekday() == 3
    week = pl.concat([usual_week.filter(~is_odd), dead_station.filter(is_odd)])
    assert changes(hailmap.check(model, week).results).is_empty()


def test_a_changed_rhythm_fails(model, usual_week):
    found = hailmap.check(model, usual_week.with_columns(col("time").dt.offset_by("8h")))
    assert found.rebuild
    assert "The whole city" in changes(found.results)["place"]


def test_prepared_days_are_checked_from_after_the_model(model, generated, usual_week, tmp_path):
    seen = generated.fixes.filter(col("time").dt.day() >= 25)
    hailmap.prepare(pl.concat([seen, usual_week]), tmp_path)
    with pytest.raises(hailmap.InputError, match=r"up to 2024-05-26.*--days 7"):
        hailmap.check(model, tmp_path)
    found = hailmap.check(model, tmp_path, days=7)
    assert (found.manifest["first_day"], found.rebuild) == ("2024-05-27", False)


def test_another_city_and_thin_days_are_refused(model, usual_week):
    with pytest.raises(hailmap.InputError, match="this city's model"):
        hailmap.check(model, usual_week.with_columns(col("lat") + 1))
    with pytest.raises(hailmap.InputError, match="a check needs 200"):
        hailmap.check(model, usual_week.head(3000))
