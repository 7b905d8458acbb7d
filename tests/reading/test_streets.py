import json

import pytest

from hailmap import InputError
from hailmap.reading.streets import read_streets, readable


def lines_file(folder, *properties):
    line = {"type": "LineString", "coordinates": [[10, 50], [10.01, 50]]}
    features = [{"type": "Feature", "properties": one, "geometry": line} for one in properties]
    path = folder / "streets.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("05TH ST", "5th St"),
        ("O'FARRELL ST", "O'Farrell St"),
        ("ST MARY'S AVE NW", "St Mary's Ave NW"),
        ("MCALLISTER ST", "McAllister St"),
        ("AVENIDA SÃO JOÃO XXIII", "Avenida São João XXIII"),
        ("УЛИЦА ЛЕНИНА", "Улица Ленина"),
        ("A10 RING", "A10 Ring"),
        *[(same, same) for same in ("rue de l'Église", "IFS大道", "İSTİKLAL CADDESİ", "ΟΔΟΣ")],
    ],
)
def test_only_capitals_are_made_readable(given, shown):
    assert readable(given) == shown


def test_names_are_found_under_another_property_and_ramps_have_no_kerb(tmp_path):
    names = ["MAIN ST", "MAIN ST", "I-80 W OFF RAMP", "UNNAMED 088", None]
    rows = [{"code": f"seg {n}", "FULLNAME": name} for n, name in enumerate(names)]
    streets = read_streets(lines_file(tmp_path, *rows))
    assert streets.names.tolist() == ["Main St", "Main St", "I-80 W Off Ramp"]
    assert streets.has_kerb.tolist() == [True, True, False]


def test_openstreetmaps_tags_tell_roads_kerbs_and_major_ones(tmp_path):
    ways = {
        "High": {"highway": "primary"},
        "Over": {"highway": "primary", "bridge": "yes"},
        "Slip": {"highway": "trunk_link"},
        "Side": {"highway": "residential"},
        "Path": {"highway": "footway"},
        "River": {"waterway": "river"},
    }
    xml = '<osm version="0.6"><node id="1" lat="50" lon="10"/><node id="2" lat="50" lon="10.01"/>'
    for number, (name, tags) in enumerate(ways.items(), 1):
        listed = "".join(f'<tag k="{k}" v="{v}"/>' for k, v in {"name": name, **tags}.items())
        xml += f'<way id="{number}"><nd ref="1"/><nd ref="2"/>{listed}</way>'
    (tmp_path / "city.osm").write_text(xml + "</osm>")
    exported = lines_file(tmp_path, *({"name": name, **tags} for name, tags in ways.items()))
    for streets in (read_streets(tmp_path / "city.osm"), read_streets(exported)):
        assert streets.names.tolist() == ["High", "Over", "Slip", "Side"]
        assert streets.has_kerb.tolist() == [True, False, False, True]
        assert streets.major.tolist() == [True, True, False, False]


def test_useless_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="have no names"):
        read_streets(lines_file(tmp_path, {"lanes": 2}))
    with pytest.raises(InputError, match="no street in it has a name"):
        read_streets(lines_file(tmp_path, {"name": ""}))
    (tmp_path / "cut.osm.pbf").write_bytes(b"not a map")
    with pytest.raises(InputError, match="cannot be read"):
        read_streets(tmp_path / "cut.osm.pbf")
