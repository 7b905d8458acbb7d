import json

import pytest
import shapely

import hailmap
from hailmap.demo.city import CENTRE
from hailmap.demo.generate import generate


def test_polygons_become_the_areas(tmp_path):
    lat, lon = CENTRE
    boxes = {
        f"{row}{column}": shapely.box(lon + x, lat + y, lon + x + 0.01, lat + y + 0.01)
        for row, y in zip("ABC", (-0.01, 0, 0.01), strict=True)
        for column, x in enumerate((-0.01, 0, 0.01))
    }
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.geometry.mapping(box)}
        for name, box in boxes.items()
    ]
    (tmp_path / "zones.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    fixes = generate(cabs=20, days=2).fixes
    hailmap.build(fixes, zones=str(tmp_path / "zones.geojson"), point_method="Top-k").save(
        tmp_path / "model"
    )
    model = hailmap.load(tmp_path / "model")
    assert model.facts["set_aside"]["trip from outside the zones"] > 0
    areas = model.recommend(
        lat + 0.005, lon + 0.005, "2024-05-28T12:00", goal="demand", top=20
    ).areas
    assert {area.area for area in areas} == set(boxes)
    assert [area.area for area in areas if area.drive_min == 0] == ["B1"]
    for area in areas:
        assert all(
            boxes[area.area].intersects(shapely.Point(p.lon, p.lat)) for p in (area, *area.points)
        )


@pytest.mark.parametrize(
    ("name", "zones", "cab"),
    [
        ("nyc_green_tripdata_2023-01.parquet", "nyc_taxi_zone.zip", (40.8, -73.95)),
        ("chicago_2022-03-01.parquet", None, (41.88, -87.63)),
    ],
)
def test_area_centres_give_areas_but_no_points_or_waits(public_data, name, zones, cab):
    folder = public_data / "formats"
    model = hailmap.build(folder / name, zones=zones and str(folder / zones), max_epochs=2)
    areas = model.recommend(*cab, "2023-02-01T18:00").areas
    assert len(areas) == 5
    assert {(len(area.points), area.wait_min) for area in areas} == {(0, None)}
    assert areas[0].pickups > 50
