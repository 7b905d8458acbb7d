import json
import shlex

import polars as pl
import pytest
import shapely

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate
from hailmap.reading.formats.write import write_table

HERE = ("--lat", CENTRE[0], "--lon", CENTRE[1])


def test_the_demo_prints_a_command_that_gives_its_advice(run, run_process, tmp_path):
    demo = run("demo", cwd=tmp_path)
    assert "generated" in demo.stdout
    command, _, advice = demo.stdout.partition("$ hailmap ")[2].partition("\n")
    again = run_process(*shlex.split(command), cwd=tmp_path)
    assert again.stdout.count("\n") >= 6
    assert advice.startswith(again.stdout)


def test_traces_to_trips_to_a_model(run, tmp_path):
    fixes = generate(cabs=5, days=2).fixes
    write_table(fixes, tmp_path / "traces.csv")
    trips = run("trips", "traces.csv", "--out", "trips.csv", cwd=tmp_path)
    assert trips.stdout.startswith(f"{fixes.height:,} rows in = ")
    options = "--cell-m", 500, "--method", "busiest", "--point-method", "Top-k"
    assert run("build", "trips.csv", "--out", "m", *options, cwd=tmp_path).returncode == 0
    assert len(json.loads(run("recommend", tmp_path / "m", *HERE, "--json").stdout)["areas"]) == 5


def test_json_is_the_librarys_answer(run, model, model_file):
    printed = run(
        "recommend", model_file, *HERE, "--time", "2024-05-28T09:00", "--top", 2, "--json"
    )
    answer = json.loads(printed.stdout)
    expected = model.recommend(*CENTRE, "2024-05-28T09:00", top=2).to_dict()
    assert answer.pop("advice_id") != expected.pop("advice_id")
    assert answer == expected


def test_a_file_of_queries(run, model_file, tmp_path):
    (tmp_path / "q.csv").write_text(
        "lat,lon,time\n-24,143.9,2024-05-28T09:00\n5,5,2024-05-28T09:00"
    )
    run("recommend", model_file, "--queries", "q.csv", "--out", "a.csv", "--top", 2, cwd=tmp_path)
    answers = pl.read_csv(tmp_path / "a.csv")
    assert answers.select("query", "rank").rows() == [(0, 1), (0, 2), (1, None)]
    assert "outside the city" in answers["note"][2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build empty.csv --out m", "empty.csv"),
        ("build missing.csv --out m", "missing.csv"),
        ("build empty.csv --out empty.csv", "is part of the input"),
        ("trips . --out trips.csv", "is part of the input"),
        ("build x.csv --names empty.csv --out empty.csv", "is part of the input"),
        ("build x.csv --config empty.csv --out empty.csv", "is part of the input"),
        ("evaluate results.csv --out .", "is part of the input"),
        ("build empty.csv --out empty.csv/m", "empty.csv/m"),
        ("build empty.csv --out ..", "cannot be written"),
        ("build empty.csv --out m --device tpu", "cpu or gpu"),
        ("trips empty.csv --out trips.doc", ".parquet or .csv"),
        ("recommend empty.csv --lat 1 --lon 1", "not a hailmap model"),
        ("recommend missing --lat 1 --lon 1", "cannot be opened"),
        ("recommend m --lat 1", "--lat and --lon"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(run, tmp_path, arguments, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "results.csv").touch()
    refused = run(*arguments.split(), cwd=tmp_path)
    assert refused.returncode == 2
    assert message in refused.stderr


def test_build_keeps_names_and_no_pickup_zones_in_the_model(run, tmp_path):
    lat, lon = CENTRE
    halves = {
        "North": shapely.box(lon - 1, lat, lon + 1, lat + 1),
        "South": shapely.box(lon - 1, lat - 1, lon + 1, lat),
    }
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": box.__geo_interface__}
        for name, box in halves.items()
    ]
    districts = {"type": "FeatureCollection", "features": features}
    (tmp_path / "names.geojson").write_text(json.dumps(districts))
    (tmp_path / "west.geojson").write_text(
        shapely.to_geojson(shapely.box(lon - 1, lat - 1, lon, lat + 1))
    )
    write_table(generate(cabs=5, days=2).trips, tmp_path / "trips.csv")
    command = "build trips.csv --out m --method busiest --point-method Top-k --min-cabs 1"
    files = "--names names.geojson --no-pickup west.geojson"
    done = run(*command.split(), *files.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    areas = (
        hailmap.load(tmp_path / "m")
        .recommend(lat, lon, "2024-05-28T09:00", goal="demand", top=100)
        .areas
    )
    assert {(area.name, area.lat > lat) for area in areas} == {("North", True), ("South", False)}
    assert min(area.lon for area in areas) > lon
