import h3
import pytest

import hailmap
from hailmap.demo.city import CENTRE


def test_a_model_on_hexagons_advises_h3_cells_that_hold_their_points(generated):
    model = hailmap.build(generated.fixes, h3=9, method="busiest", point_method="Top-k")
    areas = model.recommend(lat=CENTRE[0], lon=CENTRE[1], time="2024-05-20T08:30").to_dict()[
        "areas"
    ]
    assert len(areas) == 5
    assert any(area["points"] for area in areas)
    for area in areas:
        assert (area["lat"], area["lon"]) == pytest.approx(
            h3.cell_to_latlng(area["area"]), abs=1e-5
        )
        for point in area["points"]:
            assert h3.latlng_to_cell(point["lat"], point["lon"], 9) == area["area"]


def test_hexagons_and_zones_are_refused_together(generated, tmp_path):
    with pytest.raises(hailmap.InputError, match="drop --h3 or --zones"):
        hailmap.build(generated.fixes, h3=9, zones="zones.geojson")
    with pytest.raises(hailmap.InputError, match="drop --zones"):
        hailmap.prepare(generated.fixes, tmp_path, h3=9, zones="zones.geojson")


def test_an_evaluation_runs_on_hexagons(generated, run, tmp_path):
    generated.fixes.head(generated.fixes.height // 4).write_parquet(tmp_path / "fixes.parquet")
    options = ["--experiments", "methods", "--methods", "busiest", "--seeds", 1]
    done = run("evaluate", "fixes.parquet", "--h3", 9, "--out", "out", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert '"h3": 9' in (tmp_path / "out" / "manifest.json").read_text()
