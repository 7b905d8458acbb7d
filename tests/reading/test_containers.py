"""The same fixes and trips, in each container, give the same rows."""

import gzip
import json
import pickle
import zipfile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from hailmap.errors import InputError
from hailmap.reading.formats import text
from hailmap.reading.formats.derived import with_rows
from hailmap.reading.formats.open_table import open_tables
from hailmap.reading.inputs import open_inputs
from hailmap.reading.queries import read_queries
from hailmap.settings import Reading

# In Leeds, where either number could be the latitude.
ROWS = [
    ("a", 1715950800, 53.801, -1.561, False),
    ("a", 1715950830, 53.802, -1.558, True),
    ("b", 1715950800, 53.811, -1.551, True),
    ("b", 1715950830, 53.812, -1.548, False),
]
NAMES = ["driver", "time", "lat", "lon", "occupied"]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FIXES = pl.DataFrame(RECORDS)


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


def point(record):
    return {"type": "Point", "coordinates": [record["lon"], record["lat"]]}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(source, **settings):
    fixes = pl.concat(open_inputs(source, Reading(**settings)).batches())
    return fixes.drop("file", "line").with_columns(pl.col("lat", "lon").round(6)).rows()


FEATURES = [
    {"type": "Feature", "geometry": point(one), "properties": without(one, "lat", "lon")}
    for one in RECORDS
]
PAGES = [{"status": "ok", "data": RECORDS[:2]}, {"status": "ok", "data": RECORDS[2:]}]
JSON = {
    "list": json.dumps(RECORDS),
    "indented": json.dumps(RECORDS, indent=2),
    "lines": lines(RECORDS),
    "wrapped": json.dumps({"status": "ok", "time": 1, "result": {"items": RECORDS}}),
    "pages": json.dumps([*PAGES, {"status": "ok", "data": []}]),
    "a page a line": lines(PAGES),
    "features": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "a feature a line": lines(FEATURES),
    "a geometry in a record": lines(without(r, "lat", "lon") | {"loc": point(r)} for r in RECORDS),
    "by cab": json.dumps(
        [
            {"cab": cab, "fixes": [without(r, "driver") for r in RECORDS if r["driver"] == cab]}
            for cab in "ab"
        ]
    ),
    "under each cab's key": json.dumps(
        {cab: [without(r, "driver") for r in RECORDS if r["driver"] == cab] for cab in "ab"}
    ),
    "the fleet at each time": lines(
        {"time": one["time"], "status": "ok", "cabs": [without(one, "time")]} for one in RECORDS
    ),
    "with lists of their own": json.dumps([one | {"alarms": [{"code": 1}]} for one in RECORDS]),
    "with NaN": lines(one | {"speed": float("nan")} for one in RECORDS),
    "by column": json.dumps({name: dict(enumerate(FIXES[name])) for name in NAMES}),
    "by key": json.dumps(dict(enumerate(RECORDS))),
    "header and rows": json.dumps({"columns": NAMES, "data": ROWS}),
}


@pytest.mark.parametrize("form", JSON)
def test_json(tmp_path, form):
    (tmp_path / "day").write_text(JSON[form])
    assert read(tmp_path) == ROWS


@pytest.mark.parametrize("form", ["list", "lines"])
def test_json_in_utf16_in_archives(tmp_path, form):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("day.gz", gzip.compress(JSON[form].encode("utf-16")))
    assert read(tmp_path) == ROWS


@pytest.mark.parametrize("block_characters", [150, 1 << 20])
def test_a_bad_line_gives_a_row_with_its_number(tmp_path, monkeypatch, block_characters):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block_characters)
    cut = 'lon": -1.5}\n' + lines(RECORDS[:2]) + '{"driver": "a", "ti\n' + lines(RECORDS[2:])
    (tmp_path / "day").write_text(cut)
    fixes = pl.concat(open_inputs(tmp_path, Reading()).batches())
    assert fixes["line"].to_list() == [1, 2, 3, 4, 5, 6]
    assert fixes["lat"].to_list() == [None, 53.801, 53.802, None, 53.811, 53.812]


def test_a_key_that_first_appears_far_down_is_a_column(tmp_path):
    vacant = without(RECORDS[0], "occupied")
    (tmp_path / "day").write_text(lines([vacant] * 1500 + [vacant | {"order_id": "x"}]))
    orders = pl.concat(open_inputs(tmp_path, Reading()).batches())["order"]
    assert (orders != 0).arg_true().to_list() == [1500]


def test_json_and_xml_that_are_no_traces_are_skipped_and_listed(tmp_path):
    others = {
        "settings.json": '{"city": "Leeds", "centre": {"lat": 53.8012, "lon": -1.5512}}',
        "places.json": json.dumps([{"name": "Station", "lat": 53.7951, "lon": -1.5472}] * 3),
        "list.json": '["a", "b"]',
        "nothing.json": "{}",
        "none.json": "[]",
        "broken.json": '{"version": ',
        "deep.json": '{"a":' * 5000 + "1" + "}" * 5000,
        "wide.json": json.dumps({f"key{number}": number for number in range(3000)}),
        "notes.xml": '<?xml version="1.0"?>\n<box north="53.9012" west="-1.7012"/>',
    }
    for name, content in (others | {"day.json": JSON["list"]}).items():
        (tmp_path / name).write_text(content)
    assert read(tmp_path) == ROWS
    assert set(open_inputs(tmp_path, Reading()).skipped) == {str(tmp_path / n) for n in others}


def test_traces_that_are_cut_short_are_refused(tmp_path):
    (tmp_path / "day.json").write_text(JSON["list"][:-20])
    with pytest.raises(InputError, match=r"day\.json: not valid JSON"):
        read(tmp_path)


def test_queries_in_json(tmp_path):
    (tmp_path / "queries").write_text(JSON["features"])
    queries = read_queries(tmp_path, "Europe/London", Reading())
    assert queries.select("driver", "time", "lat", "lon").rows() == [row[:4] for row in ROWS]


def test_a_bad_line_of_queries_keeps_the_numbers_of_the_rest(tmp_path):
    (tmp_path / "queries").write_text(lines(RECORDS[:1]) + '{"lat": \n\n' + lines(RECORDS[1:]))
    queries = read_queries(tmp_path, "Europe/London", Reading())
    assert queries["driver"].to_list() == ["a", None, "a", "b", "b"]


@pytest.mark.parametrize("padding", range(3))
def test_one_long_line_of_utf8_wherever_its_first_bytes_end(tmp_path, padding):
    records = [RECORDS[0] | {"driver": "粤" * 200}] * 120
    (tmp_path / "day").write_text(" " * padding + json.dumps(records, ensure_ascii=False), "utf-8")
    assert {row[0] for row in read(tmp_path)} == {"粤" * 200}


def test_the_points_of_each_trip_get_its_order(tmp_path):
    points = [without(one, "driver", "occupied") for one in RECORDS]
    trips = [
        {"cab": "a", "trip_id": "x", "route": {"type": "points", "items": points[:2]}},
        {"cab": "a", "trip_id": "y", "route": {"type": "points", "items": points[2:]}},
    ]
    (tmp_path / "day").write_text(json.dumps({"trips": trips}))
    fixes = pl.concat(open_inputs(tmp_path, Reading()).batches())
    assert fixes["order"].rle_id().to_list() == [0, 0, 1, 1]


def test_a_file_of_one_cab_names_it_whatever_else_it_lists(tmp_path):
    fixes = [without(one, "driver") for one in RECORDS[:2]]
    (tmp_path / "a.json").write_text(json.dumps({"data": fixes, "links": [{"rel": "next"}]}))
    assert read(tmp_path) == ROWS[:2]


def gpx(tracks):
    def track(name, rows):
        points = "".join(
            f'<trkpt lat="{lat}" lon="{lon}"><ele>{time % 7}</ele>'
            f"<time>2024-05-17T13:{(time - 1715950800) // 60:02}:{time % 60:02}Z</time>"
            f"<extensions><m:occupied>{occupied:d}</m:occupied></extensions></trkpt>"
            for _, time, lat, lon, occupied in rows
        )
        return f"<trk><name>{name}</name><trkseg>{points}</trkseg></trk>"

    return (
        '<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:m="urn:meter">'
        f"{''.join(map(track, tracks, tracks.values()))}</gpx>"
    )


def test_gpx_tracks_at_the_same_time_are_different_cabs(tmp_path):
    (tmp_path / "fleet.gpx").write_text(gpx({"a": ROWS[:2], "b": ROWS[2:]}))
    assert read(tmp_path) == ROWS


def test_gpx_tracks_one_after_another_are_one_cab(tmp_path):
    (tmp_path / "a.gpx").write_text(gpx({"early": ROWS[:1], "late": ROWS[1:2]}))
    assert read(tmp_path) == ROWS[:2]


def test_a_status_in_a_cell_of_json(tmp_path):
    attributes = [json.dumps({"io": {"in1": one["occupied"]}}) for one in RECORDS]
    table = FIXES.select(pl.Series("attributes", attributes), pl.exclude("occupied"))
    table.write_csv(tmp_path / "day.csv")
    assert read(tmp_path, columns="occupied=attributes.io.in1,lat=4,lon=5") == ROWS


def test_structs_in_a_frame_and_in_its_later_rows():
    nested = FIXES.select("driver", "time", "occupied", gps=pl.struct("lat", "lon"))
    assert read(nested) == ROWS
    (table,), _ = open_tables(nested.head(1), Reading())
    later = with_rows(pickle.loads(pickle.dumps(table)), nested.tail(1).lazy())
    assert later.sample["5"].to_list() == [53.812]


def test_dicts_in_pandas():
    frame = FIXES.drop("lat", "lon").to_pandas()
    frame["gps"] = [{"lat": one["lat"], "lon": one["lon"]} for one in RECORDS]
    assert read(frame) == ROWS


def test_a_list_of_two_numbers_is_a_position_in_an_order_that_must_be_known():
    pairs = FIXES.select("driver", "time", "occupied", location=pl.concat_list("lat", "lon"))
    assert read(pairs, axis_order="latlon") == ROWS
    with pytest.raises(InputError, match="--axis-order"):
        read(pairs)


class Wkb(pa.ExtensionType):
    """GeoArrow's type, which PyArrow writes as Parquet's GEOMETRY."""

    def __init__(self, metadata):
        self.metadata = metadata
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return self.metadata

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls(serialized)


@pytest.mark.parametrize("epsg", [4326, 27700])
@pytest.mark.parametrize("form", ["geoparquet", "geoarrow.wkb", "geoarrow.point", "GEOMETRY"])
def test_parquet_geometries_in_their_own_crs(tmp_path, form, epsg):
    crs = pyproj.CRS(epsg).to_json_dict()
    x, y = pyproj.Transformer.from_crs(4326, epsg, always_xy=True).transform(
        FIXES["lon"].to_numpy(), FIXES["lat"].to_numpy()
    )
    shapes = pa.array(shapely.to_wkb(shapely.points(x, y)))
    if form == "geoarrow.point":
        shapes = pa.StructArray.from_arrays([x, y], ["x", "y"])
    elif form == "GEOMETRY":
        shapes = Wkb(json.dumps({"crs": crs}).encode()).wrap_array(shapes)
    marks = {"ARROW:extension:name": form, "ARROW:extension:metadata": json.dumps({"crs": crs})}
    field = pa.field("lat_lon", shapes.type, metadata=marks if "." in form else None)
    table = FIXES.drop("lat", "lon").to_arrow().append_column(field, shapes)
    if form == "geoparquet":
        geo = {"columns": {"lat_lon": {"encoding": "WKB", "crs": crs}}}
        table = table.replace_schema_metadata({"geo": json.dumps(geo)})
    pq.write_table(table, tmp_path / "day", store_schema=form != "GEOMETRY")
    assert read(tmp_path) == ROWS


def test_a_line_gives_both_ends_of_a_trip():
    route = shapely.MultiLineString([[(-1.561, 53.801), (-1.558, 53.802), (-1.551, 53.811)]])
    table = pl.DataFrame({"start_time": 1715950800, "end_time": 1715951100, "geometry": route.wkb})
    trips = pl.concat(open_inputs(table, Reading()).batches())
    ends = trips.select("start_lat", "start_lon", "end_lat", "end_lon")
    assert ends.rows() == [(53.801, -1.561, 53.811, -1.551)]


def write_partitions(folder, key):
    for (cab,), fixes in FIXES.group_by("driver"):
        path = folder / "city=Leeds" / "year=2024" / f"{key}={cab}" / "part-0.parquet"
        fixes.drop("driver").write_parquet(path, mkdir=True)


def test_a_partition_names_the_driver(tmp_path):
    write_partitions(tmp_path, "driver")
    assert read(tmp_path) == ROWS


def test_a_partition_with_an_unknown_name_is_offered_as_the_driver(tmp_path):
    write_partitions(tmp_path, "shard")
    with pytest.raises(InputError, match="shard"):
        read(tmp_path)
    assert read(tmp_path, columns="driver=shard") == ROWS
