import shutil

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from hailmap.errors import InputError
from hailmap.geo.datums import from_wgs84
from hailmap.geo.shapes import read_lines, read_polygons, read_shapes
from hailmap.geo.zones import Zones
from hailmap.learning.place_names import named_polygons
from hailmap.learning.stands import read_stands
from hailmap.reading.layout.zone_ids import read_zones
from hailmap.settings import NoPickup, Reading, Serving

BLOCK = shapely.box(104.06, 30.65, 104.07, 30.66)
STREET = shapely.LineString([(104.06, 30.65), (104.07, 30.66)])
GATE = shapely.Point(104.06, 30.65)


def write(path, shapes, crs="EPSG:4326", layer=None, key="name"):
    path.parent.mkdir(parents=True, exist_ok=True)
    project = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    wkb = shapely.to_wkb(shapely.transform(shapes, project, interleaved=False))
    names = np.array(["天府"] * len(shapes), object)
    pyogrio.raw.write(path, wkb, [names], [key], crs=crs, layer=layer, geometry_type="Unknown")
    return path


@pytest.mark.parametrize("given", ["export.zip", "export", "downloads", "export/2024/zones.shp"])
def test_a_shapefile_inside_a_folder_zipped_or_not(tmp_path, given):
    write(tmp_path / "export/2024/zones.shp", [BLOCK], "EPSG:32648")
    (tmp_path / "export/2024/._zones.shp").write_bytes(b"\0\5")
    (tmp_path / "export/about.json").write_text('{"version": 2}')
    for archive in ("export", "downloads/export"):
        shutil.make_archive(tmp_path / archive, "zip", tmp_path, "export")
    shapes, properties = read_polygons(tmp_path / given)
    assert shapely.bounds(shapes).tolist() == [pytest.approx(BLOCK.bounds)]
    assert properties["name"].tolist() == ["天府"]


def test_every_layer_is_read(tmp_path):
    path = write(tmp_path / "city.gpkg", [GATE], layer="gates")
    write(path, [BLOCK], "EPSG:3857", layer="lots")
    write(path, [STREET], layer="streets", key="street")
    assert read_shapes(path).properties["name"].tolist() == ["天府", "天府", None]
    shapes, properties = read_lines(path)
    assert (shapes.tolist(), properties["street"].tolist()) == ([STREET], ["天府"])


def test_layers_of_different_polygons_are_refused(tmp_path):
    path = write(tmp_path / "city.gpkg", [BLOCK], layer="zones")
    with pytest.raises(InputError, match="no feature is a line"):
        read_lines(path)
    write(path, [BLOCK], layer="boroughs", key="borough")
    with pytest.raises(InputError, match=r"different kinds \(zones .*, boroughs "):
        read_polygons(path)


@pytest.mark.parametrize("datum", ["gcj02", "bd09"])
def test_polygons_in_a_chinese_datum(tmp_path, datum):
    block, gate = shapely.transform(
        [BLOCK, GATE], lambda lon, lat: from_wgs84(lat, lon, datum)[::-1], interleaved=False
    )
    path = write(tmp_path / "zones.geojson", [block])
    zones, _ = read_zones(Reading(zones=path, polygon_datum=datum), {})
    assert (*zones.lat, *zones.lon) == pytest.approx((30.655, 104.065), abs=2e-6)
    assert named_polygons(path, datum)[0][0].bounds == pytest.approx(BLOCK.bounds, abs=2e-6)
    [stand] = read_stands(write(tmp_path / "stands.geojson", [gate, block]), datum)
    assert (stand.lat, stand.lon) == pytest.approx((30.65, 104.06), abs=2e-6)


@pytest.mark.parametrize("command", [NoPickup, Serving, Reading])
def test_the_datum_in_a_config_file_reaches_each_command(tmp_path, command):
    (tmp_path / "city.toml").write_text('polygon_datum = "GCJ-02"')
    assert command.of({"config": tmp_path / "city.toml"}).polygon_datum == "gcj02"


def test_shapes_with_one_id_make_one_zone():
    boxes = np.array([shapely.box(0, south, 1, south + 1) for south in (0, 5, 1)])
    zones = Zones.of(["b", "a", "b"], boxes)
    assert (zones.ids, shapely.area(zones.shapes).tolist()) == (["b", "a"], [2, 1])
